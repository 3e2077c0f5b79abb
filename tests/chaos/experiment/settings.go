package experiment

import (
	"strconv"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

// Every timer is several times quicker than its default, so that a fault of
// half a second is a long one.
const (
	raftTimeout       = 100 * time.Millisecond
	brokerTimeout     = 400 * time.Millisecond
	heartbeatInterval = 150 * time.Millisecond
)

const (
	// servingBrokers have the ids from 1. One more simulated broker holds closed topics.
	servingBrokers = 3
	closeBroker    = servingBrokers + 1
)

type settings struct {
	session  time.Duration
	activity history.Activity
	small    bool
}

// settingsFor has inactive topics closed for an even seed, and deleted for an odd one.
func settingsFor(o Options) settings {
	s := settings{session: 1500 * time.Millisecond, activity: history.Activity{Limit: 2 * time.Second}, small: !o.Soak}
	switch {
	case o.Kafka != "":
		s.session = 4 * time.Second
	case o.Seed%2 == 0:
		s.activity.CloseBroker = closeBroker
	}
	return s
}

func (s settings) properties() harness.Properties {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	p := harness.Properties{
		"raft.heartbeat.timeout.ms":               millis(raftTimeout),
		"broker.session.timeout.ms":               millis(s.session),
		"isr.change.report.interval.ms":           "300",
		"leader.imbalance.check.interval.seconds": "1",
		"inactive.topics.check.interval.ms":       "250",
		"inactive.topics.max.inactive.ms":         millis(s.activity.Limit),
		"inactive.topics.exclude":                 "steady-*,admin-*,moving-*,large-*,ballast-*",
	}
	if s.activity.CloseBroker != 0 {
		p["inactive.topics.close.enable"], p["inactive.topics.close.brokers"] = "true", strconv.Itoa(closeBroker)
	} else {
		p["inactive.topics.delete.enable"], p["inactive.topics.delete.notice.ms"] = "true", "0"
	}
	if s.small {
		p["metadata.max.retention.bytes"] = strconv.Itoa(192 << 10)
	}
	return p
}
