package inactivity

import (
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

func TestBadSettingsAreRefusedAtStartAndAtRunTime(t *testing.T) {
	for _, bad := range []properties{
		{closeKey: "true", deleteKey: "TRUE"},
		{closeKey: "true", modeKey: caughtUp},
		{modeKey: "delete_when_no_subscriptions"},
		{limitKey: "0"},
		{limitKey: "9223372036854775807"},
		{noticeKey: "-1"},
		{intervalKey: "1m"},
		{dryRunKey: "yes"},
		{closeBrokersKey: "8;9"},
		{excludeKey: "orders-(a"},
		{excludeKey: "a b"},
		{excludeKey: "a{1,2}"},
	} {
		_, atStart := NewConfig(bad)
		for _, err := range []error{atStart, change(t, nil, "", bad)} {
			for key := range bad {
				if err == nil || !strings.Contains(err.Error(), key) {
					t.Errorf("%v: got %v, want an error that names %s", bad, err, key)
				}
			}
		}
	}
}

func change(t *testing.T, static properties, node string, config properties) error {
	own, _ := NewConfig(static)
	schema, err := configdef.New(static, own.Extension())
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(configdef.Broker, node, config, nil)
}

func TestClusterDefaultsAreJudgedWithTheNodesOwnSettings(t *testing.T) {
	static := properties{closeKey: "true"}
	if change(t, static, "", properties{deleteKey: "true"}) == nil {
		t.Error("a conflict was accepted")
	}
	if change(t, static, "", properties{dryRunKey + "s": "true"}) == nil || change(t, static, "1", properties{dryRunKey: "true"}) == nil {
		t.Error("a key that would be ignored was accepted")
	}
	if err := change(t, static, "", properties{deleteKey: "true", closeKey: "false"}); err != nil {
		t.Error(err)
	}
}

func TestSettingsInErrorDoNothing(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.set("", excludeKey, "(")
	w.run(20)
	w.want("t", "unknown")
	if !strings.Contains(w.report("t").Reason, excludeKey) {
		t.Errorf("the report is %+v", w.report("t"))
	}
}

func TestTopicOverridesAreChecked(t *testing.T) {
	schema, err := configdef.New(nil, Config{}.Extension())
	if err != nil {
		t.Fatal(err)
	}
	for pair, valid := range map[[2]string]bool{
		{exemptKey, "true"}: true, {modeKey, caughtUp}: true, {limitKey, "1000"}: true,
		{modeKey, "never"}: false, {limitKey, "-1"}: false, {deleteKey, "true"}: false,
	} {
		if err := schema.Validate(configdef.Topic, "t", properties{pair[0]: pair[1]}, nil); (err == nil) != valid {
			t.Errorf("%v: got %v", pair, err)
		}
	}
}

func TestTopicBeatsClusterBeatsNode(t *testing.T) {
	w := newWorld(t, nil)
	w.create("t", 1, 1)
	for _, step := range []struct {
		topic, value string
		want         int64
	}{{"", "7000", 7000}, {"t", "9000", 9000}, {"t", "", 7000}, {"", "", 5000}} {
		w.set(step.topic, limitKey, step.value)
		if got := w.report("t"); got.MaxInactiveMs != step.want || (got.Overrides[limitKey] != "") != (step.want == 9000) {
			t.Fatalf("after %+v the report is %+v", step, got)
		}
	}
}

func TestWithNoActionSweepsRunOnlyWhileTheReportIsWanted(t *testing.T) {
	w := newWorld(t, nil)
	w.create("t", 1, 1)
	settings, _ := w.config.Settings(w.state)
	asked := time.UnixMilli(w.state.Time)
	if settings.Watching(w.state, asked) {
		t.Error("topics are watched for nobody")
	}
	w.commit(w.rules.Want)
	if !settings.Watching(w.state, asked.Add(day)) || settings.Watching(w.state, asked.Add(3*day)) {
		t.Errorf("the watch lasts until %v", time.UnixMilli(w.state.Watch().WantedUntil))
	}
	w.run(20)
	w.want("t", "inactive")
	w.commit(w.rules.Rest)
	w.want("t", "unknown")
}

func TestReportIsPaged(t *testing.T) {
	w := newWorld(t, nil)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.create(name, 1, 1)
	}
	w.groups["b"]["g"] = nil
	w.run(2)
	var names string
	for page := (Page{Limit: 2, States: []string{"idle"}}); ; {
		report := w.config.Report(w.state, page)
		for _, topic := range report.Topics {
			names += topic.Name
		}
		names, page.From = names+"|", report.Next
		if page.From == "" {
			break
		}
	}
	if names != "ac|d|" {
		t.Errorf("the pages are %s", names)
	}
}
