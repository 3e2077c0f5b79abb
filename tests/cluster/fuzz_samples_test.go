package cluster

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	sampleACL = `"ResourceType":"TOPIC", "ResourceName":"t", "ResourcePatternType":"LITERAL", "Principal":"User:a", "Host":"10.0.0.0/8",
		"Operation":"READ", "PermissionType":"ALLOW"`
	sampleConfigs = `{"Resources":[
		{"ResourceType":"TOPIC", "ResourceName":"t", "Configs":[{"Name":"min.insync.replicas", "Value":"2"},
		{"Name":"cleanup.policy", "Value":"compact"}]},
		{"ResourceType":"BROKER", "ResourceName":"1", "Configs":[{"Name":"log.retention.ms", "Value":"2"}]},
		{"ResourceType":"GROUP_CONFIG", "ResourceName":"g", "Configs":[{"Name":"consumer.session.timeout.ms", "Value":"50000"}]},
		{"ResourceType":"CLIENT_METRICS", "ResourceName":"m", "Configs":[{"Name":"match", "Value":"client_id=a"}]}]}`
	samplePartitions = `{"Topics":[{"Topic":"t", "Partitions":[0, 1]}]}`
)

// samples holds a valid request of each API, where a blank one would not get far.
var samples = map[kmsg.Key]string{
	kmsg.ApiVersions:      `{"ClientSoftwareName":"a", "ClientSoftwareVersion":"1"}`,
	kmsg.SASLHandshake:    `{"Mechanism":"PLAIN"}`,
	kmsg.SASLAuthenticate: `{"SASLAuthBytes":"AGEAYg=="}`,
	kmsg.Envelope:         `{"RequestData":"ABIAAAAAAAEAAA==", "RequestPrincipal":"AAAFVXNlcgJhAAA=", "ClientHostAddress":"fwAAAQ=="}`,
	kmsg.Fetch: `{"MaxBytes":1000, "Topics":[{"Topic":"__cluster_metadata", "TopicID":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1],
		"Partitions":[{"CurrentLeaderEpoch":$LEADER_EPOCH, "LastFetchedEpoch":$LEADER_EPOCH, "FetchOffset":2, "LogStartOffset":-1}]}]}`,
	kmsg.FetchSnapshot:   `{"MaxBytes":1000, "Topics":[{"Topic":"__cluster_metadata", "Partitions":[{"CurrentLeaderEpoch":$LEADER_EPOCH}]}]}`,
	kmsg.DescribeQuorum:  `{"Topics":[{"Topic":"__cluster_metadata", "Partitions":[{}]}]}`,
	kmsg.DescribeCluster: `{"EndpointType":2}`,
	kmsg.AddRaftVoter:    `{"VoterID":3002, "VoterDirectoryID":[9], "Listeners":[{"Name":"CONTROLLER", "Host":"localhost", "Port":9093}]}`,
	kmsg.RemoveRaftVoter: `{"VoterID":3001, "VoterDirectoryID":$DIRECTORY}`,

	kmsg.UnregisterBroker:     `{"BrokerID":3}`,
	kmsg.UnregisterController: `{"ControllerID":3002}`,
	kmsg.AllocateProducerIDs:  `{$SENDER}`,
	kmsg.AssignReplicasToDirs: `{$SENDER, "Directories":[{"ID":[1,1], "Topics":[{"TopicID":$TOPIC, "Partitions":[{}]}]}]}`,
	kmsg.AlterPartition: `{$SENDER, "Topics":[{"TopicID":$TOPIC, "Partitions":[{$EPOCHS, "NewISR":[1, 2],
		"NewEpochISR":[{$SENDER}, {"BrokerID":2, "BrokerEpoch":-1}]}]}]}`,

	kmsg.CreateTopics: `{"Topics":[{"Topic":"t", "NumPartitions":-1, "ReplicationFactor":-1, "Configs":[{"Name":"retention.ms", "Value":"1"}],
		"ReplicaAssignment":[{"Replicas":[1, 2]}, {"Partition":1, "Replicas":[2, 3]}]},
		{"Topic":"u", "NumPartitions":2, "ReplicationFactor":2}]}`,
	kmsg.DeleteTopics:     `{"TopicNames":["t", "u"], "Topics":[{"TopicID":$TOPIC}, {"Topic":"u"}]}`,
	kmsg.CreatePartitions: `{"Topics":[{"Topic":"t", "Count":3, "Assignment":[{"Replicas":[3, 1]}]}, {"Topic":"u", "Count":3}]}`,
	kmsg.AlterPartitionAssignments: `{"Topics":[{"Topic":"t",
		"Partitions":[{"Partition":1, "Replicas":[1, 3]}, {"Partition":1}, {"Replicas":[1, 2]}]}]}`,
	kmsg.ListPartitionReassignments: samplePartitions,
	kmsg.ElectLeaders:               samplePartitions,

	kmsg.DescribeConfigs:         sampleConfigs,
	kmsg.AlterConfigs:            sampleConfigs,
	kmsg.IncrementalAlterConfigs: sampleConfigs,
	kmsg.AlterClientQuotas: `{"Entries":[{"Entity":[{"Type":"user", "Name":"a"}, {"Type":"client-id", "Name":"b"}],
		"Ops":[{"Key":"producer_byte_rate", "Value":1}]}]}`,
	kmsg.UpdateFeatures: `{"FeatureUpdates":[{"Feature":"eligible.leader.replicas.version", "MaxVersionLevel":1, "UpgradeType":1}]}`,

	kmsg.DescribeACLs: `{` + sampleACL + `}`,
	kmsg.CreateACLs:   `{"Creations":[{` + sampleACL + `}]}`,
	kmsg.DeleteACLs:   `{"Filters":[{` + sampleACL + `}]}`,
	kmsg.AlterUserSCRAMCredentials: `{"Deletions":[{"Name":"b", "Mechanism":1}],
		"Upsertions":[{"Name":"a", "Mechanism":1, "Iterations":4096, "Salt":"c2FsdA==", "SaltedPassword":"c2FsdA=="}]}`,
	kmsg.CreateDelegationToken: `{"OwnerPrincipalType":"User", "OwnerPrincipalName":"a",
		"Renewers":[{"PrincipalType":"User", "PrincipalName":"ANONYMOUS"}]}`,
	kmsg.RenewDelegationToken:  `{"HMAC":$HMAC, "RenewTimeMillis":60000}`,
	kmsg.ExpireDelegationToken: `{"HMAC":$HMAC, "ExpiryPeriodMillis":60000}`,
}

