package dynconfig_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/rules/dynconfig"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/statemachine"
)

const (
	topic   = kmsg.ConfigResourceTypeTopic
	broker  = kmsg.ConfigResourceTypeBroker
	group   = kmsg.ConfigResourceTypeGroupConfig
	metrics = kmsg.ConfigResourceTypeClientMetrics
	logger  = kmsg.ConfigResourceTypeBrokerLogger

	admin = request.Trusted("admin")
)

type fixture struct {
	*metadatatest.Cluster
	rules   dynconfig.Rules
	loggers *logging.Loggers
}

func newFixture(t *testing.T, level kraft.Level) fixture {
	schema, err := configdef.New(map[string]string{"log.retention.hours": "1", "ssl.key.password": "hidden"}, configdef.Extension{
		BrokerKeys: []configdef.Key{{Name: "extra", Type: configdef.Int}},
		StaticKeys: []string{"fixed", "extra"},
		ValidateBroker: func(_ string, config map[string]string) error {
			if config["extra"] == "13" {
				return errors.New("unlucky")
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	c := metadatatest.New(t, features.Defaults(level)...)
	c.Publish(&kraft.RegisterController{ControllerID: 7})
	c.AddTopic("a", metadata.InISR, metadata.InELR)
	c.AddTopic("b", metadata.LastLeader, metadata.InELR)
	return fixture{c, dynconfig.Rules{NodeID: 7, Schema: schema, Machine: c.Machine}, logging.New(io.Discard, hclog.Info, false)}
}

// resource reads edits of the forms key=value, key+=value, key-=value and key, which deletes.
func resource(kind kmsg.ConfigResourceType, name string, edits ...string) kmsg.IncrementalAlterConfigsRequestResource {
	r := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for _, edit := range edits {
		entry := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: edit, Op: kmsg.IncrementalAlterConfigOpDelete}
		for i, sign := range []string{"=", "+=", "-="} {
			if key, value, ok := strings.Cut(edit, sign); ok {
				entry.Name, entry.Value, entry.Op = key, &value, []kmsg.IncrementalAlterConfigOp{0, 2, 3}[i]
			}
		}
		r.Configs = append(r.Configs, entry)
	}
	return r
}

func (f fixture) alter(forwarded bool, resources ...kmsg.IncrementalAlterConfigsRequestResource) (code int16, written []kraft.Type) {
	var resp kmsg.IncrementalAlterConfigsResponse
	written = f.Do(func(d *metadata.Draft) {
		d.AtOnce(f.rules.IncrementalAlterConfigs(admin, forwarded, &kmsg.IncrementalAlterConfigsRequest{Resources: resources}, &resp))
	})
	return resp.Resources[0].ErrorCode, written
}

// describe returns a key as value/source/number of synonyms, or else the error.
func (f fixture) describe(kind kmsg.ConfigResourceType, name, key string) string {
	asks := []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name, ConfigNames: []string{key}}}
	req := &kmsg.DescribeConfigsRequest{Resources: asks, IncludeSynonyms: true}
	result := slices.Collect(f.rules.Describe(f.State, f.loggers.Levels(), admin, req))[0]
	if err := kerr.TypedErrorForCode(result.ErrorCode); err != nil {
		return err.Message
	}
	c := result.Configs[0]
	if c.Value == nil && !slices.ContainsFunc(c.ConfigSynonyms,
		func(s kmsg.DescribeConfigsResponseResourceConfigConfigSynonym) bool { return s.Value != nil }) {
		return "null"
	}
	return fmt.Sprintf("%s/%d/%d", *c.Value, c.Source, len(c.ConfigSynonyms))
}

func TestIncrementalAlterAndDescribe(t *testing.T) {
	f := newFixture(t, kraft.MaxLevel)
	for i, step := range []struct {
		kind       kmsg.ConfigResourceType
		name, edit string
		want       error
		records    int
	}{
		{topic, "a", "retention.ms= 5", nil, 1},
		{topic, "a", "retention.ms= 5", nil, 0},
		{topic, "a", "segment.ms", nil, 0},
		{topic, "a", "cleanup.policy+=compact", nil, 1},
		{topic, "b", "cleanup.policy-=delete", nil, 1},
		{topic, "a", "retention.ms+=1", kerr.InvalidConfig, 0},
		{topic, "a", "segment.bytes=1000", kerr.InvalidConfig, 0},
		{topic, "a", "no.such=1", kerr.InvalidConfig, 0},
		{topic, "missing", "retention.ms=5", kerr.UnknownTopicOrPartition, 0},
		{topic, "", "retention.ms=5", kerr.InvalidRequest, 0},
		{broker, "", "log.roll.ms=9", nil, 1},
		{broker, "", "log.roll.ms=9", nil, 1},
		{broker, "7", "listener.name.c.ssl.key.password=hidden", nil, 1},
		{broker, "7", "log.roll.ms=9", nil, 1},
		{broker, "7", "log.roll.ms", nil, 1},
		{broker, "7", "num.io.threads=9", kerr.InvalidConfig, 0},
		{broker, "", "fixed=1", kerr.InvalidConfig, 0},
		{broker, "8", "log.roll.ms=9", kerr.BrokerIDNotRegistered, 0},
		{broker, "x", "log.roll.ms=9", kerr.InvalidRequest, 0},
		{broker, "7", "min.insync.replicas=2", kerr.InvalidConfig, 0},
		{broker, "", "min.insync.replicas", kerr.InvalidConfig, 0},
		{broker, "", "extra=x", kerr.InvalidConfig, 0},
		{broker, "", "extra=13", kerr.InvalidConfig, 0},
		{broker, "", "extra=12", nil, 1},
		{broker, "", "key=" + metadatatest.TooLong(), kerr.InvalidConfig, 0},
		{broker, "", metadatatest.TooLong(), kerr.InvalidRequest, 0},
		{group, "g", "consumer.session.timeout.ms=50000", nil, 1},
		{group, "g", "consumer.session.timeout.ms=1", kerr.InvalidConfig, 0},
		{group, metadatatest.TooLong(), "consumer.session.timeout.ms=50000", kerr.InvalidRequest, 0},
		{metrics, "m", "interval.ms=100", nil, 1},
		{metrics, "m", "no.such=1", kerr.InvalidRequest, 0},
		{99, "x", "a=b", kerr.UnsupportedVersion, 0},
	} {
		code, written := f.alter(false, resource(step.kind, step.name, step.edit))
		metadatatest.Expect(t, fmt.Sprint("step ", i), code, step.want)
		if len(written) != step.records {
			t.Errorf("step %d wrote %v", i, written)
		}
	}
	code, _ := f.alter(false, resource(topic, "a", "retention.ms=6"), resource(topic, "a"))
	metadatatest.Expect(t, "a repeated resource", code, kerr.InvalidRequest)

	for i, test := range [][2]string{
		{f.describe(topic, "a", "retention.ms"), "5/1/3"},
		{f.describe(topic, "b", "retention.ms"), "3600000/4/2"},
		{f.describe(topic, "a", "cleanup.policy"), "delete,compact/1/2"},
		{f.describe(topic, "a", "segment.ms"), "9/3/2"},
		{f.describe(topic, "missing", ""), "UNKNOWN_TOPIC_OR_PARTITION"},
		{f.describe(broker, "", "extra"), "12/3/1"},
		{f.describe(broker, "7", "log.retention.hours"), "1/4/2"},
		{f.describe(broker, "7", "ssl.key.password"), "null"},
		{f.describe(broker, "7", "listener.name.c.ssl.key.password"), "null"},
		{f.describe(broker, "8", ""), "INVALID_REQUEST"},
		{f.describe(group, "g", "consumer.session.timeout.ms"), "50000/8/2"},
		{f.describe(metrics, "m", "interval.ms"), "100/7/1"},
	} {
		if test[0] != test[1] {
			t.Errorf("description %d is %s, want %s", i, test[0], test[1])
		}
	}
}

func TestKeysAreLimited(t *testing.T) {
	f := newFixture(t, kraft.MaxLevel)
	var edits []string
	for i := range 2000 {
		edits = append(edits, fmt.Sprintf("key%d=v", i))
	}
	code, _ := f.alter(true, resource(broker, "", edits...))
	metadatatest.Expect(t, "the most keys", code, nil)
	code, _ = f.alter(true, resource(broker, "", "more=v"))
	metadatatest.Expect(t, "one more", code, kerr.PolicyViolation)
}

func TestAlterConfigsReplaces(t *testing.T) {
	f := newFixture(t, kraft.MaxLevel)
	f.alter(false, resource(topic, "a", "retention.ms=5"))
	for _, validateOnly := range []bool{true, false} {
		f.Do(func(d *metadata.Draft) {
			d.AtOnce(f.rules.AlterConfigs(admin, false,
				&kmsg.AlterConfigsRequest{ValidateOnly: validateOnly, Resources: []kmsg.AlterConfigsRequestResource{{
					ResourceType: topic, ResourceName: "a", Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "segment.ms",
						Value: new("9")}},
				}}}, &kmsg.AlterConfigsResponse{}))
		})
		if config := f.TopicNamed("a").Config; len(config) != 1 || config[0].Key == "retention.ms" != validateOnly {
			t.Errorf("validateOnly=%v left %v", validateOnly, config)
		}
	}
}

