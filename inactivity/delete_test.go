package inactivity

import (
	"fmt"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

func TestSubscriptionKeepsATopicUntilItIsRemoved(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 2, 2)
	w.groups["t"]["g"] = map[int32]int64{1: 0}
	w.run(20)
	w.want("t", "active")
	delete(w.groups["t"], "g")
	w.run(5)
	w.want("t", "idle")
	w.run(1)
	w.want("t", "deleted")
	if got := deletionOf(w).Request.By; got != "inactivity" || w.state.Counts.RemovedTopics != 1 || w.state.Watch().Deleted != 1 {
		t.Errorf("the deletion is by %q, with counts %+v", got, w.state.Counts)
	}
}

func deletionOf(w *world) *metadata.Deletion { return w.state.NextDeletion(0) }

func TestCaughtUpModeKeepsATopicWhileItHasBacklog(t *testing.T) {
	w := newWorld(t, properties{deleteKey: "true", modeKey: caughtUp})
	w.create("t", 2, 1)
	w.write("t", 1)
	w.groups["t"]["g"] = nil // a member that has committed nothing
	w.run(20)
	w.want("t", "active")
	w.groups["t"]["g"] = map[int32]int64{1: 1}
	w.run(6)
	w.want("t", "retained")
	w.expire("t")
	w.run(1)
	w.want("t", "deleted")
}

func TestIdleTimeRunsFromTheLastWrite(t *testing.T) {
	for notice, goneAt := range map[string]int{"0": 6, "2000": 8, "": 11} { // by default the notice equals the limit
		w := newWorld(t, properties{deleteKey: "true", noticeKey: notice})
		w.create("t", 3, 1)
		for range 10 {
			w.write("t", 2)
			w.expire("t")
			w.run(1)
		}
		w.write("t", 2)
		w.expire("t")
		w.run(2)
		w.want("t", "idle")
		w.run(goneAt - 3)
		if w.report("t").State == "deleted" {
			t.Fatalf("with notice %q the topic went before %d s", notice, goneAt)
		}
		w.run(1)
		w.want("t", "deleted")
	}
}

func TestRecordsWithinRetentionKeepATopic(t *testing.T) {
	w := newWorld(t, deleting)
	for _, name := range []string{"empty", "one"} {
		w.create(name, 2, 1)
		w.set(name, "retention.ms", "3600000")
	}
	w.write("one", 1)
	w.run(20)
	w.want("empty", "deleted")
	w.want("one", "retained")
}

func replica(w *world, i int) metadata.BrokerID { return metadata.BrokerID(w.placement("t")[0][i]) }

func TestUnknownIsNotIdle(t *testing.T) {
	for name, disturb := range map[string]func(*world, *Survey){
		"groups unseen":     func(_ *world, v *Survey) { v.Blind = "broker 2 is unreachable" },
		"topic unanswered":  func(_ *world, v *Survey) { clear(v.Logs) },
		"one log unknown":   func(w *world, v *Survey) { v.Logs[w.state.TopicNamed("t").ID][1] = Log{} },
		"follower is down":  func(w *world, v *Survey) { w.fence(replica(w, 1), true); v.Base = w.state },
		"leader changed":    func(w *world, _ *Survey) { w.fence(replica(w, 0), true); w.fence(replica(w, 0), false) },
		"coordinators came": func(w *world, _ *Survey) { w.create(OffsetsTopic, 3, 1) },
	} {
		for _, look := range []string{"sweep", "last look"} {
			t.Run(name+" in the "+look, func(t *testing.T) {
				w := newWorld(t, deleting)
				w.create("t", 3, 3)
				w.run(5)
				w.now += time.Second
				var expired []uuid.UUID
				if look == "last look" {
					expired = w.judge(w.survey())
					if len(expired) != 1 {
						t.Fatal("the topic would not have been deleted anyway")
					}
				}
				v := w.survey()
				disturb(w, v)
				if look == "sweep" {
					expired = w.judge(v)
					w.want("t", "unknown")
					v = w.survey()
				}
				w.lastLook(expired, v)
				if w.state.TopicNamed("t") == nil {
					t.Fatal("the topic was deleted")
				}
			})
		}
	}
}

func TestUseSinceTheVerdictCancelsADeletion(t *testing.T) {
	for name, use := range map[string]func(*world){
		"write":         func(w *world) { w.write("t", 0); w.expire("t") },
		"subscription":  func(w *world) { w.groups["t"]["g"] = nil },
		"opting out":    func(w *world) { w.set("t", exemptKey, "true") },
		"longer limit":  func(w *world) { w.set("t", limitKey, "60000") },
		"switching off": func(w *world) { w.set("", deleteKey, "false") },
		"dry run":       func(w *world) { w.set("", dryRunKey, "true") },
		"reassignment":  func(w *world) { w.reassign("t", 0, 9) },
	} {
		for _, failOver := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " failover ", failOver), func(t *testing.T) {
				w := newWorld(t, properties{deleteKey: "true", closeBrokersKey: "9"})
				w.create("t", 1, 1)
				w.run(5)
				w.now += time.Second
				expired := w.judge(w.survey())
				w.want("t", "due")
				use(w)
				if failOver {
					w.failOver()
					w.sweep(3)
				} else {
					w.lastLook(expired, w.survey())
				}
				if w.state.TopicNamed("t") == nil || w.state.TopicNamed("t").Queued != nil {
					t.Fatal("the topic was deleted")
				}
			})
		}
	}
}

