package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
)

const (
	groupsPerRequest = 500
	// attempts outlasts the three seconds for which a new group waits for more
	// members, and during which it names no topics.
	attempts = 5
)

var errUnanswered = errors.New("the broker's answer left it out")

// group is what has been learnt of one group.
type group struct {
	// topics holds those that it has a member or an offset on, with the offsets.
	topics map[string]map[int32]int64
	// Why either half of the answer is missing, until it has come.
	members, offsets error
}

func (g *group) uses(topics ...string) {
	for _, topic := range topics {
		if _, known := g.topics[topic]; !known {
			g.topics[topic] = nil
		}
	}
}

func (g *group) committed(topic string, partition int32, offset int64) {
	if g.topics[topic] == nil {
		g.topics[topic] = make(map[int32]int64)
	}
	g.topics[topic][partition] = offset
}

// groups are those of one request, by name.
type groups map[string]*group

func newGroups(names []string) groups {
	gs := make(groups, len(names))
	for _, name := range names {
		gs[name] = &group{topics: make(map[string]map[int32]int64), members: errUnanswered, offsets: errUnanswered}
	}
	return gs
}

func (gs groups) names() []string { return slices.Sorted(maps.Keys(gs)) }

// inquiry is one of the two requests that describe groups of a type.
type inquiry func(*visit, context.Context, groups) error

func inquiries(groupType string) []inquiry {
	switch strings.ToLower(groupType) {
	case "classic", "":
		return []inquiry{(*visit).describeClassic, (*visit).fetchOffsets}
	case "consumer":
		return []inquiry{(*visit).describeConsumer, (*visit).fetchOffsets}
	case "streams":
		return []inquiry{(*visit).describeStreams, (*visit).fetchOffsets}
	case "share":
		return []inquiry{(*visit).describeShare, (*visit).fetchShareOffsets}
	}
	return nil
}

// askGroups learns of every group that the broker coordinates. Those that were
// rebalancing, or changed their type, are asked about again.
func (v *visit) askGroups(ctx context.Context, probes []string) error {
	if err := v.checkRights(v.survey.Base, v.from); err != nil {
		return err
	}
	if err := v.checkCoordinators(ctx, probes); err != nil {
		return err
	}
	described := make(map[string]bool)
	for attempt := 1; ; attempt++ {
		missing, err := v.askRemaining(ctx, described)
		if err != nil || missing == nil || attempt == attempts {
			return cmp.Or(err, missing)
		}
		select {
		case <-time.After(v.retryBackoff):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// askRemaining returns what is missing of a group that could not be described.
func (v *visit) askRemaining(ctx context.Context, described map[string]bool) (missing, err error) {
	byType, err := v.listGroups(ctx, described)
	if err != nil {
		return nil, err
	}
	for groupType, names := range byType {
		if inquiries(groupType) == nil {
			missing = fmt.Errorf("group %.200q is of the unknown type %.50q", names[0], groupType)
			continue
		}
		for batch := range slices.Chunk(names, groupsPerRequest) {
			gs := newGroups(batch)
			for _, inquire := range inquiries(groupType) {
				if err := inquire(v, ctx, gs); err != nil {
					return nil, err
				}
			}
			missing = cmp.Or(v.keep(gs, described), missing)
		}
	}
	return missing, nil
}

func (v *visit) listGroups(ctx context.Context, except map[string]bool) (byType map[string][]string, err error) {
	resp, err := ask[*kmsg.ListGroupsResponse](ctx, v, new(kmsg.ListGroupsRequest), 4, 5)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, fmt.Errorf("list groups: %w", err)
	}
	byType = make(map[string][]string)
	for _, g := range resp.Groups {
		if !except[g.Group] {
			byType[g.GroupType] = append(byType[g.GroupType], g.Group)
		}
	}
	return byType, nil
}

// keep adds groups to the survey, in part if need be: any sign of use counts.
func (t *taking) keep(gs groups, described map[string]bool) (missing error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range gs.names() {
		g := gs[name]
		for topic, committed := range g.topics {
			t.survey.Subscriptions[topic] = append(t.survey.Subscriptions[topic], inactivity.Subscription{Group: name, Committed: committed})
		}
		if err := cmp.Or(g.members, g.offsets); err == nil {
			described[name] = true
		} else if missing == nil {
			missing = fmt.Errorf("group %.200q: %w", name, err)
		}
	}
	return missing
}

// fetchOffsets stops at version 9, the last that names topics.
func (v *visit) fetchOffsets(ctx context.Context, gs groups) error {
	req := new(kmsg.OffsetFetchRequest)
	for _, name := range gs.names() {
		req.Groups = append(req.Groups, kmsg.OffsetFetchRequestGroup{Group: name, MemberEpoch: -1})
	}
	resp, err := ask[*kmsg.OffsetFetchResponse](ctx, v, req, 8, 9)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		if g := gs[answer.Group]; g != nil {
			g.offsets = kerr.ErrorForCode(answer.ErrorCode)
			for _, topic := range answer.Topics {
				for _, p := range topic.Partitions {
					g.offsets = cmp.Or(g.offsets, kerr.ErrorForCode(p.ErrorCode))
					g.committed(topic.Topic, p.Partition, p.Offset)
				}
			}
		}
	}
	return nil
}

func (v *visit) fetchShareOffsets(ctx context.Context, gs groups) error {
	req := new(kmsg.DescribeShareGroupOffsetsRequest)
	for _, name := range gs.names() {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: name})
	}
	resp, err := ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, v, req, 0, 1)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		if g := gs[answer.GroupID]; g != nil {
			g.offsets = kerr.ErrorForCode(answer.ErrorCode)
			for _, topic := range answer.Topics {
				for _, p := range topic.Partitions {
					g.offsets = cmp.Or(g.offsets, kerr.ErrorForCode(p.ErrorCode))
					g.committed(topic.Topic, p.Partition, p.StartOffset)
				}
			}
		}
	}
	return nil
}
