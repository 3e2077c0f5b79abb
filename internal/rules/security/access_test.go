package security_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/security"
)

func TestACLs(t *testing.T) {
	c := metadatatest.New(t, features.Defaults(kraft.LevelCIDRHosts-1)...)
	allow := func(kind kmsg.ACLResourceType, name, principal, host string) kmsg.CreateACLsRequestCreation {
		return kmsg.CreateACLsRequestCreation{
			ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: principal, Host: host, Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
	}
	const topic = kmsg.ACLResourceTypeTopic
	create := &kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{
		allow(topic, "a", "User:x", "*"), allow(topic, "a", "User:x", "*"), allow(topic, "a", "User:y", "*"), allow(topic, "b", "User:x", "*"),
		allow(topic, "a", "x", "*"), allow(kmsg.ACLResourceTypeCluster, "other", "User:x", "*"),
		allow(topic, metadatatest.TooLong(), "User:x", "*"), allow(topic, "a", "User:x", "10.0.0.0/8"),
	}}
	random := rand.NewChaCha8([32]byte{})
	for _, records := range []int{3, 0} {
		var resp kmsg.CreateACLsResponse
		decide := security.CreateACLs(create, &resp)
		if written := c.Do(func(d *metadata.Draft) { decide(d, random) }); len(written) != records {
			t.Errorf("wrote %v, want %d records", written, records)
		}
		for i, want := range []error{nil, nil, nil, nil, kerr.InvalidRequest, kerr.InvalidRequest, kerr.InvalidRequest, kerr.UnsupportedVersion} {
			metadatatest.Expect(t, fmt.Sprint("creation ", i), resp.Results[i].ErrorCode, want)
		}
	}

	var described kmsg.DescribeACLsResponse
	all := &kmsg.DescribeACLsRequest{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}
	security.DescribeACLs(c.ACLs, all, &described)
	if r := described.Resources; len(r) != 2 || len(r[0].ACLs) != 2 || r[1].ResourceName != "b" {
		t.Errorf("described %+v", r)
	}

	ofX := kmsg.DeleteACLsRequestFilter{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1, Principal: new("User:x")}
	var deleted kmsg.DeleteACLsResponse
	c.Do(func(d *metadata.Draft) {
		security.DeleteACLs(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{ofX, ofX, {}}}, &deleted)(d)
	})
	r := deleted.Results
	if c.ACLs.Len() != 1 || len(r[0].MatchingACLs) != 2 || len(r[1].MatchingACLs) != 2 || r[2].ErrorCode != kerr.InvalidRequest.Code {
		t.Errorf("%d ACLs are left after %+v", c.ACLs.Len(), r)
	}
}

func TestScramCredentials(t *testing.T) {
	type (
		upsertions = []kmsg.AlterUserSCRAMCredentialsRequestUpsertion
		deletions  = []kmsg.AlterUserSCRAMCredentialsRequestDeletion
	)
	upsert := func(name string, mechanism int8, iterations int32) upsertions {
		return upsertions{{Name: name, Mechanism: mechanism, Iterations: iterations, Salt: []byte("salt"), SaltedPassword: []byte("salted")}}
	}
	c := metadatatest.New(t)
	for i, step := range []struct {
		upsertions upsertions
		deletions  deletions
		want       error
		stored     bool
	}{
		{upsert("a", 1, 4095), nil, kerr.UnacceptableCredential, false},
		{upsert("a", 1, 16385), nil, kerr.UnacceptableCredential, false},
		{upsert("", 1, 4096), nil, kerr.UnacceptableCredential, false},
		{upsert("a", 3, 4096), nil, kerr.UnsupportedSaslMechanism, false},
		{upsert(metadatatest.TooLong(), 1, 4096), nil, kerr.InvalidRequest, false},
		{upsert("a", 1, 4096), nil, nil, true},
		{nil, deletions{{Name: "a", Mechanism: 2}}, kerr.ResourceNotFound, true},
		{upsert("a", 2, 4096), deletions{{Name: "a", Mechanism: 1}}, kerr.DuplicateResource, true},
		{nil, deletions{{Name: "a", Mechanism: 1}}, nil, false},
	} {
		var resp kmsg.AlterUserSCRAMCredentialsResponse
		c.Do(func(d *metadata.Draft) {
			security.AlterScram(&kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: step.upsertions, Deletions: step.deletions}, &resp)(d)
		})
		metadatatest.Expect(t, fmt.Sprint("step ", i), resp.Results[0].ErrorCode, step.want)
		if stored := c.ScramCredential("a", 1) != nil; stored != step.stored || len(resp.Results) != 1 {
			t.Errorf("step %d: stored is %v, with %d results", i, stored, len(resp.Results))
		}
	}
}

