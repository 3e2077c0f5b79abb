// Package metadatatest gives the tests of rules a state to write to.
package metadatatest

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Cluster is a state that a test's rules write to.
type Cluster struct {
	*metadata.State
	Now     int64 // in Unix ms
	Machine *statemachine.Machine
	t       testing.TB
}

// New returns a cluster at the given levels, with no broker.
func New(t testing.TB, levels ...kraft.FeatureLevel) *Cluster {
	c := &Cluster{State: metadata.Empty(), Now: 1_800_000_000_000, t: t}
	c.Machine = statemachine.New(statemachine.Defaults{MinISR: 1}, hclog.NewNullLogger())
	for _, level := range levels {
		c.Publish(&level)
	}
	return c
}

// Publish commits records as they are.
func (c *Cluster) Publish(records ...kraft.Record) {
	c.t.Helper()
	c.Do(func(d *metadata.Draft) {
		for _, r := range records {
			d.Publish(r)
		}
	})
}

// AddTopic commits a topic with one partition on brokers 1, 2 and so on, which have these roles.
func (c *Cluster) AddTopic(name string, roles ...metadata.Role) {
	c.t.Helper()
	p := metadata.Partition{Leadership: metadata.Leadership{Leader: metadata.NoLeader}}
	for i, role := range roles {
		p.Replicas = append(p.Replicas, metadata.Replica{Broker: metadata.BrokerID(i + 1), Roles: role, State: metadata.ReplicaOffline})
	}
	c.Do(func(d *metadata.Draft) {
		id := uuid.New()
		d.Publish(&kraft.Topic{Name: name, TopicID: id})
		d.Append(&metadata.AddPartitions{Topic: id, Partitions: []metadata.Partition{p}})
	})
}

// Do commits a draft, and returns the records that brokers see, by type. The
// cluster goes on from what a follower makes of them, passed through a snapshot.
func (c *Cluster) Do(decide func(*metadata.Draft)) (types []kraft.Type) {
	c.t.Helper()
	d, follower, restored := c.draft(c.State), c.draft(c.State), c.draft(metadata.Empty())
	decide(d)
	state, parts := c.finish(d)
	follower.Format, restored.Format = state.Format, state.Format
	for _, part := range parts {
		if !part.Prepared {
			follower.Replay(part.Data)
		}
		for r, err := range metadata.Decode(part.Data) {
			c.check(err)
			metadata.NewTranslator(state).Translate(r, func(r kraft.Record) { types = append(types, r.Type()) })
		}
	}
	follower.Format, restored.Format = state.Format, state.Format
	state, _ = c.finish(follower)
	for data, err := range state.Encode() {
		c.check(err)
		restored.Replay(slices.Clone(data))
	}
	c.State, _ = c.finish(restored)
	return types
}

// Turns commits a request's slices, each in a draft of its own, and returns how
// many records brokers see of each.
func (c *Cluster) Turns(slice func(*metadata.Draft) (done bool)) (records []int) {
	c.t.Helper()
	for done := false; !done; {
		d, start := c.draft(c.State), c.End
		done = slice(d)
		c.State, _ = c.finish(d)
		records = append(records, int(c.End-start))
	}
	return records
}

func (c *Cluster) draft(base *metadata.State) *metadata.Draft {
	d := metadata.NewDraft(base, c.Now, metadata.DefaultLimits())
	d.Format = c.Format
	return d
}

func (c *Cluster) finish(d *metadata.Draft) (*metadata.State, []metadata.Part) {
	c.t.Helper()
	state, parts, err := d.Finish()
	c.check(err)
	return state, parts
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Expect fails the test unless a wire code is that of want, which may be nil.
func Expect(t testing.TB, what string, code int16, want error) {
	t.Helper()
	if code != request.Code(want) {
		t.Errorf("%s: got %v, want %v", what, kerr.ErrorForCode(code), want)
	}
}

// TooLong returns text that no record can hold.
func TooLong() string { return strings.Repeat("x", kraft.MaxStringBytes+1) }
