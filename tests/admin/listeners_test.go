package admin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// moving is a quorum on its way from CONTROLLER, in plaintext, to SECURE, with SASL_SSL.
type moving struct {
	*harness.Quorum
	secure stockkafka.Voters
	shared harness.Properties // what brokers need too
	login  harness.Properties
}

func startMoving(t *testing.T, properties harness.Properties) moving {
	stores := harness.Properties(testcert.NewCA(t, "ca").Issue("node", "127.0.0.1").Properties(testcert.PEM))
	login := scramLogin("cluster", password("cluster"), "")
	m := moving{secure: stockkafka.Voters{}, login: scramClient(stores, login), shared: stores.With(harness.Properties{
		"listener.security.protocol.map":     "CONTROLLER:PLAINTEXT,SECURE:SASL_SSL,PLAINTEXT:PLAINTEXT",
		"sasl.enabled.mechanisms":            "SCRAM-SHA-512",
		"sasl.mechanism.controller.protocol": "SCRAM-SHA-512",

		"listener.name.secure.scram-sha-512.sasl.jaas.config": login,
	})}
	m.Quorum = harness.StartQuorum(t, harness.QuorumConfig{Properties: properties})
	for _, n := range m.Nodes {
		address, err := harness.FreeAddress()
		harness.Check(t, err)
		m.secure[n.ID] = address
	}
	return m
}

// roll restarts each controller with the named listeners, and calls check after each.
func (m moving) roll(t *testing.T, names string, quorum harness.Properties, check func()) {
	t.Helper()
	for _, n := range m.Nodes {
		addresses := map[string]string{"CONTROLLER": n.Address, "SECURE": m.secure[n.ID]}
		var listeners []string
		for name := range strings.SplitSeq(names, ",") {
			listeners = append(listeners, name+"://"+addresses[name])
		}
		delete(n.Properties, "controller.quorum.voters")
		n.Properties = n.Properties.With(m.shared).With(quorum).With(harness.Properties{
			"controller.listener.names": names, "listeners": strings.Join(listeners, ","),
		})
		harness.Check(t, n.RestartWith(t.Context(), ""))
		check()
	}
}

// Without static voters, a node has only Raft's address for a peer, which is of that peer's first listener.
func TestPeersWhoseFirstListenersDiffer(t *testing.T) {
	t.Parallel()
	m := startMoving(t, nil)
	m.roll(t, "CONTROLLER,SECURE", m.Voters.Bootstrap(), func() {})

	found, err := adminapi.Locate.Call(t.Context(), connect(t, m.login, m.secure[m.Nodes[0].ID]), adminapi.None{})
	harness.Check(t, err)
	if got, want := strings.Join(found, ","), m.secure[3001]+","+m.secure[3002]+","+m.secure[3003]; got != want {
		t.Errorf("a command on the second listener is sent to %s, want %s", got, want)
	}

	quorum := client.NewQuorum(dialer(t, m.login), found)
	defer quorum.Close()
	m.roll(t, "SECURE", m.secure.Bootstrap(), func() {
		for _, n := range m.Nodes { // a node that takes over has reached another, and is then reached by all
			harness.Eventually(t, func(ctx context.Context) error {
				if harness.Leader(t, m.Quorum) == n {
					return nil
				}
				_, err := adminapi.Transfer.CallLeader(ctx, quorum, adminapi.Node{ID: n.ID})
				return errors.Join(err, fmt.Errorf("node %d does not lead", n.ID))
			})
			harness.Check(t, m.Start(t.Context()))
		}
	})
}

