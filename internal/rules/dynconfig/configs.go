// Package dynconfig holds the rules of dynamic configuration: how topics, brokers,
// groups and client metrics are altered and described, and a node's log levels.
//
// It writes records to a draft and knows nothing of Raft, sockets or the
// clock.
package dynconfig

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/statemachine"
)

// Rules are the rules of configuration. They keep no state of their own.
type Rules struct {
	NodeID  int32
	Schema  *configdef.Schema
	Policy  policy.Rules
	Machine *statemachine.Machine
}

// authorize checks an operation on whatever ACLs know the resource as.
func authorize(caller request.Caller, op kmsg.ACLOperation, r metadata.Resource) error {
	kind, name, denial := kmsg.ACLResourceTypeCluster, request.ClusterResource, kerr.ClusterAuthorizationFailed
	switch r.Type {
	case kmsg.ConfigResourceTypeTopic:
		kind, name, denial = kmsg.ACLResourceTypeTopic, r.Name, kerr.TopicAuthorizationFailed
	case kmsg.ConfigResourceTypeGroupConfig:
		kind, name, denial = kmsg.ACLResourceTypeGroup, r.Name, kerr.GroupAuthorizationFailed
	}
	if !caller.May(op, kind, name) {
		return request.Refuse(denial, "%.200s lacks %v on this resource.", caller.Name(), op)
	}
	return nil
}
