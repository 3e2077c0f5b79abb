package core_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

type memoryLog struct{ state *metadata.State }

func (l *memoryLog) State() *metadata.State { return l.state }

func (l *memoryLog) Commit(d *metadata.Draft) (err error) {
	l.state, _, err = d.Finish()
	return err
}

// A host without a clock of its own starts in 1970, and takes about as long to boot each time.
func TestFoundingsInOneMillisecondOfAWrongClockDiffer(t *testing.T) {
	schema, err := configdef.New(nil, configdef.Extension{})
	if err != nil {
		t.Fatal(err)
	}
	shared := core.NewShared(core.Settings{Schema: schema, Limits: metadata.DefaultLimits()}, func(string) hclog.Logger {
		return hclog.NewNullLogger()
	})
	found := func(now time.Time) int32 {
		log := &memoryLog{metadata.Empty()}
		c := core.New(shared, "cluster", log.state, now, rand.NewChaCha8([32]byte{}))
		defer c.Close()
		if err := c.Open(log, 1, core.Quorum{Format: metadata.NewestFormat}, func() time.Time { return now }); err != nil {
			t.Fatal(err)
		}
		return log.state.EpochBase
	}
	if first, second := found(time.Unix(30, 1)), found(time.Unix(30, 2)); first == second {
		t.Errorf("both quorums have the epoch base %d", first)
	}
}
