package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// ReleasedCommit is the release that this checkout must share a quorum with.
const ReleasedCommit = "a9d0221ceec1c4ad1505a69eecb2d9d02e06694f"

// ReleasedBinary returns the path of controllerd as of ReleasedCommit, for a
// Node's Binary. It is built from this repository's history, once per machine.
func ReleasedBinary() (string, error) { return BuildReleased("./cmd/controllerd") }

var releasedBuilds sync.Mutex

// BuildReleased is ReleasedBinary for any main package.
func BuildReleased(pkg string) (string, error) { return buildCached(ReleasedCommit, pkg) }

// BinaryAt is ReleasedBinary for any revision that git knows.
func BinaryAt(revision string) (string, error) {
	commit, err := exec.Command("git", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("git knows no commit %q here: %w", revision, err)
	}
	return buildCached(string(bytes.TrimSpace(commit)), "./cmd/controllerd")
}

func buildCached(commit, pkg string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	releasedBuilds.Lock()
	defer releasedBuilds.Unlock()
	return buildCommit(filepath.Join(cache, "controllerd", "releases"), commit, pkg)
}

// buildCommit builds a main package as of a commit, unless cache already holds it.
func buildCommit(cache, commit, pkg string) (string, error) {
	path := filepath.Join(cache, commit, filepath.Base(pkg))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	source, err := os.MkdirTemp(filepath.Dir(path), "source")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(source) }()
	if err := extractCommit(commit, source); err != nil {
		return "", err
	}
	return path, build(source, pkg, path, "-ldflags", "-X main.version="+commit[:7])
}

func extractCommit(commit, dir string) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	archive := filepath.Join(dir, "source.tar")
	if output, err := exec.Command("git", "-C", root, "archive", "--output", archive, commit).CombinedOutput(); err != nil {
		return fmt.Errorf("the history of %s lacks commit %s (in a shallow clone, run git fetch --unshallow): %w: %s",
			root, commit, err, bytes.TrimSpace(output))
	}
	if output, err := exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("unpack commit %s: %w: %s", commit, err, bytes.TrimSpace(output))
	}
	return nil
}
