package client

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// LeaderError returns kerr.NotController if resp comes from a controller that
// does not lead, and nil otherwise.
func LeaderError(resp kmsg.Response) error {
	if isVoterChange(resp) && hasCode(resp, kerr.NotLeaderForPartition.Code) {
		return kerr.NotController
	}
	if hasCode(resp, kerr.NotController.Code) {
		return kerr.NotController
	}
	if r, ok := resp.(*kmsg.DescribeQuorumResponse); ok && len(r.Topics) > 0 && len(r.Topics[0].Partitions) > 0 {
		code := r.Topics[0].Partitions[0].ErrorCode
		if code == kerr.NotLeaderForPartition.Code || code == kerr.NotController.Code {
			return kerr.NotController
		}
	}
	return nil
}

func isVoterChange(resp kmsg.Response) bool {
	return resp.Key() == kmsg.AddRaftVoter.Int16() || resp.Key() == kmsg.RemoveRaftVoter.Int16()
}

// hasCode looks where each of a controller's APIs puts an error that concerns
// the whole request: at the top, or else on its items.
func hasCode(resp kmsg.Response, code int16) bool {
	switch r := resp.(type) {
	case *kmsg.EnvelopeResponse:
		return r.ErrorCode == code
	case *kmsg.BrokerRegistrationResponse:
		return r.ErrorCode == code
	case *kmsg.BrokerHeartbeatResponse:
		return r.ErrorCode == code
	case *kmsg.AlterPartitionResponse:
		return r.ErrorCode == code
	case *kmsg.AllocateProducerIDsResponse:
		return r.ErrorCode == code
	case *kmsg.AssignReplicasToDirsResponse:
		return r.ErrorCode == code
	case *kmsg.UnregisterBrokerResponse:
		return r.ErrorCode == code
	case *kmsg.AlterPartitionAssignmentsResponse:
		return r.ErrorCode == code
	case *kmsg.ListPartitionReassignmentsResponse:
		return r.ErrorCode == code
	case *kmsg.ElectLeadersResponse:
		return r.ErrorCode == code
	case *kmsg.AddRaftVoterResponse:
		return r.ErrorCode == code
	case *kmsg.RemoveRaftVoterResponse:
		return r.ErrorCode == code
	case *kmsg.UpdateFeaturesResponse:
		return r.ErrorCode == code
	case *kmsg.DescribeQuorumResponse:
		return r.ErrorCode == code
	case *kmsg.CreateTopicsResponse:
		return some(r.Topics, func(t *kmsg.CreateTopicsResponseTopic) bool { return t.ErrorCode == code })
	case *kmsg.DeleteTopicsResponse:
		return some(r.Topics, func(t *kmsg.DeleteTopicsResponseTopic) bool { return t.ErrorCode == code })
	case *kmsg.CreatePartitionsResponse:
		return some(r.Topics, func(t *kmsg.CreatePartitionsResponseTopic) bool { return t.ErrorCode == code })
	case *kmsg.AlterConfigsResponse:
		return some(r.Resources, func(t *kmsg.AlterConfigsResponseResource) bool { return t.ErrorCode == code })
	case *kmsg.IncrementalAlterConfigsResponse:
		return some(r.Resources, func(t *kmsg.IncrementalAlterConfigsResponseResource) bool { return t.ErrorCode == code })
	case *kmsg.AlterClientQuotasResponse:
		return some(r.Entries, func(t *kmsg.AlterClientQuotasResponseEntry) bool { return t.ErrorCode == code })
	case *kmsg.AlterUserSCRAMCredentialsResponse:
		return some(r.Results, func(t *kmsg.AlterUserSCRAMCredentialsResponseResult) bool { return t.ErrorCode == code })
	case *kmsg.CreateACLsResponse:
		return some(r.Results, func(t *kmsg.CreateACLsResponseResult) bool { return t.ErrorCode == code })
	case *kmsg.DeleteACLsResponse:
		return some(r.Results, func(t *kmsg.DeleteACLsResponseResult) bool { return t.ErrorCode == code })
	}
	return false
}

func some[T any](items []T, holds func(*T) bool) bool {
	for i := range items {
		if holds(&items[i]) {
			return true
		}
	}
	return false
}
