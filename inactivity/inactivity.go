// Package inactivity decides which topics nobody uses, and closes or deletes
// them. Whatever is not known counts as use.
//
// Someone else asks the brokers, and brings the answers as a Survey. The
// package writes records to a draft and knows nothing of Raft, sockets or the
// clock.
package inactivity

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

// Rules last as long as one leadership, and belong to the writer's goroutine.
//
// Each time that they are given is a reading of one monotonic clock. The time
// of day, which may jump, never makes a topic idle.
type Rules struct {
	Config    Config
	Topics    *topics.Rules
	Deletions deletion.Rules
	Log       hclog.Logger

	// What dies with the leader. Losing it can only make a topic seem less idle.
	recent  map[uuid.UUID]idlePeriod // of the topics that are marked active
	watched bool                     // the latest sweep saw every group
	sweptAt time.Duration
}

// idlePeriod is a time for which a topic has shown no use.
type idlePeriod struct {
	ends  uint64 // zero if there is none
	since metadata.WatchTime
}

func watchTime(d time.Duration) metadata.WatchTime { return metadata.WatchTime(d.Milliseconds()) }

func mark(d *metadata.Draft, topic uuid.UUID, use metadata.Use) {
	if d.Usage(topic).Use != use {
		d.Append(&metadata.MarkUse{Topic: topic, Use: use})
	}
}

func editWatch(d *metadata.Draft, change func(*metadata.Watch)) {
	watch := d.Watch()
	change(&watch)
	if watch != d.Watch() {
		d.Append(&metadata.MarkWatch{Watch: watch})
	}
}