func TestTokens(t *testing.T) {
	const owner, renewer, other, hour = request.Trusted("User:o"), request.Trusted("User:r"), request.Trusted("User:s"), 3_600_000
	c, random := metadatatest.New(t), rand.NewChaCha8([32]byte{})
	settings := security.TokenSettings{SecretKey: "key", MaxLifetime: 3 * time.Hour, ExpiryTime: 2 * time.Hour, ExpiryCheckInterval: time.Hour}
	tokens, start := security.NewTokens(settings, random), c.Now
	create := func(tokens *security.Tokens, kind, name string, want error) (resp kmsg.CreateDelegationTokenResponse) {
		renewers := []kmsg.CreateDelegationTokenRequestRenewer{{PrincipalType: kind, PrincipalName: name}}
		req := &kmsg.CreateDelegationTokenRequest{Renewers: renewers}
		c.Do(func(d *metadata.Draft) {
			metadatatest.Expect(t, "create", request.Code(tokens.Create(d, owner, req, &resp)), want)
		})
		return resp
	}
	create(security.NewTokens(security.TokenSettings{}, random), "User", "r", kerr.DelegationTokenAuthDisabled)
	create(tokens, "Group", "r", kerr.InvalidPrincipalType)
	create(tokens, "User", metadatatest.TooLong(), kerr.InvalidRequest)
	token := create(tokens, "User", "r", nil)
	if token.ExpiryTimestamp != start+2*hour || token.MaxTimestamp != start+3*hour {
		t.Errorf("the new token is %+v", token)
	}

	for i, step := range []struct {
		at, period int64
		caller     request.Caller
		expire     bool
		want       error
		expiry     int64
	}{
		{0, 1, other, false, kerr.DelegationTokenOwnerMismatch, 2 * hour},
		{0, -1, other, true, kerr.DelegationTokenOwnerMismatch, 2 * hour},
		{0, hour, renewer, false, nil, hour},
		{0, math.MaxInt64, owner, false, nil, 2 * hour},
		{2 * hour, -1, owner, false, nil, 3 * hour},
		{2 * hour, math.MaxInt64, owner, true, nil, 3 * hour},
		{2 * hour, 0, owner, true, nil, 2 * hour},
		{2*hour + 1, 1, owner, false, kerr.DelegationTokenExpired, 2 * hour},
		{2*hour + 1, 1, owner, true, kerr.DelegationTokenExpired, 2 * hour},
	} {
		var err error
		c.Now = start + step.at
		c.Do(func(d *metadata.Draft) {
			if step.expire {
				_, err = tokens.Expire(d, step.caller, &kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC, ExpiryPeriodMillis: step.period})
			} else {
				_, err = tokens.Renew(d, step.caller, &kmsg.RenewDelegationTokenRequest{HMAC: token.HMAC, RenewTimeMillis: step.period})
			}
			tokens.RemoveExpired(d)
		})
		if expiry := c.DelegationToken(token.TokenID).ExpirationTimestamp - start; !errors.Is(err, step.want) || expiry != step.expiry {
			t.Errorf("step %d: %v, and expiry at %d", i, err, expiry)
		}
	}

	fresh := create(tokens, "User", "r", nil)
	c.Now += hour
	c.Do(func(d *metadata.Draft) { tokens.RemoveExpired(d) })
	if tokens.ID(c.State, token.HMAC) != "" || c.DelegationToken(token.TokenID) != nil || tokens.ID(c.State, fresh.HMAC) != fresh.TokenID {
		t.Error("the sweep did not remove exactly the expired token")
	}
}
