package acl

import (
	"errors"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	topic    = kmsg.ACLResourceTypeTopic
	read     = kmsg.ACLOperationRead
	describe = kmsg.ACLOperationDescribe
)

var alice = Caller{User("alice"), netip.MustParseAddr("10.1.2.3")}

// rule reads "permission principal host operation name" for a topic. A name
// that ends in "..." is a prefix.
func rule(text string) Binding {
	f := strings.Fields(text)
	b := Binding{ResourceType: topic, PatternType: literal, Principal: f[1], Host: f[2], Name: f[4]}
	if err := errors.Join(b.Permission.UnmarshalText([]byte(f[0])), b.Operation.UnmarshalText([]byte(f[3]))); err != nil {
		panic(err)
	}
	if name, ok := strings.CutSuffix(b.Name, "..."); ok {
		b.Name, b.PatternType = name, prefixed
	}
	return b
}

func setOf(bindings ...Binding) *Set {
	var s Set
	for _, b := range bindings {
		s = s.With(uuid.New(), b)
	}
	return &s
}

func authorizer(t testing.TB, allowUnguarded bool) Authorizer {
	a, err := NewAuthorizer(map[string]string{
		"authorizer.class.name":          StandardAuthorizer,
		"super.users":                    "User:root; User:CN=a,O=b;",
		"allow.everyone.if.no.acl.found": strconv.FormatBool(allowUnguarded),
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAliceDescribesOrders(t *testing.T) {
	for _, c := range []struct {
		rules          []string
		allowUnguarded bool
		orders, all    Decision
	}{
		{nil, false, Denied, Denied},
		{nil, true, Allowed, Allowed},
		{[]string{"allow User:bob * read orders"}, true, Denied, Denied},
		{[]string{"allow User:bob * read other"}, true, Allowed, Denied},
		{[]string{"allow User:alice * read or..."}, false, Allowed, Denied},
		{[]string{"allow User:alice * read or...", "allow User:bob * read orders"}, true, Allowed, Allowed},
		{[]string{"allow User:alice * read orders", "allow User:bob * read orders..."}, true, Allowed, Denied},
		{[]string{"allow User:alice * create orders"}, false, Denied, Denied},
		{[]string{"allow User:alice * all *..."}, false, Denied, Denied},
		{[]string{"allow User:* * all *"}, false, Allowed, Allowed},
		{[]string{"allow User:* * all *", "deny User:alice * read orders"}, false, Allowed, Allowed},
		{[]string{"allow User:* * all *", "deny User:alice * describe x..."}, false, Allowed, Denied},
		{[]string{"allow User:alice * all orders", "deny User:* 10.0.0.0/8 all o..."}, false, Denied, Denied},
		{[]string{"allow User:alice 10.1.2.3 all *", "deny User:* 10.2.0.0/16 all *"}, false, Allowed, Allowed},
		{[]string{"allow User:alice 10.1.2.4 all *"}, false, Denied, Denied},
	} {
		var bindings []Binding
		for _, text := range c.rules {
			bindings = append(bindings, rule(text))
		}
		a, acls := authorizer(t, c.allowUnguarded), setOf(bindings...)
		orders, all := a.Check(acls, alice, describe, Topic("orders")), a.CheckAll(acls, alice, describe, topic)
		if orders != c.orders || all != c.all {
			t.Errorf("%+v: got %v for orders and %v for all", c, orders, all)
		}
	}
}

func TestWhoNeedsNoACLs(t *testing.T) {
	a, root := authorizer(t, true), Caller{Principal: User("CN=a,O=b")}
	got := []Decision{
		a.Check(nil, alice, read, Cluster()), a.CheckAll(nil, alice, read, topic),
		a.Check(nil, root, read, Cluster()), a.Check(setOf(rule("deny User:* * all *")), root, read, Topic("t")),
		Authorizer{}.Check(nil, alice, read, Group("g")),
	}
	if want := []Decision{NotLoaded, NotLoaded, Allowed, Allowed, Allowed}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if none, err := NewAuthorizer(nil); err != nil || none.Enabled() || !a.Enabled() {
		t.Errorf("got %+v, %v", none, err)
	}
	for _, bad := range []map[string]string{
		{"authorizer.class.name": "com.example.Other"},
		{"authorizer.class.name": StandardAuthorizer, "super.users": "root"},
	} {
		if _, err := NewAuthorizer(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestValidate(t *testing.T) {
	ranged := rule("allow User:a 10.0.0.0/8 read t")
	if ranged.Validate(true) != nil || !errors.Is(ranged.Validate(false), ErrCIDRUnsupported) {
		t.Error("a range must be valid exactly where the cluster allows it")
	}
	for _, bad := range []string{
		"any User:a * read t", "allow a * read t", "allow User:a 10.0.0.0/33 read t", "allow User:a * any t", "allow User:a * read ...",
	} {
		if err := rule(bad).Validate(true); err == nil || errors.Is(err, ErrCIDRUnsupported) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestFilter(t *testing.T) {
	acls := setOf(rule("allow User:a * read *"), rule("allow User:a * read orders"),
		rule("deny User:* * read or..."), rule("allow User:a * read x"))
	for pattern, want := range map[kmsg.ACLResourcePatternType][]string{
		kmsg.ACLResourcePatternTypeMatch: {"*", "orders", "or"},
		kmsg.ACLResourcePatternTypeAny:   {"orders"},
		prefixed:                         nil,
	} {
		f := Filter{ResourceType: topic, Name: new("orders"), PatternType: pattern, Operation: read, Permission: kmsg.ACLPermissionTypeAny}
		var got []string
		for _, b := range acls.Matching(f) {
			got = append(got, b.Name)
		}
		if err := f.Validate(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v, want %v", pattern, got, err, want)
		}
	}
	if (Filter{}).Validate() == nil {
		t.Error("a filter of unknown values was accepted")
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

var (
	randomNames = []string{"*", "a", "b", "aa", "ab", "ba", "aab", "aba", "abb", "*a"}
	randomHosts = []string{
		"*", "*", "*", "10.1.2.3", "10.1.0.0/16", "010.1.2.9/24", "0.0.0.0/0", "::/0", "::1", "0:0:0:0:0:0:0:1", "2001:db8::/32",
	}
)

func randomBinding(r *rand.Rand) Binding {
	return Binding{
		ResourceType: pick(r, topic, topic, kmsg.ACLResourceTypeGroup),
		Name:         pick(r, randomNames...),
		PatternType:  pick(r, literal, prefixed),
		Principal:    pick(r, "User:alice", "User:bob", "User:*", "Group:*"),
		Host:         pick(r, randomHosts...),
		Operation:    pick(r, kmsg.ACLOperationAll, describe, kmsg.ACLOperation(2+r.IntN(14))),
		Permission:   pick(r, allow, allow, deny),
	}
}

func randomBindings(r *rand.Rand) []Binding {
	bindings := make([]Binding, r.IntN(16))
	for i := range bindings {
		bindings[i] = randomBinding(r)
	}
	return bindings
}

// scan decides as Check should, without the index.
func scan(bindings []Binding, allowUnguarded bool, name string) bool {
	var guarded, allowed bool
	for _, b := range bindings {
		if b.ResourceType != topic || !(Filter{Name: &name, PatternType: kmsg.ACLResourcePatternTypeMatch}).matchesName(b) {
			continue
		}
		guarded = true
		if (b.Principal == "User:alice" || b.Principal == "User:*") && b.applies(describe, alice.Addr) {
			if b.Permission == deny {
				return false
			}
			allowed = true
		}
	}
	return allowed || allowUnguarded && !guarded
}

func TestChecksAgreeWithAScan(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		bindings, allowUnguarded := randomBindings(r), seed%2 == 0
		a, acls, all := authorizer(t, allowUnguarded), setOf(bindings...), true
		for _, stem := range append([]string{""}, randomNames...) {
			for _, name := range []string{stem, stem + "z"} {
				want := scan(bindings, allowUnguarded, name)
				if got := a.Check(acls, alice, describe, Topic(name)); (got == Allowed) != want {
					t.Fatalf("seed %d: %q is %v", seed, name, got)
				}
				all = all && want
			}
		}
		if got := a.CheckAll(acls, alice, describe, topic); (got == Allowed) != all {
			t.Fatalf("seed %d: all topics are %v", seed, got)
		}
	}
}

func TestTheIndexAgreesWithAScan(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		acls, near := setOf(randomBindings(r)...), randomBinding(r)
		f := Filter{
			ResourceType: pick(r, near.ResourceType, kmsg.ACLResourceTypeAny), Name: &near.Name,
			PatternType: pick(r, literal, prefixed, kmsg.ACLResourcePatternTypeAny), Principal: pick(r, &near.Principal, nil),
			Operation: kmsg.ACLOperationAny, Permission: kmsg.ACLPermissionTypeAny,
		}
		var got, want []uuid.UUID
		for id := range acls.Candidates(f) {
			got = append(got, id)
		}
		for id, b := range acls.All() {
			if f.Matches(b) {
				want = append(want, id)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("a filter like %+v looks at %v, and matches %v", near, got, want)
		}
	}
}

func TestChangesLeaveTheirSourceAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var set Set
	model := map[uuid.UUID]Binding{}
	var readers sync.WaitGroup
	defer readers.Wait()
	for step := range 5000 {
		if step%250 == 0 {
			then, want := set, maps.Clone(model)
			readers.Go(func() { checkSet(t, then.With(uuid.UUID{15: 1}, Binding{}).Without(uuid.UUID{15: 1}), want) })
			defer checkSet(t, then, want)
		}
		if id := (uuid.UUID{byte(r.IntN(256)), byte(r.IntN(4))}); r.IntN(3) == 0 {
			set = set.Without(id)
			delete(model, id)
		} else {
			model[id] = randomBinding(r)
			set = set.With(id, model[id])
		}
	}
}

func checkSet(t *testing.T, set Set, want map[uuid.UUID]Binding) {
	if set.Len() != len(want) || !maps.Equal(maps.Collect(set.All()), want) {
		t.Errorf("a set of %d bindings changed, and has %d", len(want), set.Len())
	}
	for id, b := range want {
		got, _ := set.Get(id)
		if found, ok := set.Find(b); got != b || !ok || want[found] != b {
			t.Errorf("%v is not found both ways", b)
		}
	}
	if _, ok := set.Find(rule("allow User:nobody * read a")); ok {
		t.Error("found a binding that was never added")
	}
}

func BenchmarkCheck(b *testing.B) {
	var acls Set
	for i := range 100_000 {
		acls = acls.With(uuid.New(), rule("allow User:alice * read team-"+strconv.Itoa(i)+"."+[]string{"log", "..."}[i%2]))
	}
	a := authorizer(b, false)
	for b.Loop() {
		if a.Check(&acls, alice, read, Topic("team-54321.orders")) != Allowed {
			b.Fatal("denied")
		}
	}
}
