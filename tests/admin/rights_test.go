package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/tests/harness"
	"github.com/controllerd/controllerd/transport"
)

// guarded is a request, and the one right that lets it through.
type guarded struct {
	req       kmsg.Request
	op        kmsg.ACLOperation
	kind      kmsg.ACLResourceType
	name      string
	forwarded bool
	denial    *kerr.Error
}

// bearer is the principal that holds the right, and no other.
func (g guarded) bearer() string { return fmt.Sprintf("%v-%v", g.op, g.kind) }

func guardedRequests() (table []guarded) {
	cluster := func(op kmsg.ACLOperation, forwarded bool, requests ...kmsg.Request) {
		for _, req := range requests {
			table = append(table, guarded{req, op, kmsg.ACLResourceTypeCluster, acl.ClusterName, forwarded, kerr.ClusterAuthorizationFailed})
		}
	}
	topic := func(op kmsg.ACLOperation, forwarded bool, req kmsg.Request) {
		table = append(table, guarded{req, op, kmsg.ACLResourceTypeTopic, "t", forwarded, kerr.TopicAuthorizationFailed})
	}
	increment := func(kind kmsg.ConfigResourceType, name string) kmsg.Request {
		return &kmsg.IncrementalAlterConfigsRequest{
			Resources: []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: kind, ResourceName: name}},
		}
	}
	describe := func(kind kmsg.ConfigResourceType, name string) kmsg.Request {
		return &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}}
	}
	cluster(kmsg.ACLOperationClusterAction, false,
		&kmsg.FetchRequest{}, &kmsg.FetchSnapshotRequest{}, &kmsg.EnvelopeRequest{},
		&kmsg.BrokerRegistrationRequest{}, &kmsg.BrokerHeartbeatRequest{},
		&kmsg.AlterPartitionRequest{}, &kmsg.AssignReplicasToDirsRequest{})
	cluster(kmsg.ACLOperationClusterAction, true, &kmsg.AllocateProducerIDsRequest{}, increment(kmsg.ConfigResourceTypeBrokerLogger, "3001"))
	cluster(kmsg.ACLOperationAlter, false, &kmsg.DescribeClusterRequest{})
	cluster(kmsg.ACLOperationAlter, true,
		&kmsg.UnregisterBrokerRequest{}, &kmsg.UnregisterControllerRequest{}, &kmsg.UpdateFeaturesRequest{}, &kmsg.ElectLeadersRequest{},
		&kmsg.AlterPartitionAssignmentsRequest{}, &kmsg.AddRaftVoterRequest{}, &kmsg.RemoveRaftVoterRequest{},
		&kmsg.CreateACLsRequest{Creations: make([]kmsg.CreateACLsRequestCreation, 1)},
		&kmsg.DeleteACLsRequest{Filters: make([]kmsg.DeleteACLsRequestFilter, 1)},
		&kmsg.AlterUserSCRAMCredentialsRequest{Deletions: make([]kmsg.AlterUserSCRAMCredentialsRequestDeletion, 1)})
	cluster(kmsg.ACLOperationDescribe, false, &kmsg.DescribeACLsRequest{})
	cluster(kmsg.ACLOperationDescribe, true, &kmsg.DescribeQuorumRequest{}, &kmsg.ListPartitionReassignmentsRequest{})
	cluster(kmsg.ACLOperationDescribeConfigs, false,
		describe(kmsg.ConfigResourceTypeBroker, ""), describe(kmsg.ConfigResourceTypeBrokerLogger, "3001"))
	cluster(kmsg.ACLOperationAlterConfigs, true,
		increment(kmsg.ConfigResourceTypeBroker, ""), increment(kmsg.ConfigResourceTypeClientMetrics, "m"),
		&kmsg.AlterClientQuotasRequest{Entries: make([]kmsg.AlterClientQuotasRequestEntry, 1)})
	topic(kmsg.ACLOperationCreate, true, &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "t"}}})
	topic(kmsg.ACLOperationDelete, true, &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new("t")}}})
	topic(kmsg.ACLOperationAlter, true, &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t"}}})
	topic(kmsg.ACLOperationDescribeConfigs, false, describe(kmsg.ConfigResourceTypeTopic, "t"))
	topic(kmsg.ACLOperationAlterConfigs, true, increment(kmsg.ConfigResourceTypeTopic, "t"))
	topic(kmsg.ACLOperationAlterConfigs, true, &kmsg.AlterConfigsRequest{
		Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t"}},
	})
	return append(table,
		guarded{increment(kmsg.ConfigResourceTypeGroupConfig, "g"), kmsg.ACLOperationAlterConfigs,
			kmsg.ACLResourceTypeGroup, "g", true, kerr.GroupAuthorizationFailed},
		guarded{
			&kmsg.CreateDelegationTokenRequest{OwnerPrincipalType: new("User"), OwnerPrincipalName: new("bob")},
			kmsg.ACLOperationCreateTokens, kmsg.ACLResourceTypeUser, "User:bob", true, kerr.DelegationTokenAuthorizationFailed,
		})
}

