package quotas_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/quotas"
)

const mutations = "controller_mutation_rate"

// set reads an entity such as "user=a,client-id", where no name is the default.
// A value of -1 removes the quota.
func set(c *metadatatest.Cluster, entity, key string, value float64) (code int16, records int) {
	entry := kmsg.AlterClientQuotasRequestEntry{Ops: []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: value, Remove: value == -1}}}
	for part := range strings.FieldsFuncSeq(entity, func(r rune) bool { return r == ',' }) {
		kind, name, named := strings.Cut(part, "=")
		entry.Entity = append(entry.Entity, kmsg.AlterClientQuotasRequestEntryEntity{Type: kind})
		if named {
			entry.Entity[len(entry.Entity)-1].Name = &name
		}
	}
	req, resp := &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{entry}}, &kmsg.AlterClientQuotasResponse{}
	written := c.Do(func(d *metadata.Draft) { quotas.Alter(map[string]bool{"known": true}, req, resp)(d) })
	return resp.Entries[0].ErrorCode, len(written)
}

func TestAlterClientQuotas(t *testing.T) {
	const bytes, connections = "producer_byte_rate", "connection_creation_rate"
	c := metadatatest.New(t)
	type step struct {
		entity, key string
		value       float64
	}
	for _, s := range []step{
		{"user=a,client-id", bytes, 1}, {"client-id,user=a", bytes, 2}, {"user=a,client-id", bytes, -1},
		{"user", "request_percentage", 0.5}, {"ip=::1", connections, 1}, {"ip=known", connections, 1}, {"ip", connections, 1},
	} {
		for _, want := range []int{1, 0} {
			if code, records := set(c, s.entity, s.key, s.value); code != 0 || records != want {
				t.Errorf("%v: code %d and %d records, want %d", s, code, records, want)
			}
		}
	}
	for _, s := range []step{
		{"", bytes, 1}, {"user=", bytes, 1}, {"team=a", bytes, 1}, {"user=a,ip", connections, 1}, {"ip=unknown", connections, 1},
		{"user=" + metadatatest.TooLong(), bytes, 1}, {"user", connections, 1}, {"ip", bytes, 1}, {"user", "other", 1},
		{"user", bytes, 0}, {"user", bytes, 1.5}, {"user", mutations, math.NaN()}, {"user", mutations, math.Inf(1)}, {"ip", connections, 1 << 31},
	} {
		if code, records := set(c, s.entity, s.key, s.value); code != kerr.InvalidRequest.Code || records != 0 {
			t.Errorf("%.30s %s=%v: code %d and %d records", s.entity, s.key, s.value, code, records)
		}
	}
}

func TestTheBucket(t *testing.T) {
	c, buckets := metadatatest.New(t), quotas.NewMutations(10*time.Second)
	set(c, "user", mutations, 2)
	for i, step := range []struct {
		after      time.Duration
		user       string
		strict     bool
		partitions int
		want       error
		throttle   time.Duration
	}{
		{0, "a", true, 30, nil, 0},
		{time.Second, "a", true, 1, kerr.ThrottlingQuotaExceeded, 4 * time.Second},
		{0, "b", true, 1, nil, 0},
		{0, "a", false, 2, nil, 5 * time.Second},
		{5 * time.Second, "a", true, 1, nil, 0},
		{time.Hour, "a", false, 22, nil, time.Second},
	} {
		c.Time += step.after.Milliseconds()
		account := quotas.Account{Client: quotas.Client{User: step.user, ClientID: strconv.Itoa(i)}, Strict: step.strict}
		if err := buckets.Charge(c.State, &account, step.partitions); !errors.Is(err, step.want) || account.Throttle != step.throttle {
			t.Errorf("step %d: %v, and a throttle of %v", i, err, account.Throttle)
		}
	}
}

func TestTheMostSpecificQuotaApplies(t *testing.T) {
	c := metadatatest.New(t)
	for i, entity := range []string{
		"client-id", "client-id=c", "user", "user,client-id", "user,client-id=c", "user=u", "user=u,client-id", "user=u,client-id=c",
	} {
		set(c, entity, mutations, float64(i+1))
		account := quotas.Account{Client: quotas.Client{User: "u", ClientID: "c"}}
		if err := quotas.NewMutations(time.Second).Charge(c.State, &account, 2*(i+1)); err != nil || account.Throttle != time.Second {
			t.Errorf("%s does not apply: %v, and a throttle of %v", entity, err, account.Throttle)
		}
	}
}

func TestALargeRequestIsSliced(t *testing.T) {
	const users = 15_000
	c, req, resp := metadatatest.New(t), new(kmsg.AlterClientQuotasRequest), new(kmsg.AlterClientQuotasResponse)
	for i := range users + 1 {
		req.Entries = append(req.Entries, kmsg.AlterClientQuotasRequestEntry{
			Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: new(strconv.Itoa(i % users))}},
			Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: mutations, Value: 1}},
		})
	}
	turns := c.Turns(quotas.Alter(nil, req, resp))
	if len(resp.Entries) != users || c.End != users-1 || slices.Max(turns) > metadata.AtomicRecords {
		t.Errorf("%d entries were answered, and the turns wrote %v", len(resp.Entries), turns)
	}
	metadatatest.Expect(t, "the user who is first and last", resp.Entries[0].ErrorCode, kerr.InvalidRequest)
}
