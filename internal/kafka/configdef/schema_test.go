package configdef

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// pairs reads "a=1;b=2".
func pairs(text string) map[string]string {
	config := map[string]string{}
	for pair := range strings.SplitSeq(text, ";") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			config[key] = value
		}
	}
	return config
}

func mustNew(t testing.TB, static string, extensions ...Extension) *Schema {
	t.Helper()
	schema, err := New(pairs(static), extensions...)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

const (
	tiered = "remote.log.storage.system.enable=true"
	remote = "remote.storage.enable=true;"
)

// verdicts are also put to Kafka itself, under the build tag "kafka".
var verdicts = []struct {
	resource            Resource
	static, old, config string
	want                *kerr.Error
}{
	{Topic, "", "", "retention.ms= +1000\t;preallocate=TRUE;cleanup.policy=compact , delete,compact", nil},
	{Topic, "", "", "cleanup.policy=;min.cleanable.dirty.ratio=.5d;compression.gzip.level=-1", nil},
	{Topic, "", "", "leader.replication.throttled.replicas=0:1, 1:2,;follower.replication.throttled.replicas=*", nil},
	{Topic, "", "", "retention=1", kerr.InvalidConfig},
	{Topic, "", "", "retention.ms=1\u00a0", kerr.InvalidConfig},
	{Topic, "", "", "segment.bytes=1000", kerr.InvalidConfig},
	{Topic, "", "", "segment.bytes=2147483648", kerr.InvalidConfig},
	{Topic, "", "", "preallocate=1", kerr.InvalidConfig},
	{Topic, "", "", "cleanup.policy=compact,", kerr.InvalidConfig},
	{Topic, "", "", "min.cleanable.dirty.ratio=nan", kerr.InvalidConfig},
	{Topic, "", "", "compression.gzip.level=0", kerr.InvalidConfig},
	{Topic, "", "", "leader.replication.throttled.replicas=*,0:1", kerr.InvalidConfig},
	{Topic, "", "", "min.compaction.lag.ms=2;max.compaction.lag.ms=1", kerr.InvalidConfig},
	{Topic, "log.cleaner.max.compaction.lag.ms=5", "", "min.compaction.lag.ms=6", kerr.InvalidConfig},
	{Topic, "", "", remote, kerr.InvalidConfig},
	{Topic, tiered, "", remote, nil},
	{Topic, tiered, "", remote + "cleanup.policy=compact,delete", kerr.InvalidConfig},
	{Topic, tiered, "", remote + "local.retention.ms=-1", kerr.InvalidConfig},
	{Topic, tiered + ";log.retention.hours=-1", "", remote + "local.retention.ms=-1;remote.log.copy.disable=true", nil},
	{Topic, tiered + ";log.retention.hours=1", "", remote + "local.retention.ms=3600001", kerr.InvalidConfig},
	{Topic, tiered, "", remote + "retention.bytes=10;remote.copy.lag.bytes=11", kerr.InvalidConfig},
	{Topic, tiered, "", remote + "local.retention.ms=5;remote.log.copy.disable=true", kerr.InvalidConfig},
	{Topic, tiered, remote, "", kerr.InvalidConfig},
	{Topic, tiered, remote, "remote.log.delete.on.disable=true", nil},
	{Group, "", "", "consumer.session.timeout.ms=50000;share.auto.offset.reset=by_duration:P1DT2.5S", nil},
	{Group, "", "", "consumer.session.timeout.ms=10000", kerr.InvalidConfig},
	{Group, "group.consumer.min.session.timeout.ms=1000", "", "consumer.session.timeout.ms=10000", nil},
	{Group, "group.consumer.min.session.timeout.ms=1000", "", "consumer.session.timeout.ms=5000", kerr.InvalidConfig},
	{Group, "", "", "share.auto.offset.reset=by_duration:-PT1S", kerr.InvalidConfig},
	{Group, "", "", "streams.assignor.name=other", kerr.InvalidConfig},
	{Group, "", "", "streams.rack.aware.assignment.tags=a, a", kerr.InvalidConfig},
	{Group, "", "", "errors.deadletterqueue.topic.name=__x", kerr.InvalidConfig},
	{Group, "", "", "nope=1", kerr.InvalidConfig},
	{ClientMetrics, "", "", "metrics=a,b;interval.ms=100;match=client_id=a{2}.*", nil},
	{ClientMetrics, "", "", "nope=1", kerr.InvalidRequest},
	{ClientMetrics, "", "", "interval.ms=99", kerr.InvalidRequest},
	{ClientMetrics, "", "", "interval.ms=soon", kerr.InvalidConfig},
	{ClientMetrics, "", "", "match=client_id=a{", kerr.InvalidConfig},
	{ClientMetrics, "", "", "match=host=a", kerr.InvalidConfig},
	{Broker, "", "", "log.retention.ms=never;nope=1", nil},
}

func code(t *testing.T, err error) *kerr.Error {
	t.Helper()
	var code *kerr.Error
	if err != nil && !errors.As(err, &code) {
		t.Fatalf("%v has no code", err)
	}
	return code
}

func TestValidate(t *testing.T) {
	for _, c := range verdicts {
		err := mustNew(t, c.static).Validate(c.resource, "1", pairs(c.config), pairs(c.old))
		if !errors.Is(code(t, err), c.want) {
			t.Errorf("%q over %q: got %v, want %v", c.config, c.static, err, c.want)
		}
	}
}

func TestResourceNames(t *testing.T) {
	schema := mustNew(t, "")
	for resource, names := range map[Resource][]string{Topic: {""}, Group: {""}, ClientMetrics: {""}, Broker: {"x", "-1", " 1"}, 8: {"1"}} {
		for _, name := range names {
			if err := schema.Validate(resource, name, nil, nil); !errors.Is(err, kerr.InvalidRequest) {
				t.Errorf("resource %d named %q: got %v", resource, name, err)
			}
		}
	}
}

func TestLongValues(t *testing.T) {
	schema := mustNew(t, "")
	longest := strings.Repeat("x", MaxValueBytes)
	if err := schema.Validate(Broker, "", map[string]string{"k": longest}, nil); err != nil {
		t.Error(err)
	}
	if err := schema.Validate(Broker, "", map[string]string{"k": longest[1:] + "é"}, nil); !errors.Is(err, kerr.InvalidConfig) {
		t.Errorf("one byte too many: got %v", err)
	}
	if err := schema.Validate(Topic, "t", map[string]string{"segment.ms": longest}, nil); err == nil || len(err.Error()) > 1000 {
		t.Errorf("want a short refusal, got %.100v", err)
	}
}

func TestStaticProblemsComeTogether(t *testing.T) {
	_, err := New(pairs("log.retention.hours=week;log.roll.hours=0;min.insync.replicas=0;" +
		"group.share.min.session.timeout.ms=70000;group.streams.max.standby.replicas=x"))
	for _, key := range []string{"log.retention.hours",
		"log.roll.hours", "min.insync.replicas", "group.share.min.session.timeout.ms", "group.streams.max.standby.replicas"} {
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s is not named in: %v", key, err)
		}
	}
	if _, err := New(pairs("log.cleaner.min.compaction.lag.ms=2;log.cleaner.max.compaction.lag.ms=1")); err == nil {
		t.Error("conflicting compaction lags were accepted")
	}
}