func TestANewMinISRFirstForgetsTheELR(t *testing.T) {
	for name, want := range map[string][]kraft.Type{
		"a": {kraft.TypePartitionChange, kraft.TypeConfig},
		"":  {kraft.TypePartitionChange, kraft.TypePartitionChange, kraft.TypeConfig},
	} {
		f, kind := newFixture(t, kraft.MaxLevel), topic
		if name == "" {
			kind = broker
		}
		if _, written := f.alter(true, resource(kind, name, "min.insync.replicas=2")); !slices.Equal(written, want) {
			t.Errorf("%v %q wrote %v", kind, name, written)
		}
		if left := statemachine.AppendEligible(nil, f.TopicNamed("a")); len(left) > 0 {
			t.Errorf("%v %q left an ELR", kind, name)
		}
	}
}

func TestOnlyABrokerCordons(t *testing.T) {
	f := newFixture(t, kraft.LevelCordonedDirs)
	cordon := func(f fixture, forwarded bool, dirs string, want error) {
		f.register(20, kraft.MaxLevel)
		code, _ := f.alter(forwarded, resource(broker, "20", "cordoned.log.dirs="+dirs))
		metadatatest.Expect(t, "cordon "+dirs, code, want)
	}
	cordon(newFixture(t, kraft.LevelCordonedDirs-1), true, "/a", kerr.InvalidConfig)
	cordon(f, false, "/a", kerr.InvalidConfig)
	cordon(f, true, "/a, /b", nil)
	cordon(f, false, "/b", nil)
	cordon(f, false, "/a,/b", kerr.InvalidConfig)
	cordon(f, false, "", nil)
}