// firstCode returns the first error code, at any depth of a response.
func firstCode(v reflect.Value) (code int16) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		if field := v.FieldByName("ErrorCode"); field.IsValid() {
			code = int16(field.Int())
		}
		for i := 0; i < v.NumField() && code == 0; i++ {
			code = firstCode(v.Field(i))
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && code == 0; i++ {
			code = firstCode(v.Index(i))
		}
	}
	return code
}

// outcome returns the first error in a response.
func outcome(resp kmsg.Response, err error) error {
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(firstCode(reflect.ValueOf(resp)))
}

// awaitLog waits for a line, since a node answers without waiting for its log.
func awaitLog(t *testing.T, n *harness.Node, pattern string) {
	t.Helper()
	line := regexp.MustCompile(pattern)
	harness.Eventually(t, func(context.Context) error {
		if !line.MatchString(n.Log()) {
			return fmt.Errorf("node %d has not logged %s", n.ID, pattern)
		}
		return nil
	})
}

func from(user string) wire.Origin {
	return wire.Origin{Principal: wire.Principal{Type: "User", Name: user}, Address: netip.MustParseAddr("192.0.2.7")}
}

func TestEachAPINeedsItsRight(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t, "ca")
	cluster := mutualTLS(ca.Issue("cluster", "127.0.0.1"))
	withTokens := cluster.With(harness.Properties{"delegation.token.secret.key": tokenSecret})
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: withTokens})
	node, ctx := q.Nodes[0], t.Context()
	broker, eve := connect(t, cluster, node.Address), connect(t, mutualTLS(ca.Issue("eve")), node.Address)

	// These are open to all, but for the last two, which only a token's owner and renewers pass.
	untested := map[int16]bool{}
	for _, api := range broker.Served().ApiKeys {
		open := []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken}
		untested[api.ApiKey] = !slices.Contains(open, kmsg.Key(api.ApiKey))
	}
	for _, g := range guardedRequests() {
		name := kmsg.NameForKey(g.req.Key())
		if _, served := untested[g.req.Key()]; !served {
			continue
		}
		untested[g.req.Key()] = false
		harness.Check(t, outcome(broker.Request(ctx, &kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
			ResourceType: g.kind, ResourceName: g.name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:" + g.bearer(), Host: "*", Operation: g.op, PermissionType: kmsg.ACLPermissionTypeAllow,
		}}})))
		if err := outcome(eve.Request(ctx, g.req)); !errors.Is(err, g.denial) {
			t.Errorf("%s without %s: %v", name, g.bearer(), err)
		}
		awaitLog(t, node, fmt.Sprintf("request=%s .*principal=User:eve client=127.0.0.1 outcome=%s", name, g.denial.Message))
		resp, err := connect(t, mutualTLS(ca.Issue(g.bearer())), node.Address).Request(ctx, g.req)
		if err != nil || errors.Is(outcome(resp, nil), g.denial) {
			t.Errorf("%s with %s: %v", name, g.bearer(), outcome(resp, err))
		}

		refusal := g.denial
		if !g.forwarded {
			refusal = kerr.InvalidRequest
		} else if resp, err := broker.Forward(ctx, g.req, from(g.bearer())); err != nil || errors.Is(outcome(resp, nil), g.denial) {
			t.Errorf("%s forwarded with %s: %v", name, g.bearer(), outcome(resp, err))
		}
		if err := outcome(broker.Forward(ctx, g.req, from("eve"))); !errors.Is(err, refusal) {
			t.Errorf("%s forwarded without %s: %v", name, g.bearer(), err)
		}
		if err := outcome(eve.Forward(ctx, g.req, from("cluster"))); !errors.Is(err, kerr.ClusterAuthorizationFailed) {
			t.Errorf("%s forwarded by one who is no broker: %v", name, err)
		}
	}
	for key, missing := range untested {
		if missing {
			t.Errorf("%s is served, and has no row in the table", kmsg.NameForKey(key))
		}
	}
}