func TestConnectionsOutliveTheirSessions(t *testing.T) {
	t.Parallel()
	const lifetime = 2 * time.Second
	q := prepareSecured(t, 3)
	for _, n := range q.Nodes {
		n.Properties["connections.max.reauth.ms"] = fmt.Sprint(lifetime.Milliseconds())
	}
	harness.Check(t, q.Start(t.Context()))
	address, login := q.Nodes[0].Address, dialer(t, q.client("cluster"))
	renewing := connect(t, q.client("cluster"), address)
	var lapsing *client.Conn
	harness.Eventually(t, func(ctx context.Context) (err error) {
		lapsing, err = client.Dialer{Dial: func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := login.Dial(ctx, address)
			return struct{ net.Conn }{conn}, err // which hides that it can log in again
		}}.Connect(ctx, address)
		return err
	})
	defer lapsing.Close()

	time.Sleep(lifetime)
	describe := &kmsg.DescribeClusterRequest{EndpointType: 2}
	harness.Check(t, outcome(renewing.Request(t.Context(), describe)))
	if _, err := lapsing.Request(t.Context(), describe); err == nil {
		t.Error("a request is served after its session")
	}
	quorum := q.Client()
	defer quorum.Close()
	harness.Check(t, outcome(quorum.Request(t.Context(), setConfigs("", harness.Properties{"log.retention.ms": "1000"}))))
}

// setConfigs deletes a key whose value is empty.
func setConfigs(node string, configs harness.Properties) *kmsg.IncrementalAlterConfigsRequest {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: node}
	for key, value := range configs {
		entry := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value}
		if value == "" {
			entry.Op = kmsg.IncrementalAlterConfigOpDelete
		}
		resource.Configs = append(resource.Configs, entry)
	}
	return &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
}

// awaitCertificate waits until a node presents a certificate to new connections.
func awaitCertificate(t *testing.T, n *harness.Node, login harness.Properties, want *testcert.Cert) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) error {
		conn, err := dialer(t, login).Dial(ctx, n.Address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if !conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Equal(want.Chain[0]) {
			return fmt.Errorf("node %d presents another certificate", n.ID)
		}
		return nil
	})
}

const keyStoreKey = "listener.name.controller.ssl.keystore.location"

func keyStoreOf(cert *testcert.Cert) harness.Properties {
	return harness.Properties{keyStoreKey: cert.Properties(testcert.PKCS12)["ssl.keystore.location"]}
}

func TestStoresChangeByDynamicConfig(t *testing.T) {
	t.Parallel()
	ca, otherCA, ctx := testcert.NewCA(t, "ca"), testcert.NewCA(t, "other"), t.Context()
	first, second := ca.Issue("cluster", "127.0.0.1"), ca.Issue("cluster", "127.0.0.1")
	cluster := mutualTLS(first)
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: cluster, Dialer: dialer(t, cluster)})
	quorum := q.Client()
	defer quorum.Close()
	alter := func(n *harness.Node, configs harness.Properties) error {
		resp, err := setConfigs(fmt.Sprint(n.ID), configs).RequestWith(ctx, quorum)
		if err == nil && resp.Resources[0].ErrorCode != 0 {
			return fmt.Errorf("%w: %s", outcome(resp, nil), *resp.Resources[0].ErrorMessage)
		}
		return err
	}
	refused := func(err error, why string) {
		t.Helper()
		if !errors.Is(err, kerr.InvalidConfig) || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want a refusal with %q", err, why)
		}
	}

	for _, n := range q.Nodes {
		for why, configs := range map[string]harness.Properties{
			"no such file":      {keyStoreKey: "/nowhere"},
			"password":          {"listener.name.controller.ssl.keystore.password": "wrong"},
			"refuse each other": keyStoreOf(otherCA.Issue("cluster", "127.0.0.1")),
			"not 127.0.0.1":     keyStoreOf(ca.Issue("cluster", "127.0.0.2")),
			"no TLS listener":   {"listener.name.other.ssl.keystore.type": "PEM"},
			"at run time":       {"ssl.keystore.type": "PEM"},
		} {
			refused(alter(n, configs), why)
		}
		harness.Check(t, alter(n, keyStoreOf(second)))
		awaitCertificate(t, n, cluster, second)
	}

	n := q.Nodes[0]
	stranger := mutualTLS(otherCA.Issue("cluster")).With(harness.Properties{"ssl.truststore.location": cluster["ssl.truststore.location"]})
	if _, err := dialer(t, stranger).Connect(ctx, n.Address); err == nil {
		t.Fatal("another authority is trusted from the start")
	}
	both := filepath.Join(t.TempDir(), "both.pem")
	harness.Check(t, os.WriteFile(both, append(ca.TrustStore(testcert.PEM), otherCA.TrustStore(testcert.PEM)...), 0o600))
	trust := harness.Properties{
		"listener.name.controller.ssl.truststore.location": both, "listener.name.controller.ssl.truststore.type": "PEM",
	}
	harness.Check(t, alter(n, trust))
	connect(t, stranger, n.Address)
	harness.Check(t, n.RestartWith(ctx, ""))
	awaitCertificate(t, n, cluster, second)

	replace := &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: fmt.Sprint(n.ID),
		Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: keyStoreKey, Value: new("/nowhere")}},
	}}}
	refused(outcome(quorum.Request(ctx, replace)), "")
	replace.Resources[0].Configs = nil
	harness.Check(t, outcome(quorum.Request(ctx, replace)))
	awaitCertificate(t, n, cluster, first)

	down := q.Nodes[1]
	down.Kill()
	refused(alter(down, keyStoreOf(first)), "could not be asked")
	harness.Check(t, alter(down, harness.Properties{keyStoreKey: ""}))
	harness.Check(t, down.RestartWith(ctx, ""))
	awaitCertificate(t, down, cluster, first)
}

