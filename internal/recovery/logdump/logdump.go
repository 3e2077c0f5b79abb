// Package logdump reads the Raft data of a node that is not running as lines for
// people, with secrets hidden.
package logdump

import (
	"fmt"
	"reflect"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/raftnode"
)

// Line is one record, or one of Raft's own entries.
type Line struct {
	Snapshot bool      `json:"snapshot,omitempty"` // part of the state at Index
	Index    uint64    `json:"index"`
	Term     uint64    `json:"term"`
	Time     time.Time `json:"time,omitzero"`
	Type     string    `json:"type"`
	Record   any       `json:"record,omitempty"`
}

// Dump visits the snapshot in a Raft directory and then the log, leaving out what lies before an index.
func Dump(dir string, from uint64, visit func(Line) error) error {
	schema, err := configdef.New(nil, inactivity.Config{}.Extension(), deletion.Guards{}.Extension(), policy.Config{}.Extension())
	if err != nil {
		return err
	}
	d := dumper{schema, visit}
	return raftnode.Scan(dir, func(item raftnode.Item) error {
		if item.Index < from {
			return nil
		}
		if err := d.item(item); err != nil {
			return fmt.Errorf("at index %d: %w", item.Index, err)
		}
		return nil
	})
}

type dumper struct {
	schema *configdef.Schema
	visit  func(Line) error
}

func (d dumper) item(item raftnode.Item) error {
	line := Line{Snapshot: item.Snapshot != nil, Index: item.Index, Term: item.Term, Type: "RaftNoOp"}
	if item.Command != nil {
		decided, records, err := fsm.ReadEntry(item.Command)
		if err != nil {
			return err
		}
		line.Time = time.UnixMilli(decided).UTC()
		return d.records(line, records)
	}
	if item.Members != nil {
		line.Type, line.Record = "RaftMembers", describeMembers(item.Members)
	}
	if err := d.visit(line); err != nil || item.Snapshot == nil {
		return err
	}
	image, err := fsm.ReadImage(item.Snapshot)
	if err != nil {
		return err
	}
	for block, err := range image.Encode() {
		if err == nil {
			err = d.records(line, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d dumper) records(line Line, data []byte) error {
	for record, err := range metadata.Decode(data) {
		if err != nil {
			return err
		}
		line.Type, line.Record = reflect.TypeOf(record).Elem().Name(), record
		switch r := record.(type) {
		case *metadata.Kafka:
			d.hideSecrets(r.Record)
			line.Type, line.Record = r.Record.Type().String(), r.Record
		case *metadata.ChangePartition:
			line.Record = describeChange(r)
		}
		if err := d.visit(line); err != nil {
			return err
		}
	}
	return nil
}

// hideSecrets hides what DescribeConfigs and DescribeUserScramCredentials do.
func (d dumper) hideSecrets(record kraft.Record) {
	switch r := record.(type) {
	case *kraft.UserScramCredential:
		r.Salt, r.StoredKey, r.ServerKey = nil, nil, nil
	case *kraft.Config:
		if key, _ := d.schema.Lookup(configdef.Resource(r.ResourceType), r.Name); key.Sensitive() && r.Value != nil {
			r.Value = new("[hidden]")
		}
	}
}

// partitionChange is a ChangePartition without the epochs, which the record does
// not hold: whoever applies it counts them.
type partitionChange struct {
	ID metadata.PartitionID
	To struct {
		Leader               metadata.BrokerID
		Recovering, Reported bool
		Replicas             []metadata.Replica
	}
	Fields                                  metadata.Field
	Unclean                                 bool
	RaisesLeaderEpoch, RaisesPartitionEpoch bool
}

func describeChange(r *metadata.ChangePartition) partitionChange {
	c := partitionChange{
		ID: r.ID, Fields: r.Fields, Unclean: r.Unclean,
		RaisesLeaderEpoch: r.Fields&metadata.FieldLeader != 0, RaisesPartitionEpoch: r.Fields != 0,
	}
	c.To.Leader, c.To.Recovering, c.To.Reported, c.To.Replicas = r.To.Leader, r.To.Recovering, r.To.Reported, r.To.Replicas
	return c
}

type member struct {
	ID      int32
	Address string
	Voter   bool
	Release string
}

func describeMembers(members []raftnode.Member) (described []member) {
	for _, m := range members {
		described = append(described, member{m.ID, m.Address, m.Voter, m.Profile.Release})
	}
	return described
}
