//go:build upgrade

package upgrade

import (
	"fmt"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestTheManualsStepsUpgradeAQuorum(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Binary: harness.Released(t)})
	book := harness.OpenRunbook(t, "upgrading.md", q)
	book.At("1. Roll the nodes").Run(0, `Saved cluster`)
	for _, n := range q.Nodes {
		book.Set("NODE", fmt.Sprint(n.ID))
		book.Set("SETTINGS", n.SettingsFile(t))
		book.At("1. Roll the nodes").Skip().Await(0, `safe to stop`)
		harness.Check(t, n.Stop(t.Context()))
		n.Binary = ""
		harness.Check(t, n.Start(t.Context()))
		book.Run(0, `^ok$`)
	}
	harness.AwaitMetric(t, q, "controllerd_format_can_finalize", 1)
	book.At("2. Finalize").Run(0, `^Format +1`)
	harness.AwaitMetric(t, q, "controllerd_format", 2)
}
