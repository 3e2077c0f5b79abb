package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errRebalancing = errors.New("it is rebalancing, and does not say which topics its members want")

func (v *visit) describeClassic(ctx context.Context, gs groups) error {
	resp, err := ask[*kmsg.DescribeGroupsResponse](ctx, v, &kmsg.DescribeGroupsRequest{Groups: gs.names()}, 0, 6)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		g := gs[answer.Group]
		if g == nil {
			continue
		}
		switch g.members = kerr.ErrorForCode(answer.ErrorCode); {
		case g.members != nil:
		case answer.State == "Dead": // it is gone, or has changed its type
			g.members = kerr.GroupIDNotFound
		case answer.ProtocolType != "consumer": // workers of Connect and the like, which name no topics
		case answer.State != "Stable" && answer.State != "Empty":
			g.members = errRebalancing
		default:
			g.members = g.readClassic(answer.Members)
		}
	}
	return nil
}

// readClassic reads each subscription as version 0, with which all versions begin.
func (g *group) readClassic(members []kmsg.DescribeGroupsResponseGroupMember) error {
	errUnreadable := errors.New("a member's subscription or assignment cannot be read")
	for _, member := range members {
		const versionBytes = 2
		var subscription kmsg.ConsumerMemberMetadata
		raw := member.ProtocolMetadata
		if len(raw) < versionBytes || subscription.ReadFrom(append([]byte{0, 0}, raw[versionBytes:]...)) != nil {
			return errUnreadable
		}
		g.uses(subscription.Topics...)
		var assignment kmsg.ConsumerMemberAssignment
		if len(member.MemberAssignment) > 0 && assignment.ReadFrom(member.MemberAssignment) != nil {
			return errUnreadable
		}
		for _, topic := range assignment.Topics {
			g.uses(topic.Topic)
		}
	}
	return nil
}

func (v *visit) describeConsumer(ctx context.Context, gs groups) error {
	resp, err := ask[*kmsg.ConsumerGroupDescribeResponse](ctx, v, &kmsg.ConsumerGroupDescribeRequest{Groups: gs.names()}, 0, 1)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		if g := gs[answer.Group]; g != nil {
			g.members = kerr.ErrorForCode(answer.ErrorCode)
			for _, member := range answer.Members {
				g.uses(member.SubscribedTopics...)
				// Only these show the topics that a regular expression has found.
				for _, assigned := range slices.Concat(member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions) {
					g.uses(assigned.Topic)
				}
			}
		}
	}
	return nil
}

func (v *visit) describeShare(ctx context.Context, gs groups) error {
	resp, err := ask[*kmsg.ShareGroupDescribeResponse](ctx, v, &kmsg.ShareGroupDescribeRequest{GroupIDs: gs.names()}, 0, 1)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		if g := gs[answer.GroupID]; g != nil {
			g.members = kerr.ErrorForCode(answer.ErrorCode)
			for _, member := range answer.Members {
				g.uses(member.SubscribedTopicNames...)
			}
		}
	}
	return nil
}

// describeStreams counts every topic of a group's topology as subscribed to.
func (v *visit) describeStreams(ctx context.Context, gs groups) error {
	resp, err := ask[*kmsg.StreamsGroupDescribeResponse](ctx, v, &kmsg.StreamsGroupDescribeRequest{Groups: gs.names()}, 0, 0)
	if err != nil {
		return err
	}
	for _, answer := range resp.Groups {
		g := gs[answer.Group]
		if g == nil {
			continue
		}
		g.members = kerr.ErrorForCode(answer.ErrorCode)
		if answer.Topology == nil || len(answer.Topology.Subtopologies) == 0 {
			if len(answer.Members) > 0 {
				g.members = errRebalancing
			}
			continue
		}
		for _, part := range answer.Topology.Subtopologies {
			g.uses(slices.Concat(part.SourceTopics, part.RepartitionSinkTopics)...)
			for _, topic := range slices.Concat(part.StateChangelogTopics, part.RepartitionSourceTopics) {
				g.uses(topic.Topic)
			}
		}
	}
	return nil
}
