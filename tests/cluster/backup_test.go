package cluster

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/tests/harness"
)

// awaitBackupAge waits until every live node dates the last backup to taken, or knows of none if that is zero.
func awaitBackupAge(t *testing.T, q *harness.Quorum, taken time.Time) {
	t.Helper()
	for _, n := range q.Live() {
		harness.Eventually(t, func(ctx context.Context) error {
			least := time.Since(taken).Seconds()
			age, err := n.Metric(ctx, "controllerd_backup_age_seconds")
			most := time.Since(taken).Seconds() + 0.001
			if taken.IsZero() {
				least, most = math.Inf(1), math.Inf(1)
			}
			if err == nil && (age < least || age > most) {
				err = fmt.Errorf("%s says that the last backup is %v s old, want %v to %v", n.Name, age, least, most)
			}
			return err
		})
	}
}

func TestScheduledBackups(t *testing.T) {
	t.Parallel()
	q, dir := harness.StartQuorum(t, harness.QuorumConfig{}), t.TempDir()
	backUp := func(args ...string) []string { return append([]string{"backup", "-b", q.Nodes[0].Address}, args...) }
	harness.Answer(t, "", backUp(dir), cli.ExitUsage, "--keep")
	harness.Answer(t, "", backUp("--keep", "0", dir), cli.ExitUsage, "1 or more")
	harness.Answer(t, "", backUp("--keep", "1", "-"), cli.ExitUsage, "directory")
	harness.Answer(t, "", backUp("--keep", "1", filepath.Join(dir, "unmounted")), cli.ExitFailed, "unmounted")
	awaitBackupAge(t, q, time.Time{}) // a backup that was not saved does not count

	old := backup.Header{ClusterID: q.ClusterID.String(), Taken: time.Now().Add(-time.Hour)}
	harness.Check(t, os.WriteFile(filepath.Join(dir, old.SeriesName()), nil, 0o600))
	harness.Answer(t, "", backUp("--keep", "1", dir), 0, "Saved")
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the directory holds %q: %v", files, err)
	}
	saved, err := backup.ReadFile(files[0])
	harness.Check(t, err)
	awaitBackupAge(t, q, saved.Taken)

	harness.Leader(t, q).Kill()
	harness.Leader(t, q)
	awaitBackupAge(t, q, saved.Taken)
	q.Kill()
	harness.Check(t, q.Start(t.Context()))
	awaitBackupAge(t, q, saved.Taken)
}

func TestBackupToAPipeVerifies(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	binary, err := harness.Binary()
	harness.Check(t, err)
	data, err := exec.CommandContext(harness.Context(t), binary, "backup", "-b", q.Nodes[0].Address, "-").Output()
	harness.Check(t, err)
	fromPipe := []string{"backup", "verify", "-"}
	harness.Answer(t, string(data), fromPipe, 0, "is intact", q.ClusterID.String())
	harness.Answer(t, string(data[:len(data)-1]), fromPipe, cli.ExitFailed, "damaged or cut short")
	harness.Answer(t, "", fromPipe, cli.ExitFailed, "not a controllerd backup")

	good, bad := filepath.Join(t.TempDir(), "good"), filepath.Join(t.TempDir(), "bad")
	harness.Check(t, os.WriteFile(good, data, 0o600))
	data[len(data)/2]++
	harness.Check(t, os.WriteFile(bad, data, 0o600))
	harness.Answer(t, "", []string{"backup", "verify", bad, good}, cli.ExitFailed, "bad: the backup is damaged", "good is intact")
	saved, err := backup.ReadFile(good)
	harness.Check(t, err)
	awaitBackupAge(t, q, saved.Taken)
}
