package experiment

import (
	"strconv"
	"time"

	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	// servingBrokers have the ids from 1. One more simulated broker holds closed topics.
	servingBrokers = 3
	closeBroker    = servingBrokers + 1
)

type timers struct {
	history.Timers
	session                  time.Duration
	heartbeat, brokerTimeout time.Duration // of simulated brokers
	farSlowerSync            time.Duration // two of which are still no hung disk
}

func timersFor(o Options) timers {
	if o.ShippedTimers {
		return timers{
			Timers:  history.Timers{Raft: raftnode.DefaultTimeout, Disk: raftnode.DefaultDiskTimeout, Partitions: o.Partitions},
			session: 9 * time.Second, heartbeat: 2 * time.Second, brokerTimeout: 2 * time.Second, farSlowerSync: 3 * time.Second,
		}
	}
	// These are several times quicker, so that a fault of half a second is a long one.
	quick := timers{
		Timers:  history.Timers{Raft: 100 * time.Millisecond, Disk: 2500 * time.Millisecond, Partitions: o.Partitions},
		session: 1500 * time.Millisecond, heartbeat: 150 * time.Millisecond, brokerTimeout: 400 * time.Millisecond,
		farSlowerSync: 650 * time.Millisecond,
	}
	if o.Kafka != "" {
		quick.session = 4 * time.Second
	}
	return quick
}

// activityFor has inactive topics closed for an even seed, and deleted for an odd one.
func activityFor(o Options) history.Activity {
	activity := history.Activity{Limit: 2 * time.Second}
	if o.Kafka == "" && o.Seed%2 == 0 {
		activity.CloseBroker = closeBroker
	}
	return activity
}

// small reports whether nodes get limits so low that a light load reaches them.
func (o Options) small() bool { return !o.Soak && o.Partitions == 0 }

func tuningFor(o Options) subject.Tuning {
	if o.Soak {
		return subject.Tuning{}
	}
	return subject.Tuning{TakesOrders: true, SmallEntries: o.small(), DiskTimeout: timersFor(o).Disk}
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func propertiesFor(o Options) harness.Properties {
	timers, activity := timersFor(o), activityFor(o)
	p := harness.Properties{
		"inactive.topics.check.interval.ms": "250",
		"inactive.topics.max.inactive.ms":   millis(activity.Limit),
		"inactive.topics.exclude":           "steady-*,admin-*,moving-*,large-*,ballast-*,bulk-*,mistaken-*",
	}
	if !o.ShippedTimers {
		p["raft.heartbeat.timeout.ms"] = millis(timers.Raft)
		p["broker.session.timeout.ms"] = millis(timers.session)
		p["isr.change.report.interval.ms"] = "300"
		p["leader.imbalance.check.interval.seconds"] = "1"
	}
	if activity.CloseBroker != 0 {
		p["inactive.topics.close.enable"], p["inactive.topics.close.brokers"] = "true", strconv.Itoa(closeBroker)
	} else {
		p["inactive.topics.delete.enable"], p["inactive.topics.delete.notice.ms"] = "true", "0"
	}
	if o.small() {
		p["metadata.max.retention.bytes"] = strconv.Itoa(192 << 10)
	}
	return p
}
