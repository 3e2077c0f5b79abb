package harness

import (
	"os/exec"
	"strings"
	"testing"
)

func TestReleasedBinaryNamesItsCommit(t *testing.T) {
	output, err := exec.Command(Released(t), "version").Output()
	Check(t, err)
	if !strings.Contains(string(output), ReleasedCommit[:7]) {
		t.Errorf("its version is %q", output)
	}
}

func TestMissingCommitIsNamed(t *testing.T) {
	missing := strings.Repeat("1", len(ReleasedCommit))
	_, err := buildCommit(t.TempDir(), missing, ".")
	if err == nil || !strings.Contains(err.Error(), "lacks commit "+missing) {
		t.Errorf("got %v", err)
	}
}