// sample returns a request that suits the node's state.
func (g *target) sample(t testing.TB, key int16) kmsg.Request {
	t.Helper()
	switch kmsg.Key(key) {
	case kmsg.BrokerRegistration:
		return g.registration(3)
	case kmsg.BrokerHeartbeat:
		req := g.heartbeat(2)
		req.OfflineLogDirs, req.CordonedLogDirs = [][16]byte{{2, 2}}, [][16]byte{{2, 1}}
		return req
	default:
	}
	text, ok := samples[kmsg.Key(key)]
	if !ok {
		t.Fatalf("%s is served, and has no sample", kmsg.NameForKey(key))
	}
	state := g.FSM.Image().State
	var id [16]byte
	var first metadata.Partition
	if topic := state.TopicNamed("t"); topic != nil {
		id, first = topic.ID, topic.Partition(0)
	}
	hmac, _ := json.Marshal(g.hmac)
	array := func(id [16]byte) string { return strings.ReplaceAll(fmt.Sprint(id), " ", ",") }
	req := kmsg.RequestForKey(key)
	harness.Check(t, json.Unmarshal([]byte(strings.NewReplacer(
		"$LEADER_EPOCH", fmt.Sprint(state.Epoch()), "$HMAC", string(hmac), "$TOPIC", array(id), "$DIRECTORY", array(state.Voters[0].DirectoryID),
		"$SENDER", fmt.Sprintf(`"BrokerID":1, "BrokerEpoch":%d`, g.heartbeat(1).BrokerEpoch),
		"$EPOCHS", fmt.Sprintf(`"LeaderEpoch":%d, "PartitionEpoch":%d`, first.LeaderEpoch, first.PartitionEpoch),
	).Replace(text)), req))
	return req
}

func (g *target) registration(id int32) *kmsg.BrokerRegistrationRequest {
	req := &kmsg.BrokerRegistrationRequest{
		BrokerID: id, ClusterID: g.clusterID.String(), IncarnationID: [16]byte{7}, Rack: new("rack"), PreviousBrokerEpoch: -1,
		Listeners: []kmsg.BrokerRegistrationRequestListener{{Name: "PLAINTEXT", Host: "localhost", Port: 9092}},
		LogDirs:   [][16]byte{{byte(id), 1}, {byte(id), 2}},
	}
	for _, f := range features.Supported() {
		req.Features = append(req.Features, kmsg.BrokerRegistrationRequestFeature{
			Name: f.Name, MinSupportedVersion: f.MinVersion, MaxSupportedVersion: f.MaxVersion,
		})
	}
	return req
}

func (g *target) heartbeat(id int32) *kmsg.BrokerHeartbeatRequest {
	state := g.FSM.Image().State
	req := &kmsg.BrokerHeartbeatRequest{BrokerID: id, CurrentMetadataOffset: int64(state.End - 1), CordonedLogDirs: [][16]byte{}}
	if b := state.Broker(metadata.BrokerID(id)); b != nil {
		req.BrokerEpoch = b.Epoch
	}
	return req
}
