package stockkafka

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Node is a broker or a KRaft controller. Its Program stops, kills and freezes
// it. Changes to the fields take effect at the next Start.
type Node struct {
	*child.Program
	Kafka      *Distribution
	ClusterID  uuid.UUID
	Properties Properties
	JVM        []string
	FormatArgs []string // for kafka-storage format, such as --add-scram

	dir string
}

// NewNode describes a node that keeps its settings, its log and, unless
// properties has log.dirs, its data in dir.
func (d *Distribution) NewNode(dir string, clusterID uuid.UUID, properties Properties) *Node {
	name := "Kafka " + d.Version + " " + properties["process.roles"] + " " + properties["node.id"]
	return &Node{
		Program:    &child.Program{Name: name, LogPath: filepath.Join(dir, "output.log")},
		Kafka:      d,
		ClusterID:  clusterID,
		Properties: Properties{"log.dirs": filepath.Join(dir, "data")}.With(properties),
		JVM:        QuickJVM(),
		dir:        dir,
	}
}

// DataDirs returns the node's log directories.
func (n *Node) DataDirs() []string { return strings.Split(n.Properties["log.dirs"], ",") }

// PropertiesPath returns where Format writes the node's settings.
func (n *Node) PropertiesPath() string { return filepath.Join(n.dir, "server.properties") }

// Format writes the node's settings, and formats its directories if that is
// still to do.
func (n *Node) Format(ctx context.Context) error {
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return err
	}
	if err := n.Properties.WriteFile(n.PropertiesPath()); err != nil {
		return err
	}
	for _, dir := range n.DataDirs() {
		if _, err := os.Stat(filepath.Join(dir, "meta.properties")); err != nil {
			args := []string{"format", "--ignore-formatted", "-t", n.ClusterID.String(), "-c", n.PropertiesPath()}
			_, err := n.Kafka.Run(ctx, "StorageTool", append(args, n.FormatArgs...)...)
			return err
		}
	}
	return nil
}

// Start formats the node and starts it. It does not wait until the node serves,
// and ctx bounds only the formatting.
func (n *Node) Start(ctx context.Context) error {
	if err := n.Format(ctx); err != nil {
		return err
	}
	n.Args = n.Kafka.commandLine(n.JVM, "info", "kafka.Kafka", n.PropertiesPath())
	return n.Program.Start()
}
