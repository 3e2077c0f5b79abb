package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
)

// LatestKafka is the release that controllerd is measured against.
const LatestKafka = "4.4.0"

// KafkaVersions returns the releases that controllerd is tested under.
func KafkaVersions() []string { return []string{LatestKafka, "4.0.2", "3.9.2"} }

// Kafka finds a release where scripts/fetch-kafka puts it.
func Kafka(version string) (*stockkafka.Distribution, error) {
	home := os.Getenv("CONTROLLERD_KAFKA_HOME")
	if home == "" {
		home = filepath.Join(os.Getenv("HOME"), ".cache", "controllerd", "kafka")
	}
	kafka, err := stockkafka.Open(filepath.Join(home, version))
	if err != nil {
		return nil, fmt.Errorf("%w (scripts/fetch-kafka %s fetches it)", err, version)
	}
	return kafka, nil
}

// Binary returns the path of controllerd: $CONTROLLERD_BINARY, or else a build
// of this checkout, made once per process.
func Binary() (string, error) {
	if path := os.Getenv("CONTROLLERD_BINARY"); path != "" {
		return path, nil
	}
	return buildOnce()
}

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	path := filepath.Join(root, ".cache", "harness", "controllerd")
	return path, build(root, "./cmd/controllerd", path)
})

// Build compiles a main package of this checkout to path.
func Build(pkg, path string, flags ...string) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	return build(root, pkg, path, flags...)
}

func moduleRoot() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(module))), nil
}

// build compiles a main package of the module at root. Other packages' tests may
// be running the binary at path, so it is replaced whole.
func build(root, pkg, path string, flags ...string) error {
	fresh := fmt.Sprintf("%s.%d", path, os.Getpid())
	compile := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", fresh}, flags, []string{pkg})...)
	compile.Dir = root
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s in %s: %w\n%s", pkg, root, err, output)
	}
	return os.Rename(fresh, path)
}

// dependOnSources looks at every source file. The go command reuses a test's
// result until a file that the test itself looked at changes, and would
// otherwise report an old pass for a new binary.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case !entry.IsDir():
			_, _ = os.Stat(path)
		}
		return nil
	})
}