func TestLogLevels(t *testing.T) {
	f := newFixture(t, kraft.MaxLevel)
	raft := f.loggers.Named("raft")
	for _, step := range []struct {
		node, edit string
		want       error
		level      hclog.Level
	}{
		{"7", "root=WARN", nil, hclog.Warn},
		{"7", "raft=TRACE", nil, hclog.Trace},
		{"7", "root=ERROR", nil, hclog.Trace},
		{"8", "raft=INFO", kerr.InvalidRequest, hclog.Trace},
		{"7", "raft=LOUD", kerr.InvalidConfig, hclog.Trace},
		{"7", "other=INFO", kerr.InvalidConfig, hclog.Trace},
		{"7", "raft+=INFO", kerr.InvalidRequest, hclog.Trace},
		{"7", "root", kerr.InvalidRequest, hclog.Trace},
		{"7", "raft", nil, hclog.Error},
	} {
		levels, err := f.rules.AlterLoggers(f.loggers.Levels(), admin, resource(logger, step.node, step.edit))
		for name, level := range levels {
			f.loggers.SetLevel(name, level)
		}
		if !errors.Is(err, step.want) || raft.GetLevel() != step.level {
			t.Errorf("%+v: %v, and level %v", step, err, raft.GetLevel())
		}
	}
	if got := f.describe(logger, "7", "raft"); got != "ERROR/6/0" {
		t.Errorf("the logger is described as %s", got)
	}
}

func TestManyResourcesAreAlteredInSlices(t *testing.T) {
	const groups = 30_000
	f := newFixture(t, kraft.MaxLevel)
	req, resp := new(kmsg.IncrementalAlterConfigsRequest), new(kmsg.IncrementalAlterConfigsResponse)
	for i := range groups {
		req.Resources = append(req.Resources, resource(group, fmt.Sprint("g", i), "consumer.session.timeout.ms=50000"))
	}
	req.Resources = append(req.Resources, req.Resources[0])
	turns := f.Turns(f.rules.IncrementalAlterConfigs(admin, true, req, resp))
	if slices.Max(turns) > metadata.AtomicRecords+100 || len(resp.Resources) != groups {
		t.Fatalf("the turns wrote %v, and there are %d answers", turns, len(resp.Resources))
	}
	metadatatest.Expect(t, "the one that is named twice", resp.Resources[0].ErrorCode, kerr.InvalidRequest)
	for _, result := range resp.Resources[1:] {
		if result.ErrorCode != 0 || len(f.Config(metadata.Resource{Type: group, Name: result.ResourceName})) != 1 {
			t.Fatalf("got %+v", result)
		}
	}
}
