package simbroker

import (
	"maps"
	"sync"
	"time"
)

// Activity is traffic that never happened: writes and consumer groups that
// brokers report as if they had. It goes by topic names. The zero value is a
// cluster that nobody has used, and it is safe for concurrent use.
type Activity struct {
	mu     sync.Mutex
	logs   map[TopicPartition]pretendedLog
	groups map[string]Group
}

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// pretendedLog runs from start up to end.
type pretendedLog struct {
	start, end   int64
	newest       time.Time
	newestOffset int64
}

// Group is a consumer group. It has one member if anything is assigned.
type Group struct {
	ConsumerProtocol bool               // group.protocol is consumer, not classic
	Assigned         map[string][]int32 // partitions by topic
	Committed        map[TopicPartition]int64
}

// Write appends count messages with the given timestamp to a partition.
func (a *Activity) Write(topic string, partition int32, count int64, at time.Time) {
	a.change(TopicPartition{topic, partition}, func(log *pretendedLog) {
		if count > 0 && (log.start == log.end || at.After(log.newest)) {
			log.newest, log.newestOffset = at, log.end
		}
		log.end += count
	})
}

// Expire empties a partition as retention does: its offsets stay where they are.
func (a *Activity) Expire(topic string, partition int32) {
	a.change(TopicPartition{topic, partition}, func(log *pretendedLog) { log.start = log.end })
}

// Forget drops a topic's writes, which a new topic of that name would inherit.
func (a *Activity) Forget(topic string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.logs, func(p TopicPartition, _ pretendedLog) bool { return p.Topic == topic })
}

// SetGroup creates or replaces a group. Its maps must not change afterwards.
func (a *Activity) SetGroup(name string, group Group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.groups == nil {
		a.groups = map[string]Group{}
	}
	a.groups[name] = group
}

// DeleteGroup removes a group with its offsets.
func (a *Activity) DeleteGroup(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.groups, name)
}

func (a *Activity) change(p TopicPartition, edit func(*pretendedLog)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.logs == nil {
		a.logs = map[TopicPartition]pretendedLog{}
	}
	log := a.logs[p]
	edit(&log)
	a.logs[p] = log
}

func (a *Activity) log(p TopicPartition) pretendedLog {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.logs[p]
}

func (a *Activity) group(name string) (Group, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	group, ok := a.groups[name]
	return group, ok
}

func (a *Activity) allGroups() map[string]Group {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.groups)
}

func (g Group) state() string {
	if len(g.Assigned) == 0 {
		return "Empty"
	}
	return "Stable"
}

func (g Group) protocol() string {
	if g.ConsumerProtocol {
		return "consumer"
	}
	return "classic"
}
