package ownconfig_test

import (
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

type guard struct {
	wait  time.Duration
	names ownconfig.Patterns
}

var declaration = ownconfig.Declaration[guard]{Prefix: "guard.", Fields: func(g *guard) []ownconfig.Field {
	return []ownconfig.Field{
		{Key: "guard.wait.ms", Type: configdef.Long, Default: "5", Set: ownconfig.Millis(&g.wait, 0)},
		{Key: "guard.names", Type: configdef.List, Set: g.names.Set},
	}
}}

func readAt(t *testing.T, group *ownconfig.Group[guard], clusterDefaults map[string]string) (*guard, error) {
	d := metadata.NewDraft(metadata.Empty(), 1, metadata.DefaultLimits())
	for key, value := range clusterDefaults {
		d.Append(&metadata.Kafka{Record: &kraft.Config{ResourceType: int8(metadata.ClusterDefault.Type), Name: key, Value: &value}})
	}
	s, _, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return group.At(s)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestClusterDefaultsOutrankTheFile(t *testing.T) {
	group, err := declaration.With(map[string]string{"guard.names": "a-*"})
	wantError(t, err, "")

	settings, err := readAt(t, group, nil)
	wantError(t, err, "")
	if _, found := settings.names.Match("a-1"); !found || settings.wait != 5*time.Millisecond {
		t.Errorf("the file and the default give %+v", settings)
	}

	settings, err = readAt(t, group, map[string]string{"guard.names": "b-.+", "guard.wait.ms": " 7"})
	wantError(t, err, "")
	_, old := settings.names.Match("a-1")
	if pattern, _ := settings.names.Match("b-1"); old || pattern != "b-.+" || settings.wait != 7*time.Millisecond {
		t.Errorf("the cluster's defaults give %+v", settings)
	}

	settings, err = readAt(t, group, map[string]string{"guard.wait.ms": "soon"})
	wantError(t, err, "guard.wait.ms: want a whole number")
	if settings.wait != 5*time.Millisecond {
		t.Errorf("a bad value leaves %v, and not the default", settings.wait)
	}
}

func TestWhatWouldBeIgnoredIsRefused(t *testing.T) {
	_, err := declaration.With(map[string]string{"guard.names": "a b"})
	wantError(t, err, "can match no topic")

	group, _ := declaration.With(nil)
	validate := group.Extension(nil).ValidateBroker
	wantError(t, validate("", map[string]string{"guard.wait.ms": "1", "other": "x"}), "")
	wantError(t, validate("", map[string]string{"guard.wait": "1"}), "guard.wait is not a setting")
	wantError(t, validate("3", map[string]string{"guard.wait.ms": "1"}), "only as a cluster default")
}

func TestNewKeysWaitForTheFormat(t *testing.T) {
	wantError(t, ownconfig.Allow(metadata.Format1, "delete.topic.grace.ms"), "controllerd quorum finalize")
	wantError(t, ownconfig.Allow(metadata.Format2, "delete.topic.grace.ms"), "")
	wantError(t, ownconfig.Allow(metadata.Format1, "inactive.topics.exempt"), "")
	wantError(t, ownconfig.Allow(metadata.Format1, "retention.ms"), "")
}