func TestEffective(t *testing.T) {
	schema := mustNew(t, "log.retention.hours=2;log.roll.ms=7 ;log.roll.hours=1;min.insync.replicas=2")
	layers := Layers{
		Topic:          Map(pairs("compression.type=lz4")),
		Node:           Map(pairs("log.retention.minutes=3;compression.type=gzip")),
		ClusterDefault: Map(pairs("log.retention.ms=4;min.insync.replicas=3")),
	}
	all := schema.AppendEffective(nil, layers)
	if len(all) != 37 || !slices.IsSortedFunc(all, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }) {
		t.Errorf("want 37 sorted entries, got %v", all)
	}
	for _, want := range []Entry{
		{"compression.type", "lz4", false, String, SourceTopic},
		{"retention.ms", "180000", false, Long, SourceNode},
		{"min.insync.replicas", "3", false, Int, SourceClusterDefault},
		{"segment.ms", "7", false, Long, SourceStatic},
		{"cleanup.policy", "delete", false, List, SourceBuiltIn},
	} {
		if got := schema.Effective(want.Name, layers); got != want || !slices.Contains(all, want) {
			t.Errorf("got %v, want %v, in the list too", got, want)
		}
	}
	want := []Entry{
		{"log.retention.minutes", "3", false, Int, SourceNode},
		{"log.retention.ms", "4", false, Long, SourceClusterDefault},
		{"log.retention.hours", "2", false, Int, SourceStatic},
		{"log.retention.hours", "168", false, Int, SourceBuiltIn},
	}
	if got := schema.Synonyms("retention.ms", layers); !reflect.DeepEqual(got, want) {
		t.Errorf("got synonyms %v, want %v", got, want)
	}
}

