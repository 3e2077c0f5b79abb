package views

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

// historian commits each step a minute after the last, so that it is an episode of its own.
type historian struct{ *metadatatest.Cluster }

func (h historian) step(reason string, write func(*metadata.Draft)) {
	h.Now += 60_000
	h.Format = metadata.Format2
	h.Do(func(d *metadata.Draft) {
		d.LimitHistory(metadata.MinHistoryBytes)
		d.Because(metadata.Cause{Reason: reason})
		write(d)
	})
}

func (h historian) configure(reason string, resource int8, name, key, value string) {
	h.step(reason, func(d *metadata.Draft) {
		d.Publish(&kraft.Config{ResourceType: resource, ResourceName: name, Name: key, Value: &value})
	})
}

func TestTheHistoryIsFilteredPagedAndKeepsNoSecret(t *testing.T) {
	const topic, broker = 2, 4
	h := historian{metadatatest.New(t)}
	if _, err := episodesOf(h.State, adminapi.EpisodeQuery{}); err == nil || !strings.Contains(err.Error(), "quorum finalize") {
		t.Errorf("under format 1: %v", err)
	}
	h.AddTopic("orders", metadata.InISR, metadata.InISR, 0)
	h.AddTopic("7", metadata.InISR)
	h.configure("retention", topic, "orders", "retention.ms", "5")
	h.configure("password", broker, "7", "listener.name.a.ssl.key.password", "hunter2")
	h.configure("new password", broker, "7", "listener.name.a.ssl.key.password", "hunter3")
	middle := moment(h.Now)
	h.configure("like a broker", topic, "7", "retention.ms", "6")
	h.step("shrink", func(d *metadata.Draft) {
		orders := d.TopicNamed("orders")
		to := orders.Partition(0)
		to.Replicas = slices.Clone(to.Replicas)
		to.Replicas[1].Roles = 0
		d.Append(&metadata.ChangePartition{ID: metadata.PartitionID{Topic: orders.ID}, To: to, Fields: metadata.FieldISR})
	})
	h.step("flood", func(d *metadata.Draft) {
		for range 100 {
			d.Remark(metadata.NoBroker, strings.Repeat("x", 500))
		}
	})

	causes := func(q adminapi.EpisodeQuery) (found []string) {
		for q.Limit = 2; ; {
			view, err := episodesOf(h.State, q)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range view.Items {
				found = append(found, e.Cause)
			}
			if q.Cursor = view.NextCursor; q.Cursor == "" {
				return found
			}
		}
	}
	// The flood has events that were only counted, so no filter but time can rule it out.
	for want, q := range map[string]adminapi.EpisodeQuery{
		"[flood shrink like a broker new password password retention]": {},
		"[flood shrink retention]":                                     {Topic: "orders"},
		"[flood retention]":                                            {Topic: "orders", Partition: new(int32(1))},
		"[flood like a broker]":                                        {Topic: "7"},
		"[flood new password password]":                                {Broker: new(int32(7))},
		"[flood shrink]":                                               {Broker: new(int32(2))},
		"[flood shrink retention] ":                                    {Query: adminapi.Query{Search: "RDER"}},
		"[flood]":                                                      {Broker: new(int32(1))},
		"[new password]":                                               {Since: middle, Until: middle},
	} {
		if got := fmt.Sprint(causes(q)); got != strings.TrimSpace(want) {
			t.Errorf("%+v selects %s, want %s", q, got, want)
		}
	}

	view, _ := episodesOf(h.State, adminapi.EpisodeQuery{})
	if flood := view.Items[0]; flood.Matched+flood.Unlisted != 100 || flood.Unlisted == 0 || len(flood.Events) != adminapi.DefaultExamples {
		t.Errorf("the flood has %d listed events, %d others and %d examples", flood.Matched, flood.Unlisted, len(flood.Events))
	}
	text, _ := json.Marshal(view)
	for _, want := range []string{`ISR 1,2 -\u003e 1`, `retention.ms unset -\u003e 5`, `password [hidden] -\u003e [hidden]`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	for part, err := range h.Encode() {
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(part), "hunter2") {
			t.Error("the state still has the old password")
		}
	}
	for _, q := range []adminapi.EpisodeQuery{{Partition: new(int32(0))}, {Examples: -1}, {Since: moment(h.Now), Until: middle}} {
		if _, err := episodesOf(h.State, q); !errors.Is(err, kerr.InvalidRequest) {
			t.Errorf("%+v: %v", q, err)
		}
	}
	if slices.Contains(eventKinds[:], "") {
		t.Errorf("a kind has no name: %q", eventKinds)
	}
}
