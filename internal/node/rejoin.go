package node

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/raftnode"
)

// Run runs a node until it fails, or until ctx ends and it has shut down. A node that
// sets its Raft data aside to join its quorum afresh is started again.
func Run(ctx context.Context, cfg *settings.Config, options Options) error {
	for {
		n, err := Start(cfg, options)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return n.Shutdown()
		case <-n.Failed():
		}
		if !errors.Is(n.Err(), raftnode.ErrRejoin) {
			return n.Err() // without closing: the disk may be what hangs
		}
		if err := n.Close(); err != nil {
			return err
		}
	}
}

// watchUse returns raftnode.Config.Used.
func watchUse(machine *fsm.FSM, founding []kraft.Record) func() bool {
	var seen atomic.Bool // which saves walking a large state again
	return func() bool {
		if !seen.Load() && used(machine.Image().State, founding) {
			seen.Store(true)
		}
		return seen.Load()
	}
}

// used reports whether a state holds more than a quorum writes by itself.
func used(s *metadata.State, founding []kraft.Record) bool {
	for record := range s.Records() {
		switch r := record.(type) {
		case *metadata.Kafka:
			if !unprompted(r.Record, founding) {
				return true
			}
		case *metadata.Checkpoint:
			return len(r.KnownBrokers) > 0 || r.Retired
		}
	}
	return false
}

// unprompted reports whether a quorum writes such a record with no client asking.
func unprompted(record kraft.Record, founding []kraft.Record) bool {
	switch r := record.(type) {
	case *kraft.KRaftVersion, *kraft.Voters, *kraft.FeatureLevel, *kraft.RegisterController:
		return true
	case *kraft.Config:
		return r.ResourceType == kraft.ConfigBroker && r.ResourceName == "" && r.Name == features.MinISRKey
	case *kraft.UserScramCredential:
		return slices.ContainsFunc(founding, func(first kraft.Record) bool {
			user, ok := first.(*kraft.UserScramCredential)
			return ok && user.Name == r.Name
		})
	}
	return false
}
