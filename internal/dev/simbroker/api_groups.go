package simbroker

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The one member of every group that is not empty.
const (
	memberID   = "simulated-consumer"
	memberHost = "/127.0.0.1"
)

// coordinator spreads groups over the unfenced brokers, where Kafka spreads them
// over the partitions of __consumer_offsets.
func (d describer) coordinator(group string) kmsg.FindCoordinatorResponseCoordinator {
	brokers := d.listed(false)
	if len(brokers) == 0 {
		return kmsg.FindCoordinatorResponseCoordinator{Key: group, NodeID: -1, Port: -1, ErrorCode: kerr.CoordinatorNotAvailable.Code}
	}
	b := brokers[crc32.ChecksumIEEE([]byte(group))%uint32(len(brokers))]
	return kmsg.FindCoordinatorResponseCoordinator{Key: group, NodeID: b.NodeID, Host: b.Host, Port: b.Port}
}

func (d describer) coordinates(group string) bool { return d.coordinator(group).NodeID == d.config.ID }

func (d describer) findCoordinator(req *kmsg.FindCoordinatorRequest) kmsg.Response {
	only := d.coordinator(req.CoordinatorKey) // for the versions that ask for one
	resp := &kmsg.FindCoordinatorResponse{ErrorCode: only.ErrorCode, NodeID: only.NodeID, Host: only.Host, Port: only.Port}
	for _, key := range req.CoordinatorKeys {
		resp.Coordinators = append(resp.Coordinators, d.coordinator(key))
	}
	return resp
}

func (d describer) listGroups(req *kmsg.ListGroupsRequest) kmsg.Response {
	passes := func(filter []string, value string) bool {
		return len(filter) == 0 || slices.ContainsFunc(filter, func(f string) bool { return strings.EqualFold(f, value) })
	}
	resp := new(kmsg.ListGroupsResponse)
	for name, group := range d.config.Activity.allGroups() {
		if d.coordinates(name) && passes(req.StatesFilter, group.state()) && passes(req.TypesFilter, group.protocol()) {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{
				Group: name, ProtocolType: "consumer", GroupState: group.state(), GroupType: group.protocol(),
			})
		}
	}
	return resp
}

// find returns a group if it has the given protocol, and otherwise an error code.
func (d describer) find(name string, consumerProtocol bool) (Group, int16) {
	group, exists := d.config.Activity.group(name)
	switch {
	case !d.coordinates(name):
		return Group{}, kerr.NotCoordinator.Code
	case !exists || group.ConsumerProtocol != consumerProtocol:
		return Group{}, kerr.GroupIDNotFound.Code
	}
	return group, 0
}

func (d describer) describeGroups(req *kmsg.DescribeGroupsRequest) kmsg.Response {
	const reportsMissing = 6 // earlier versions call a missing group dead, with no error
	resp := new(kmsg.DescribeGroupsResponse)
	for _, name := range req.Groups {
		answer := kmsg.NewDescribeGroupsResponseGroup()
		group, code := d.find(name, false)
		answer.Group, answer.State = name, "Dead"
		if code != kerr.GroupIDNotFound.Code || req.Version >= reportsMissing {
			answer.ErrorCode = code
		}
		if code == 0 {
			answer.State, answer.ProtocolType = group.state(), "consumer"
		}
		if len(group.Assigned) > 0 {
			answer.Protocol, answer.Members = "range", []kmsg.DescribeGroupsResponseGroupMember{classicMember(group)}
		}
		resp.Groups = append(resp.Groups, answer)
	}
	return resp
}

func classicMember(group Group) kmsg.DescribeGroupsResponseGroupMember {
	subscription := kmsg.ConsumerMemberMetadata{Topics: slices.Sorted(maps.Keys(group.Assigned))}
	var assignment kmsg.ConsumerMemberAssignment
	for _, topic := range subscription.Topics {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: group.Assigned[topic]})
	}
	return kmsg.DescribeGroupsResponseGroupMember{
		MemberID: memberID, ClientID: memberID, ClientHost: memberHost,
		ProtocolMetadata: subscription.AppendTo(nil), MemberAssignment: assignment.AppendTo(nil),
	}
}

func (d describer) consumerGroupDescribe(req *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	resp := new(kmsg.ConsumerGroupDescribeResponse)
	for _, name := range req.Groups {
		answer := kmsg.NewConsumerGroupDescribeResponseGroup()
		group, code := d.find(name, true)
		answer.Group, answer.ErrorCode = name, code
		if code == 0 {
			answer.State, answer.AssignorName, answer.Epoch, answer.AssignmentEpoch = group.state(), "uniform", 1, 1
		}
		if len(group.Assigned) > 0 {
			answer.Members = []kmsg.ConsumerGroupDescribeResponseGroupMember{d.consumerMember(group)}
		}
		resp.Groups = append(resp.Groups, answer)
	}
	return resp
}

func (d describer) consumerMember(group Group) kmsg.ConsumerGroupDescribeResponseGroupMember {
	member := kmsg.ConsumerGroupDescribeResponseGroupMember{
		MemberID: memberID, ClientID: memberID, ClientHost: memberHost, MemberEpoch: 1, MemberType: 1,
		SubscribedTopics: slices.Sorted(maps.Keys(group.Assigned)),
	}
	for _, name := range member.SubscribedTopics {
		if topic := d.Topics[name]; topic != nil {
			member.Assignment.TopicPartitions = append(member.Assignment.TopicPartitions,
				kmsg.AssignmentTopicPartition{TopicID: topic.ID, Topic: name, Partitions: group.Assigned[name]})
		}
	}
	member.TargetAssignment = member.Assignment
	return member
}
