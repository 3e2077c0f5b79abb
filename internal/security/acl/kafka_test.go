//go:build kafka

package acl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// question is a line for testdata/Oracle.java, with our own answer to it.
type question struct{ text, ours string }

func TestAgainstKafka(t *testing.T) {
	questions := validationQuestions()
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		questions = append(questions, checkQuestions(t, r)...)
		for range 20 {
			questions = append(questions, filterQuestion(r))
		}
	}
	var input, stderr bytes.Buffer
	for _, q := range questions {
		input.WriteString(q.text + "\n")
	}
	home := cmp.Or(os.Getenv("CONTROLLERD_KAFKA_HOME"), filepath.Join(os.Getenv("HOME"), ".cache/controllerd/kafka"))
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", filepath.Join(home, "4.4.0/libs/*"), "testdata/Oracle.java")
	java.Stdin, java.Stderr = &input, &stderr
	output, err := java.Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions (has scripts/fetch-kafka run?): %v\n%s", len(answers), len(questions), err, &stderr)
	}
	counts := map[string]int{}
	for i, q := range questions {
		counts[answers[i]]++
		if answers[i] != q.ours {
			t.Errorf("line %d, %q: Kafka says %s, we say %s", i, q.text, answers[i], q.ours)
		}
	}
	t.Log(counts)
}

func fields(b Binding) string {
	return fmt.Sprintf("%d|%s|%d|%s|%s|%d|%d", b.ResourceType, b.Name, b.PatternType, b.Principal, b.Host, b.Operation, b.Permission)
}

func validationQuestions() (questions []question) {
	ask := func(change func(*Binding)) {
		b := rule("allow User:a * read t")
		change(&b)
		for _, cidr := range []bool{false, true} {
			ours := "valid"
			if err := b.Validate(cidr); errors.Is(err, ErrCIDRUnsupported) {
				ours = "unsupported"
			} else if err != nil {
				ours = "invalid"
			}
			questions = append(questions, question{fmt.Sprintf("validate|%s|%v", fields(b), cidr), ours})
		}
	}
	for code := range int8(18) {
		ask(func(b *Binding) { b.ResourceType = kmsg.ACLResourceType(code) })
		ask(func(b *Binding) { b.PatternType = kmsg.ACLResourcePatternType(code) })
		ask(func(b *Binding) { b.Operation = kmsg.ACLOperation(code) })
		ask(func(b *Binding) { b.Permission = kmsg.ACLPermissionType(code) })
	}
	for _, text := range append([]string{
		"", ":", "a:", "/", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/08", "10.0.0/8", "256.0.0.0/8", "10.0.0.0/8/8",
		"10.0.0.0/-1", "10.0.0.0/8 ", "*/8", "::/129", "::1/064", "::ffff:10.0.0.0/104", "2001:DB8::1/128",
	}, randomHosts...) {
		ask(func(b *Binding) { b.Name = text })
		ask(func(b *Binding) { b.Principal = text })
		ask(func(b *Binding) { b.Host = text })
	}
	return questions
}

func checkQuestions(t *testing.T, r *rand.Rand) []question {
	allowUnguarded := r.IntN(2) == 0
	questions := []question{{fmt.Sprint("reset|", allowUnguarded), "ok"}}
	var acls Set
	for _, b := range randomBindings(r) {
		if _, repeated := acls.Find(b); !repeated {
			acls = acls.With([16]byte{byte(acls.Len())}, b)
			questions = append(questions, question{"add|" + fields(b), "ok"})
		}
	}
	for range 50 {
		who := Caller{
			Principal: pick(r, User("alice"), User("alice"), User("bob"), User("root"), Principal{"Group", "alice"}),
			Addr:      netip.MustParseAddr(pick(r, "10.1.2.3", "10.1.0.0", "10.2.0.1", "::ffff:10.1.2.3", "::1", "2001:db8::5")),
		}
		op := pick(r, describe, kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperation(3+r.IntN(13)))
		on := Resource{pick(r, topic, kmsg.ACLResourceTypeGroup), pick(r, randomNames...) + pick(r, "", "b")}
		questions = append(questions, question{
			fmt.Sprintf("check|%d|%s|%v|%v|%d", on.Type, on.Name, who.Principal, who.Addr, op),
			authorizer(t, allowUnguarded).Check(asKafkaSees(acls, on), who, op, on).String(),
		})
	}
	return questions
}

// asKafkaSees pins the one known difference: Kafka's search passes over the
// wildcard for a longer name that starts with "*", and so misses a deny too.
func asKafkaSees(acls Set, r Resource) *Set {
	if r.Name != Wildcard && strings.HasPrefix(r.Name, Wildcard) {
		for id, b := range acls.All() {
			if b.Name == Wildcard && b.PatternType == literal {
				acls = acls.Without(id)
			}
		}
	}
	return &acls
}

func filterQuestion(r *rand.Rand) question {
	const null, anyValue = "null", 1
	b, other := randomBinding(r), randomBinding(r)
	near := Binding{
		ResourceType: pick(r, anyValue, b.ResourceType, other.ResourceType),
		Name:         pick(r, null, b.Name, b.Name+"x", other.Name),
		PatternType:  kmsg.ACLResourcePatternType(1 + r.IntN(4)),
		Principal:    pick(r, null, b.Principal, other.Principal),
		Host:         pick(r, null, b.Host, other.Host),
		Operation:    pick(r, anyValue, b.Operation, other.Operation),
		Permission:   pick(r, anyValue, b.Permission, other.Permission),
	}
	orNil := func(text string) *string { return map[bool]*string{false: &text}[text == null] }
	f := Filter{
		near.ResourceType, orNil(near.Name), near.PatternType, orNil(near.Principal), orNil(near.Host), near.Operation, near.Permission,
	}
	return question{"match|" + fields(b) + "|" + fields(near), fmt.Sprint(f.Matches(b))}
}
