package inactivity

import (
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/metadata"
)

func TestTheReportTellsWhoseATopicIsAndWhatWouldBeFreed(t *testing.T) {
	w := newWorld(t, nil)
	for _, name := range []string{"old", "unmeasured", "read", "dlq"} {
		w.create(name, 2, 3)
	}
	w.groups["read"]["g"], w.sizes = nil, map[string]int64{"old": 1000, "read": 1000, "dlq": 1000}
	w.run(8)
	w.sizes["old"], w.sizes["read"] = 1001, 1100
	w.run(1)
	w.failOver()
	if got := w.report("old"); *got.SizeBytes != 1001 || got.Creator != "test" || *got.AgeMs != 9000 || got.CreatedAt.Year() != 2027 {
		t.Errorf("the report is %+v", got)
	}
	if size := *w.report("read").SizeBytes; size != 1000 || w.report("unmeasured").SizeBytes != nil {
		t.Errorf("a busy topic that grew by a tenth has %d bytes, or an unmeasured one has a size", size)
	}
	w.sizes["read"] = 1101
	w.run(1)
	if size := *w.report("read").SizeBytes; size != 1101 {
		t.Errorf("a busy topic that grew by more has %d bytes", size)
	}
	want := Total{Topics: 2, Partitions: 4, Replicas: 12, Bytes: 1001, Unmeasured: 1}
	if got := w.config.Report(w.state, Page{Limit: 1}).Freeable; got != want {
		t.Errorf("the total is %+v, want %+v", got, want)
	}
}

func TestFormat1KeepsNoSizeOrCreator(t *testing.T) {
	w := newWorld(t, nil)
	w.state.Format = metadata.Format1
	w.create("t", 1, 1)
	w.sizes["t"] = 1
	w.run(2)
	r := w.config.Report(w.state, Page{Limit: 1})
	if got := r.Topics[0]; got.SizeBytes != nil || got.Creator != "" || got.AgeMs != nil || !strings.Contains(r.Warning, "quorum finalize") {
		t.Errorf("the report is %+v", r)
	}
}
