// Package stockkafka runs unmodified Apache Kafka, as brokers, KRaft controllers
// and tools, from any directory that has its jars in libs/.
package stockkafka

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/dev/child"
)

// QuickJVM starts fast and stays small, at the price of top speed.
func QuickJVM() []string {
	return []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}
}

// ProductionJVM is the heap and performance flags of kafka-server-start.sh,
// whose own heap is "1G".
func ProductionJVM(heap string) []string {
	return []string{
		"-Xmx" + heap, "-Xms" + heap, "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20",
		"-XX:InitiatingHeapOccupancyPercent=35", "-XX:+ExplicitGCInvokesConcurrent",
		"-XX:MaxInlineLevel=15", "-Djava.awt.headless=true",
	}
}

// Distribution is one release of Kafka on disk.
type Distribution struct {
	Version string
	dir     string
	java    string
	jars    []string // the file names in libs/
}

// Open checks that dir holds Kafka, and that Java is installed.
func Open(dir string) (*Distribution, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "libs"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a Kafka distribution: %w", dir, err)
	}
	d := &Distribution{dir: dir}
	for _, entry := range entries {
		name, isJar := strings.CutSuffix(entry.Name(), ".jar")
		if isJar {
			d.jars = append(d.jars, entry.Name())
		}
		if version, ok := strings.CutPrefix(name, "kafka-clients-"); ok && isJar {
			d.Version = version
		}
	}
	if d.Version == "" {
		return nil, fmt.Errorf("%s is not a Kafka distribution: libs/ has no kafka-clients jar", dir)
	}
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", java)
	}
	if d.java, err = exec.LookPath(java); err != nil {
		return nil, fmt.Errorf("running Kafka %s needs Java: %w", d.Version, err)
	}
	return d, nil
}

// Libs returns the directory of the release's jars.
func (d *Distribution) Libs() string { return filepath.Join(d.dir, "libs") }

// commandLine runs class with its log on the standard streams. A download from
// Apache logs through Log4j and brings settings for it; jars from Maven log
// through slf4j-simple. Each ignores the other's flags.
func (d *Distribution) commandLine(jvm []string, level, class string, args ...string) []string {
	line := []string{
		d.java, "-cp", filepath.Join(d.Libs(), "*") + string(os.PathListSeparator) + filepath.Join(d.dir, "streams", "*"),
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=" + level,
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-Dlog4j2.level=" + level,
		"-Dlog4j.configuration=file:" + filepath.Join(d.dir, "config", "tools-log4j.properties"),
	}
	return slices.Concat(line, jvm, []string{class}, args)
}

// Command prepares one of Kafka's tools, named by its main class with or without
// the package: "TopicCommand", "ConfigCommand", "DumpLogSegments". Packages
// change between releases, so the short name is the one that lasts.
func (d *Distribution) Command(ctx context.Context, tool string, args ...string) (*exec.Cmd, error) {
	class, err := d.mainClass(tool)
	if err != nil {
		return nil, err
	}
	line := d.commandLine(QuickJVM(), "warn", class, args...)
	return exec.CommandContext(ctx, line[0], line[1:]...), nil
}

// Program describes a client that runs until it is stopped, named by its main class or its source file.
func (d *Distribution) Program(logPath, main string, args ...string) *child.Program {
	return &child.Program{Name: main, LogPath: logPath, Args: d.commandLine(QuickJVM(), "info", main, args...)}
}

// Run runs a tool to its end, and returns all that it printed. So does the error.
func (d *Distribution) Run(ctx context.Context, tool string, args ...string) (string, error) {
	cmd, err := d.Command(ctx, tool, args...)
	if err != nil {
		return "", err
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := child.Run(cmd); err != nil {
		return output.String(), fmt.Errorf("%s of Kafka %s: %w\n%s", tool, d.Version, err, &output)
	}
	return output.String(), nil
}

func (d *Distribution) mainClass(tool string) (string, error) {
	if strings.Contains(tool, ".") {
		return tool, nil
	}
	// While a tool moves out of the core jar, that keeps a deprecated stand-in.
	for _, prefix := range []string{"kafka-tools-", "kafka-shell-", "kafka_2."} {
		for _, jar := range d.jars {
			if !strings.HasPrefix(jar, prefix) {
				continue
			}
			if class, err := findClass(filepath.Join(d.Libs(), jar), tool); class != "" || err != nil {
				return class, err
			}
		}
	}
	return "", fmt.Errorf("no tool of Kafka %s is called %s", d.Version, tool)
}

func findClass(jar, name string) (string, error) {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", jar, err)
	}
	defer func() { _ = archive.Close() }()
	for _, file := range archive.File {
		if strings.HasSuffix(file.Name, "/"+name+".class") {
			return strings.ReplaceAll(strings.TrimSuffix(file.Name, ".class"), "/", "."), nil
		}
	}
	return "", nil
}
