package admin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestLoginsSurviveAFailoverAndStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	q, ctx := prepareSecured(t, 3, "alice"), t.Context()
	harness.Check(t, q.Start(ctx))
	client := q.Client()
	defer client.Close()
	token, err := (&kmsg.CreateDelegationTokenRequest{}).RequestWith(ctx, connect(t, q.client("alice"), harness.Leader(t, q.Quorum).Address))
	harness.Check(t, outcome(token, err))
	harness.Check(t, outcome(client.Request(ctx,
		&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker,
			Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "ssl.key.password", Value: new(password("key"))}},
		}}})))
	harness.Check(t, outcome(client.Request(ctx, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		Configs:      []kmsg.AlterConfigsRequestResourceConfig{{Name: "log.retention.ms", Value: new("987654321")}},
	}}})))
	harness.AwaitLog(t, harness.Leader(t, q.Quorum), "log.retention.ms")
	harness.Leader(t, q.Quorum).Kill()

	address, hmac := harness.Leader(t, q.Quorum).Address, base64.StdEncoding.EncodeToString(token.HMAC)
	renew := &kmsg.RenewDelegationTokenRequest{HMAC: token.HMAC}
	expire := &kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC, ExpiryPeriodMillis: -1}
	byToken := connect(t, scramClient(q.stores, scramLogin(token.TokenID, hmac, "tokenauth=true")), address)
	for _, req := range []kmsg.Request{renew, expire} {
		if err := outcome(byToken.Request(ctx, req)); !errors.Is(err, kerr.DelegationTokenRequestNotAllowed) {
			t.Errorf("%T after a login by token: %v", req, err)
		}
		for _, err := range []error{outcome(client.Request(ctx, req)), outcome(client.Forward(ctx, req, from("eve")))} {
			if !errors.Is(err, kerr.DelegationTokenOwnerMismatch) {
				t.Errorf("%T of another's token: %v", req, err)
			}
		}
		harness.Check(t, outcome(client.Forward(ctx, req, from("alice"))))
	}

	var log string
	for _, n := range q.Nodes {
		log += n.Log()
	}
	for text, want := range map[string]bool{
		"secret-of-": false, hmac: false, "ssl.key.password": true, token.TokenID: true, "client=192.0.2.7": true,
		"987654321": false,
	} {
		if strings.Contains(log, text) != want {
			t.Errorf("%q is in the logs: %v", text, !want)
		}
	}
}

func TestMutationQuotaAndRegistrations(t *testing.T) {
	t.Parallel()
	q, ctx := harness.StartQuorum(t, harness.QuorumConfig{}), t.Context()
	harness.StartSimBrokers(t, q, 1, simbroker.Config{})
	client := q.Client()
	defer client.Close()

	harness.Eventually(t, func(ctx context.Context) error {
		resp, err := (&kmsg.DescribeClusterRequest{EndpointType: 2}).RequestWith(ctx, client)
		if err == nil && len(resp.Brokers) != len(q.Nodes) {
			return fmt.Errorf("the registered controllers are %+v", resp.Brokers)
		}
		return err
	})
	grant := &kmsg.CreateACLsRequest{Creations: make([]kmsg.CreateACLsRequestCreation, 1)}
	if err := outcome(client.Request(ctx, grant)); !errors.Is(err, kerr.SecurityDisabled) {
		t.Errorf("an ACL without an authorizer: %v", err)
	}

	// The bucket holds 0.011 partitions, so one partition is a debt of 989 s.
	harness.Check(t, outcome(client.Request(ctx, &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: new("alice")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "controller_mutation_rate", Value: 0.001}},
	}}})))
	for i, step := range []struct {
		user      string
		version   int16
		want      error
		throttled bool
	}{{"alice", 7, nil, false}, {"alice", 7, kerr.ThrottlingQuotaExceeded, true}, {"alice", 5, nil, true}, {"bob", 7, nil, false}} {
		req := &kmsg.CreateTopicsRequest{
			Topics: []kmsg.CreateTopicsRequestTopic{{Topic: strconv.Itoa(i), NumPartitions: 1, ReplicationFactor: 1}},
		}
		resp, err := connect(t, nil, harness.Leader(t, q).Address).ForwardAt(ctx, req, step.version, from(step.user))
		harness.Check(t, err)
		created, _ := resp.(*kmsg.CreateTopicsResponse)
		if !errors.Is(outcome(resp, nil), step.want) || created.ThrottleMillis > 500_000 != step.throttled {
			t.Errorf("%+v: %v, and a throttle of %d ms", step, outcome(resp, nil), created.ThrottleMillis)
		}
	}
}