func TestStrangersReachNeitherRaftNorTheLog(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t, "ca")
	cluster := mutualTLS(ca.Issue("cluster", "127.0.0.1"))
	address := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: cluster}).Nodes[0].Address
	// Votes and requests to join travel only on a connection that Raft has been handed.
	reachRaft := func(client harness.Properties) error {
		conn, err := transport.PeerDialer(dialer(t, client).Dial)(t.Context(), address)
		if err == nil {
			conn.Close()
		}
		return err
	}
	harness.Check(t, reachRaft(cluster))
	eve := mutualTLS(ca.Issue("eve"))
	if err := reachRaft(eve); !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		t.Errorf("a principal without rights asked for Raft: %v", err)
	}
	stranger := connect(t, eve, address)
	if _, err := adminapi.Locate.Call(t.Context(), stranger, adminapi.None{}); !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		t.Errorf("a principal without rights sent an operator command: %v", err)
	}
	trustOnly, impostor := maps.Clone(eve), mutualTLS(testcert.NewCA(t, "ca").Issue("cluster"))
	maps.DeleteFunc(trustOnly, func(key, _ string) bool { return strings.HasPrefix(key, "ssl.key") })
	impostor["ssl.truststore.location"] = eve["ssl.truststore.location"]
	for name, client := range map[string]harness.Properties{"plaintext": {}, "no certificate": trustOnly, "another authority": impostor} {
		if _, err := dialer(t, client).Connect(t.Context(), address); err == nil || reachRaft(client) == nil {
			t.Errorf("a client with %s got in", name)
		}
	}
}

func TestOnlySuperUsersBeforeACLsAreLoaded(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t, "ca")
	cluster, eve := mutualTLS(ca.Issue("cluster", "127.0.0.1")), mutualTLS(ca.Issue("eve"))
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Properties: cluster.With(harness.Properties{"allow.everyone.if.no.acl.found": "true"})})
	alone := q.Nodes[0]
	harness.Check(t, alone.Start(t.Context()))
	requests := []kmsg.Request{
		&kmsg.DescribeClusterRequest{EndpointType: 2},
		&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker}}},
		&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeBrokerLogger, ResourceName: "3001"},
		}},
	}
	for _, req := range requests {
		harness.Check(t, outcome(connect(t, cluster, alone.Address).Request(t.Context(), req)))
		if resp, err := connect(t, eve, alone.Address).Request(t.Context(), req); err == nil {
			t.Errorf("a node without ACLs answered %+v", resp)
		}
	}
	harness.Check(t, q.Start(t.Context()))
	for _, req := range requests {
		harness.Check(t, outcome(connect(t, eve, alone.Address).Request(t.Context(), req)))
	}
}
