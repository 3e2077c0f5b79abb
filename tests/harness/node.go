package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// Properties is the content of a properties file.
type Properties = stockkafka.Properties

// probeTimeout keeps one silent server from using up a whole wait.
const probeTimeout = 10 * time.Second

// Node is one controller. Its Program gives Stop (SIGTERM), Kill, Freeze, Thaw
// and Log. Changes to the fields take effect at the next Start.
type Node struct {
	*child.Program
	ID         int32
	Address    string // of the controller listener
	HTTP       string // of /metrics; KRaft has none
	DataDir    string
	Properties Properties
	Binary     string           // in place of this checkout's controllerd
	ServeArgs  []string         // for controllerd, after the properties file
	KRaft      *stockkafka.Node // nil for controllerd

	dir    string
	dialer client.Dialer
}

// Start starts the process, and does not wait until it serves.
func (n *Node) Start(ctx context.Context) (err error) {
	if n.KRaft != nil {
		n.KRaft.Properties = n.Properties
		return n.KRaft.Start(ctx)
	}
	if n.Binary == "" {
		if n.Binary, err = Binary(); err != nil {
			return err
		}
	}
	path := filepath.Join(n.dir, "controller.properties")
	if err := n.Properties.WriteFile(path); err != nil {
		return err
	}
	n.Args = append([]string{n.Binary, "serve", path}, n.ServeArgs...)
	return n.Program.Start()
}

// RestartWith stops the node cleanly if it runs, starts another binary on the same
// data, and waits until it is ready. The empty path stands for this checkout's.
func (n *Node) RestartWith(ctx context.Context, binary string) error {
	if n.Running() {
		if err := n.Stop(ctx); err != nil {
			return err
		}
	}
	n.Binary = binary
	if err := n.Start(ctx); err != nil {
		return err
	}
	return n.AwaitReady(ctx)
}

// Wipe kills the node and removes its data, as if its disk had been replaced.
func (n *Node) Wipe() error {
	n.Kill()
	return os.RemoveAll(n.DataDir)
}

// Get fetches a path from the node's HTTP port. Any status but 200 is an error,
// and the body is returned with it.
func (n *Node) Get(ctx context.Context, path string) (string, error) {
	if n.KRaft != nil {
		return "", Fatal(errors.New("KRaft has no HTTP port"))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.HTTP+path, nil)
	if err != nil {
		return "", err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.Name, err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s is %s: %s", n.Name, path, resp.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

// Metrics scrapes the node once. A key is a series as the page spells it, with
// its labels if it has any.
func (n *Node) Metrics(ctx context.Context) (map[string]float64, error) {
	page, err := n.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	series := map[string]float64{}
	for line := range strings.Lines(page) {
		space := strings.LastIndexByte(line, ' ')
		if space < 0 || line[0] == '#' {
			continue
		}
		if series[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
			return nil, fmt.Errorf("%s: metric line %q: %w", n.Name, line, err)
		}
	}
	return series, nil
}

// Metric scrapes one series. Its absence is an error, never a zero.
func (n *Node) Metric(ctx context.Context, name string) (float64, error) {
	series, err := n.Metrics(ctx)
	value, ok := series[name]
	if err == nil && !ok {
		err = fmt.Errorf("%s does not report %s", n.Name, name)
	}
	return value, err
}

// AwaitReady waits for /readyz, or until KRaft answers requests.
func (n *Node) AwaitReady(ctx context.Context) error {
	return Until(ctx, func(ctx context.Context) error {
		if err := n.Exited(); err != nil {
			return Fatal(err)
		}
		if n.KRaft != nil {
			return withConn(ctx, n.dialer, n.Address, func(context.Context, *client.Conn) error { return nil })
		}
		_, err := n.Get(ctx, "/readyz")
		return err
	})
}

// leads returns nil if the node takes itself for the leader.
func (n *Node) leads(ctx context.Context) error {
	if n.KRaft != nil {
		return withConn(ctx, n.dialer, n.Address, func(ctx context.Context, conn *client.Conn) error {
			_, err := client.DescribeQuorum(ctx, conn)
			return err
		})
	}
	active, err := n.Metric(ctx, "kafka_controller_kafkacontroller_activecontrollercount")
	if err == nil && active != 1 {
		return fmt.Errorf("%s is not active", n.Name)
	}
	return err
}

func withConn(ctx context.Context, dialer client.Dialer, address string, use func(context.Context, *client.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := dialer.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(ctx, conn)
}
