package dynconfig_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
)

// register adds a broker of the release whose newest level is given.
func (f fixture) register(id int32, newest kraft.Level) {
	supported := []kraft.Feature{{Name: kraft.MetadataVersion, MinVersion: 1, MaxVersion: int16(newest)}}
	f.Publish(&kraft.RegisterBroker{BrokerID: id, Features: supported, Fenced: true})
}

func (f fixture) store(kind kmsg.ConfigResourceType, name, key, value string) {
	f.Publish(&kraft.Config{ResourceType: int8(kind), ResourceName: name, Name: key, Value: &value})
}

func TestConfigsAreJudgedByTheClustersReleases(t *testing.T) {
	f := newFixture(t, kraft.Level39IV0)
	expect := func(want error, edits ...string) {
		t.Helper()
		code, _ := f.alter(true, resource(topic, "a", edits...))
		metadatatest.Expect(t, fmt.Sprint(edits), code, want)
	}
	f.register(20, kraft.Level39IV0)
	expect(nil, "message.format.version=2.8", "message.downconversion.enable=false", "segment.bytes=100000")
	expect(kerr.InvalidConfig, "message.format.version=new")
	expect(kerr.InvalidConfig, "remote.copy.lag.ms=5")
	if got := f.describe(topic, "a", "message.format.version"); got != "2.8/1/2" {
		t.Errorf("the format version is described as %s", got)
	}

	f.register(21, kraft.MaxLevel)
	expect(nil, "retention.ms=5")
	expect(nil, "remote.copy.lag.ms=5")
	expect(kerr.InvalidConfig, "retention.ms=soon")
	expect(kerr.InvalidConfig, "message.format.version=2.7")
	expect(kerr.InvalidConfig, "segment.bytes=100001")
	expect(nil, "message.format.version", "segment.bytes=2000000")
	expect(kerr.InvalidConfig, "segment.bytes=100000")
}

func TestStoredKeysBlockNoOtherChange(t *testing.T) {
	f := newFixture(t, kraft.MaxLevel)
	for _, c := range []struct {
		kind                   kmsg.ConfigResourceType
		name, key, value, edit string
	}{
		{topic, "a", "old.retention.ms", "1", "retention.ms=5"},
		{topic, "b", "min.insync.replicas", "0", "retention.ms=5"},
		{group, "g", "consumer.session.timeout.ms", "1", "share.auto.offset.reset=earliest"},
		{metrics, "m", "interval.ms", "1", "metrics=a"},
		{broker, "", "extra", "x", "log.roll.ms=9"},
		{broker, "", "fixed", "1", "log.roll.ms=10"},
		{broker, "7", "num.io.threads", "1", "log.roll.ms=9"},
	} {
		f.store(c.kind, c.name, c.key, c.value)
		for _, step := range []struct {
			edit string
			want error
		}{{c.edit, nil}, {c.key + "=" + c.value, nil}, {c.key + "=0" + c.value, outOfRange(c.kind)}, {c.key, nil}} {
			code, _ := f.alter(true, resource(c.kind, c.name, step.edit))
			metadatatest.Expect(t, step.edit+" beside "+c.key, code, step.want)
		}
	}
}

// outOfRange returns the code of such a value.
func outOfRange(kind kmsg.ConfigResourceType) error {
	if kind == metrics {
		return kerr.InvalidRequest
	}
	return kerr.InvalidConfig
}

func TestObstacles(t *testing.T) {
	f := newFixture(t, kraft.Level39IV0)
	f.store(topic, "a", "message.format.version", "2.8")
	f.store(topic, "a", "retention.ms", "5")
	f.store(topic, "b", "segment.bytes", "100000")
	f.store(broker, "", "log.segment.bytes", "100000")
	f.store(broker, "7", "num.io.threads", "1")
	f.store(broker, "7", "log.roll.ms", "1")
	var got []string
	for _, o := range dynconfig.Obstacles(f.State, f.rules.Schema) {
		got = append(got, fmt.Sprintf("%q %s %s fatal=%t", o.Resource.Name, o.Key, o.Release, o.Fatal))
	}
	want := []string{
		`"a" message.format.version 4.0 fatal=false`, `"b" segment.bytes 4.1 fatal=true`, `"" log.segment.bytes 4.1 fatal=false`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[int32][]string{7: {"num.io.threads"}}, dynconfig.Ignored(f.State, f.rules.Schema)); diff != "" {
		t.Error(diff)
	}
}
