package mover

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

// The settings of a replication throttle (KIP-73): the rates on brokers, and on
// topics the replicas that they apply to.
const (
	leaderRate       = "leader.replication.throttled.rate"
	followerRate     = "follower.replication.throttled.rate"
	leaderReplicas   = "leader.replication.throttled.replicas"
	followerReplicas = "follower.replication.throttled.replicas"
	allReplicas      = "*"
)

// Throttle limits the mover's reassignments, and no others, to so many bytes a
// second for each broker. A broker keeps its rate between reassignments. With 0,
// every setting goes back to what the operator had.
//
// The state has room for one throttle, so only one of the movers may call this.
func (m *Mover) Throttle(rate int64) {
	overrides, wanted := maps.Collect(m.d.Overrides()), map[metadata.Setting][]string{}
	if rate > 0 {
		wanted = m.throttled(strconv.FormatInt(rate, 10), overrides)
	}
	settings := slices.AppendSeq(slices.Collect(maps.Keys(overrides)), maps.Keys(wanted))
	slices.SortFunc(settings, metadata.Setting.Compare)
	for _, setting := range slices.Compact(settings) {
		if old, ok := overrides[setting]; ok {
			m.override(setting, &old, wanted[setting])
		} else {
			m.override(setting, nil, wanted[setting])
		}
	}
}

// throttled returns the rate of each broker, and the replicas of each topic.
func (m *Mover) throttled(rate string, overrides map[metadata.Setting]metadata.Override) map[metadata.Setting][]string {
	wanted := map[metadata.Setting][]string{}
	for setting := range overrides {
		if setting.Topic.IsZero() {
			wanted[setting] = []string{rate}
		}
	}
	for topic, indexes := range m.moving {
		for _, index := range slices.Sorted(slices.Values(indexes)) {
			for _, r := range m.d.Topic(topic).Partition(index).Replicas {
				list := metadata.Setting{Topic: topic, Key: leaderReplicas} // any of them may come to lead
				if r.Is(metadata.Adding) {
					list.Key = followerReplicas
				}
				wanted[list] = append(wanted[list], fmt.Sprintf("%d:%d", index, r.Broker))
				wanted[metadata.Setting{Broker: r.Broker, Key: leaderRate}] = []string{rate}
				wanted[metadata.Setting{Broker: r.Broker, Key: followerRate}] = []string{rate}
			}
		}
	}
	return wanted
}

// override lays what is wanted over the operator's value of a setting, in place of the old override.
func (m *Mover) override(setting metadata.Setting, old *metadata.Override, wanted []string) {
	resource, isList := metadata.NodeResource(int32(setting.Broker)), !setting.Topic.IsZero()
	if isList {
		t := m.d.Topic(setting.Topic)
		if t == nil {
			m.d.Append(&metadata.MarkOverride{Setting: setting})
			return
		}
		resource = metadata.Resource{Type: kmsg.ConfigResourceTypeTopic, Name: t.Name}
	}
	var current *string
	if value, ok := m.d.Config(resource).Get(setting.Key); ok {
		current = &value
	}
	theirs := operatorsValue(current, old, isList)
	value, next := theirs, (*metadata.Override)(nil)
	if wanted != nil {
		next = &metadata.Override{Value: wanted[0], Before: theirs}
		if isList {
			next.Value = extended(theirs, wanted)
		}
		// A rate that an operator has changed meanwhile stands, until another is wanted.
		if old != nil && old.Value == next.Value && (!isList || same(current, &next.Value) && same(theirs, old.Before)) {
			return
		}
		value = &next.Value
	}
	if !same(current, value) {
		m.d.Publish(&kraft.Config{ResourceType: int8(resource.Type), ResourceName: resource.Name, Name: setting.Key, Value: value})
	}
	m.d.Append(&metadata.MarkOverride{Setting: setting, Override: next})
}

// operatorsValue takes an override out of a setting, which may have been changed since.
func operatorsValue(current *string, old *metadata.Override, isList bool) *string {
	switch {
	case old == nil || current == nil:
		return current
	case *current == old.Value:
		return old.Before
	case !isList:
		return current
	}
	ours := without(items(&old.Value), items(old.Before))
	if rest := without(items(current), ours); len(rest) > 0 {
		return new(strings.Join(rest, ","))
	}
	return nil
}

// extended adds replicas to a list.
func extended(list *string, replicas []string) string {
	listed := items(list)
	value := strings.Join(slices.Concat(listed, without(replicas, listed)), ",")
	if slices.Contains(listed, allReplicas) || len(value) > kraft.MaxStringBytes {
		return allReplicas
	}
	return value
}

func items(list *string) []string {
	if list == nil {
		return nil
	}
	return ownconfig.Items(*list)
}

func without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}

func same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