func TestNodeWithABrokersIDGetsNoVote(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{})
	joiner, err := q.AddNode()
	harness.Check(t, err)
	joiner.Properties = joiner.Properties.With(harness.Properties{
		"node.id": "1", "controller.quorum.bootstrap.servers": q.Nodes[0].Address, "controller.quorum.auto.join.enable": "true",
	})
	harness.Check(t, joiner.Start(t.Context()))
	const why = "A broker has the id 1"
	awaitLog(t, joiner, why)

	conn := connect(t, nil, q.Nodes[0].Address)
	harness.Eventually(t, func(ctx context.Context) error { // the joiner's own requests may be in the way
		if _, err := adminapi.Add.Call(ctx, conn, adminapi.Node{ID: 1}); !strings.Contains(fmt.Sprint(err), why) {
			return errors.Join(errors.New("the command is not refused for the id"), err)
		}
		return nil
	})
}

// Kafka 4.0 dropped these versions (KIP-896), so they cannot be compared with the latest KRaft.
func TestVersionsThatOnlyOldBrokersForward(t *testing.T) {
	t.Parallel()
	q, ctx := prepareSecured(t, 1), t.Context()
	harness.Check(t, q.Start(ctx))
	harness.StartSimBrokers(t, q.Quorum, 1, simbroker.Config{})
	conn := connect(t, q.client("cluster"), q.Nodes[0].Address)
	forward := func(req kmsg.Request, version int16) kmsg.Response {
		t.Helper()
		resp, err := conn.ForwardAt(ctx, req, version, from("cluster"))
		if err := outcome(resp, err); err != nil {
			t.Fatalf("%T v%d: %v", req, version, err)
		}
		return resp
	}
	for version := range int16(2) {
		forward(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "t", NumPartitions: 1, ReplicationFactor: 1}}}, version)
		forward(&kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}}, 0)
	}

	// Version 0 has no pattern type, and means a literal name.
	forward(&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "t", Principal: "User:a", Host: "*",
		Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}}, 0)
	deleted := forward(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{
		ResourceType: kmsg.ACLResourceTypeAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}}}, 0).(*kmsg.DeleteACLsResponse)
	if len(deleted.Results[0].MatchingACLs) != 1 {
		t.Errorf("deleted %+v, want the one ACL", deleted.Results)
	}

	token := forward(&kmsg.CreateDelegationTokenRequest{}, 0).(*kmsg.CreateDelegationTokenResponse)
	forward(&kmsg.RenewDelegationTokenRequest{HMAC: token.HMAC, RenewTimeMillis: 600_000}, 0)
	forward(&kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC, ExpiryPeriodMillis: -1}, 0)
}
