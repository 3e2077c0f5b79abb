package cluster

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/tests/harness"
)

// ask sends a request given in JSON.
func ask[Resp kmsg.Response](t *testing.T, g *target, req kmsg.Request, text string) Resp {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(text), req))
	resp, err := g.conn.Request(harness.Context(t), req)
	harness.Check(t, err)
	return resp.(Resp)
}

func wantCode(t *testing.T, what string, got int16, want *kerr.Error) {
	t.Helper()
	if kerr.TypedErrorForCode(got) != want {
		t.Errorf("%s ends in %v, want %v", what, kerr.ErrorForCode(got), want)
	}
}

func TestRegistrationsAtTheEdge(t *testing.T) {
	t.Parallel()
	g := startTarget(t)
	register := func(changes string) int16 {
		return ask[*kmsg.BrokerRegistrationResponse](t, g, g.registration(1), changes).ErrorCode
	}
	for _, flaw := range []string{
		`{"Listeners":[{"Port":0}]}`, `{"Listeners":[{"Host":""}]}`, `{"Listeners":[{"SecurityProtocol":4}]}`, `{"Features":[]}`,
		`{"BrokerID":3001}`, // the controller's
		`{"Listeners":[{}, {"Name":"PLAINTEXT", "Host":"h", "Port":1}]}`,
	} {
		wantCode(t, flaw, register(flaw), kerr.InvalidRegistration)
	}
	garbled := g.registration(1)
	garbled.Rack = new("\xff")
	if len(g.exchange(t, frameOf(t, garbled, 4))) > 0 {
		t.Error("a rack that is not UTF-8 is answered")
	}

	wantCode(t, "a registration", register(`{}`), nil)
	wantCode(t, "replacing a process that sent no heartbeat", register(`{"IncarnationID":[8]}`), nil)
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(1), `{"WantFence":true}`)
	wantCode(t, "replacing one that did", register(`{"IncarnationID":[9]}`), kerr.DuplicateBrokerRegistration)
}

func TestAdminRequestsAtTheEdge(t *testing.T) {
	t.Parallel()
	g := startTarget(t)
	g.restore(t)

	deletion := ask[*kmsg.DeleteTopicsResponse](t, g, g.sample(t, kmsg.DeleteTopics.Int16()), `{"Topics":[{}, {"Topic":"t"}]}`)
	wantCode(t, "deleting a topic by name and by id", deletion.Topics[0].ErrorCode, kerr.InvalidRequest)
	if len(deletion.Topics) != 1 || g.FSM.Image().TopicNamed("t") == nil {
		t.Errorf("the topic is deleted, or answered twice: %+v", deletion.Topics)
	}

	if elections := ask[*kmsg.ElectLeadersResponse](t, g, new(kmsg.ElectLeadersRequest), `{}`); len(elections.Topics) != 2 {
		t.Errorf("an election in all partitions lists %+v, want both topics", elections.Topics)
	}

	configs := ask[*kmsg.IncrementalAlterConfigsResponse](t, g, new(kmsg.IncrementalAlterConfigsRequest), `{"Resources":[
		{"ResourceType":"TOPIC", "ResourceName":"a/b"},
		{"ResourceType":"CLIENT_METRICS", "ResourceName":"m", "Configs":[{"Name":"metrics", "Op":"APPEND", "Value":"a"}]}]}`)
	wantCode(t, "configuring an impossible topic", configs.Resources[0].ErrorCode, kerr.InvalidTopicException)
	wantCode(t, "appending to client metrics", configs.Resources[1].ErrorCode, kerr.InvalidConfig)
}

func TestMovingAReplicaHoldsNoUncleanElection(t *testing.T) {
	t.Parallel()
	g := startTarget(t)
	g.restore(t)
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(2), `{"WantFence":true}`)
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(3), `{"WantFence":true}`)
	ask[*kmsg.AlterConfigsResponse](t, g, new(kmsg.AlterConfigsRequest),
		`{"Resources":[{"ResourceType":"TOPIC", "ResourceName":"t", "Configs":[{"Name":"unclean.leader.election.enable", "Value":"true"}]}]}`)

	// Partition 1 is on brokers 2 and 3, and broker 1 has none of its messages.
	ask[*kmsg.AlterPartitionAssignmentsResponse](t, g, kmsg.NewPtrAlterPartitionAssignmentsRequest(),
		`{"Topics":[{"Topic":"t", "Partitions":[{"Partition":1, "Replicas":[1, 3]}]}]}`)
	assigned := ask[*kmsg.AssignReplicasToDirsResponse](t, g, g.sample(t, kmsg.AssignReplicasToDirs.Int16()),
		`{"Directories":[{"Topics":[{"Partitions":[{"Partition":1}]}]}]}`)
	wantCode(t, "assigning the new replica", assigned.Directories[0].Topics[0].Partitions[0].ErrorCode, nil)
	if leader := g.FSM.Image().TopicNamed("t").Partition(1).Leader; leader != metadata.NoLeader {
		t.Errorf("broker %d leads", leader)
	}
}

func TestFencingAnOutOfSyncReplicaHoldsNoUncleanElection(t *testing.T) {
	t.Parallel()
	g := startTarget(t)
	g.restore(t)
	ask[*kmsg.AlterPartitionAssignmentsResponse](t, g, kmsg.NewPtrAlterPartitionAssignmentsRequest(),
		fmt.Sprintf(`{"Topics":[{"Topic":"t", "Partitions":[{"Partition":1, "Replicas":[1, %d]}]}]}`, g.witness.ID()))
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(2), `{"WantFence":true}`)
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(3), `{"WantFence":true}`)
	ask[*kmsg.AlterConfigsResponse](t, g, new(kmsg.AlterConfigsRequest),
		`{"Resources":[{"ResourceType":"TOPIC", "ResourceName":"t", "Configs":[{"Name":"unclean.leader.election.enable", "Value":"true"}]}]}`)
	ask[*kmsg.BrokerHeartbeatResponse](t, g, g.heartbeat(1), `{"WantFence":true}`)
	if p := g.FSM.Image().TopicNamed("t").Partition(1); p.Leader != metadata.NoLeader || len(p.Replicas) != 4 {
		t.Errorf("broker %d leads %d replicas, want none and 4", p.Leader, len(p.Replicas))
	}
}