func TestStaleEvidenceDeletesNothing(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.run(5)
	w.now += time.Second
	expired, v := w.judge(w.survey()), w.survey()
	w.now += maxEvidenceAge + 1
	w.lastLook(expired, v)
	w.want("t", "due")
}

func TestIdleTimeSurvivesFailover(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.run(4)
	w.now += time.Hour // with no leader
	w.failOver()
	w.run(1)
	if got := w.report("t"); got.IdleMs != 3000 {
		t.Fatalf("after a failover the topic is %+v, want idle for 3 s", got)
	}
	w.run(2)
	w.want("t", "deleted")
}

func TestClockJumpsDoNotMakeATopicIdle(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.run(1)
	w.skew += 1000 * day
	w.run(1)
	w.skew -= 2000 * day
	w.run(1)
	w.now += day // the process was paused
	w.run(1)
	if got := w.report("t"); got.State != "idle" || got.IdleMs != 4000 {
		t.Fatalf("the topic is %+v, want idle for 4 s", got)
	}
}

func TestBlindTimeIsNotIdleTime(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.run(3)
	for range 20 {
		w.now += time.Second
		v := w.survey()
		v.Blind = "a coordinator is loading"
		w.judge(v)
	}
	w.run(1)
	if got := w.report("t"); got.State != "idle" || got.IdleMs != 2000 {
		t.Fatalf("the topic is %+v, want idle for 2 s", got)
	}
}

func TestSteadySweepsWriteNothingForEachTopic(t *testing.T) {
	w := newWorld(t, properties{dryRunKey: "true", limitKey: "3600000"})
	for i := range 90 {
		w.create(fmt.Sprint("t", i), 1, 1)
	}
	for second := range 40 {
		for i := range 30 { // a third are busy, a third used now and then, a third idle
			w.write(fmt.Sprint("t", i), 0)
			if second%4 == 0 {
				w.write(fmt.Sprint("t", 30+i), 0)
			}
		}
		before := w.bytes
		w.sweep(1)
		if second > 5 && w.bytes-before > 40 {
			t.Fatalf("sweep %d wrote %d bytes", second, w.bytes-before)
		}
	}
}

func TestDeletionsAreLimitedPerSweep(t *testing.T) {
	w := newWorld(t, properties{deleteKey: "true", maxDeletionsKey: "2"})
	for i := range 5 {
		w.create(fmt.Sprint("t", i), 1, 1)
	}
	w.run(5)
	for _, left := range []int{3, 1, 0} {
		w.run(1)
		if w.state.Counts.Topics != left {
			t.Fatalf("%d topics are left, want %d", w.state.Counts.Topics, left)
		}
	}
}

func TestADryRunDoesNotCountAsNotice(t *testing.T) {
	w := newWorld(t, properties{deleteKey: "true", dryRunKey: "true", noticeKey: "3000"})
	w.create("t", 1, 1)
	w.run(30)
	w.want("t", "due")
	w.set("", dryRunKey, "false")
	w.run(3)
	if got := w.report("t"); got.DeleteInMs == nil || *got.DeleteInMs != 1000 {
		t.Fatalf("the topic is %+v, want due in a second", got)
	}
	w.run(1)
	w.want("t", "deleted")
}

func TestWhatIsNeverDeleted(t *testing.T) {
	w := newWorld(t, properties{deleteKey: "true", excludeKey: "glob-*, regexp-.*"})
	kept := []string{OffsetsTopic, "__transaction_state", "glob-1", "regexp-1", "opted", "garbled"}
	for _, name := range append(kept, "plain") {
		w.create(name, 1, 1)
	}
	w.set("opted", exemptKey, "true")
	w.set("garbled", limitKey, "soon")
	w.rules.Deletions.Enable = false
	w.run(20)
	w.want("plain", "inactive")
	w.rules.Deletions.Enable = true
	w.run(1)
	w.want("plain", "deleted")
	for _, name := range kept {
		w.want(name, "exempt")
	}
}

func TestANewTopicOfTheSameNameStartsAfresh(t *testing.T) {
	w := newWorld(t, deleting)
	w.create("t", 1, 1)
	w.run(5)
	w.now += time.Second
	expired := w.judge(w.survey())
	w.commit(func(d *metadata.Draft) { w.rules.Deletions.Delete(d, d.TopicNamed("t"), "operator") })
	w.create("t", 1, 1)
	w.lastLook(expired, w.survey())
	w.run(2)
	w.want("t", "idle")
	if Counts(w.state)["idle"] != 1 || Counts(w.state)["due"] != 0 {
		t.Errorf("the counts are %v", Counts(w.state))
	}
}