func TestAppendAndSubtract(t *testing.T) {
	schema := mustNew(t, "log.cleanup.policy=compact")
	if got, err := schema.Append(Topic, "cleanup.policy", nil, "compact,delete,"); got != "delete,compact" {
		t.Errorf("append to the built-in default: got %q, %v", got, err)
	}
	if got, err := schema.Subtract(ClientMetrics, "metrics", Map(pairs("metrics=a,b,,a,c")), "a,c,d"); got != "b,a" {
		t.Errorf("subtract: got %q, %v", got, err)
	}
	for _, key := range []string{"retention.ms", "nope"} {
		if _, err := schema.Append(Topic, key, nil, "1"); !errors.Is(err, kerr.InvalidConfig) {
			t.Errorf("append to %s: got %v", key, err)
		}
	}
}

func TestSensitiveBrokerKeys(t *testing.T) {
	schema := mustNew(t, "")
	for name, want := range map[string]bool{
		"log.retention.ms": false, "listener.name.a.ssl.keystore.type": false,
		"ssl.key.password": true, "listener.name.a.ssl.key.password": true,
		"listener.name.a.plain.sasl.jaas.config": true, "plugin.token": true,
	} {
		if key, _ := schema.Lookup(Broker, name); key.Sensitive() != want {
			t.Errorf("%s: want sensitive=%v", name, want)
		}
	}
}

func TestExtension(t *testing.T) {
	keys := []Key{{Name: "idle.ms", Type: Long, Default: "5"}}
	schema := mustNew(t, "idle.ms=6", Extension{TopicKeys: keys, BrokerKeys: keys, ValidateTopic: func(config map[string]string) error {
		if config["idle.ms"] == "0" {
			return errors.New("too soon")
		}
		return nil
	}})
	for value, want := range map[string]*kerr.Error{"1": nil, "0": kerr.InvalidConfig, "x": kerr.InvalidConfig} {
		if err := schema.Validate(Topic, "t", pairs("idle.ms="+value), nil); !errors.Is(code(t, err), want) {
			t.Errorf("idle.ms=%s: got %v", value, err)
		}
	}
	if got := schema.Effective("idle.ms", Layers{}); got.Value != "6" || got.Source != SourceStatic {
		t.Errorf("got %v, want the static value", got)
	}
	unset, set := schema.AppendEffective(nil, Layers{}), schema.AppendEffective(nil, Layers{Topic: Map(pairs("idle.ms=1"))})
	if len(unset) != 37 || len(set) != 38 {
		t.Errorf("got %d and %d entries, want the key listed only where set", len(unset), len(set))
	}
}

func BenchmarkAppendEffective(b *testing.B) {
	schema := mustNew(b, "log.retention.hours=168")
	layers := Layers{Topic: Map(pairs("retention.ms=1")), ClusterDefault: Map(pairs("min.insync.replicas=2"))}
	var entries []Entry
	b.ReportAllocs()
	for b.Loop() {
		entries = schema.AppendEffective(entries[:0], layers)
	}
}
