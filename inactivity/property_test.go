package inactivity

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// randomRun uses topics at random while leaders change, brokers fail, clocks jump
// and answers go missing. It keeps its own account of when each was last used.
type randomRun struct {
	*world
	dice  *rand.Rand
	names []string
	// usedAt is the last write, or the last time that a sweep which ran to its
	// end was shown a subscription.
	usedAt  map[string]time.Duration
	deleted int
}

const requiredIdle = 7 * time.Second // the limit and the notice

func TestNoActiveTopicIsDeletedOrLeftClosed(t *testing.T) {
	deleted, reopened := 0, int64(0)
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			settings := properties{deleteKey: "true", noticeKey: "2000"}
			if seed%2 == 1 {
				settings = properties{closeKey: "true", closeBrokersKey: "8,9", maxMovesKey: "3", moveTimeoutKey: "8000"}
			}
			r := &randomRun{world: newWorld(t, settings), dice: rand.New(rand.NewPCG(seed, 0)), usedAt: map[string]time.Duration{}}
			r.limits.SliceEffort = 2 * effortPerTopic // so that a sweep can be cut short
			r.names = []string{"a", "b", "c", "d", "e", "f"}
			for range 300 {
				r.step()
			}
			r.heal()
			deleted, reopened = deleted+r.deleted, reopened+r.state.Watch().Reopened
		})
	}
	t.Logf("%d deletions, %d reopenings", deleted, reopened)
	if deleted < 100 || reopened < 100 {
		t.Error("the runs did too little to show anything")
	}
}

func (r *randomRun) oneIn(n int) bool { return r.dice.IntN(n) == 0 }

func (r *randomRun) step() {
	r.now += time.Second
	r.traffic()
	r.faults()
	v := r.partialSurvey()
	expired, finished := r.sweepOrFail(v)
	for _, name := range r.names {
		if finished && len(v.Subscriptions[name]) > 0 {
			r.usedAt[name] = r.now
			r.wantNotClosed(name)
		}
	}
	r.traffic()
	r.lastLook(expired, r.partialSurvey())
	r.checkDeletions()
	r.commit(r.rules.Move)
	if r.oneIn(2) {
		r.replicate()
	}
}

func (r *randomRun) traffic() {
	for _, name := range r.names {
		switch {
		case r.logs[name] == nil:
			if r.state.Broker(1).Live() {
				r.create(name, 1+r.dice.Int32N(3), int16(1+r.dice.IntN(2)))
				r.usedAt[name] = r.now
			}
		case r.oneIn(40):
			r.write(name, r.dice.IntN(len(r.logs[name])))
			r.usedAt[name] = r.now
			if r.oneIn(2) {
				r.expire(name)
			}
		case r.oneIn(60):
			r.groups[name]["g"] = nil
		case r.oneIn(6):
			delete(r.groups[name], "g")
		case r.oneIn(15):
			r.expire(name)
		}
	}
}

func (r *randomRun) faults() {
	if r.oneIn(25) {
		r.failOver()
	}
	if r.oneIn(20) {
		r.skew = time.Duration(r.dice.IntN(2000)-1000) * day
	}
	for _, b := range r.state.Brokers() {
		if b.Live() && r.oneIn(120) || !b.Live() && r.oneIn(5) {
			r.fence(b.ID, b.Live())
		}
	}
}

func (r *randomRun) partialSurvey() *Survey {
	v := r.survey()
	if r.oneIn(8) {
		v.Blind, v.Subscriptions = "a coordinator did not answer", nil
	}
	for id := range r.state.Topics() {
		if logs := v.Logs[id]; r.oneIn(15) {
			logs[r.dice.IntN(len(logs))] = Log{}
		}
	}
	return v
}

func (r *randomRun) sweepOrFail(v *Survey) (expired []uuid.UUID, finished bool) {
	sweep := r.rules.Sweep(v, r.now)
	for !finished {
		if r.oneIn(80) {
			r.failOver()
			return nil, false
		}
		r.commit(func(d *metadata.Draft) { finished = sweep.Step(d) })
	}
	return sweep.Expired, true
}

func (r *randomRun) checkDeletions() {
	for _, name := range r.names {
		if r.logs[name] == nil || r.state.TopicNamed(name) != nil {
			continue
		}
		if idle := r.now - r.usedAt[name]; idle < requiredIdle || len(r.groups[name]) > 0 {
			r.Fatalf("at %v, %s was deleted %v after its last use, with groups %v", r.now, name, idle, r.groups[name])
		}
		for _, log := range r.logs[name] {
			if log.Start != log.End {
				r.Fatalf("at %v, %s was deleted with records: %v", r.now, name, r.logs[name])
			}
		}
		r.logs[name] = nil
		r.deleted++
	}
}

func (r *randomRun) wantNotClosed(name string) {
	if state := r.report(name).State; state == "closed" || state == "closing" {
		r.Fatalf("at %v, %s is in use and %s", r.now, name, state)
	}
}

// heal ends the faults. One write must then bring each topic home.
func (r *randomRun) heal() {
	for _, b := range r.state.Brokers() {
		if !b.Live() {
			r.fence(b.ID, false)
		}
	}
	r.set("", limitKey, "3600000")
	r.run(1)
	for _, t := range r.state.Topics() {
		r.write(t.Name, 0)
	}
	r.failOver()
	r.run(1)
	for _, t := range r.state.Topics() {
		r.wantNotClosed(t.Name)
	}
	r.run(8)
	for id, t := range r.state.Topics() {
		if !r.state.Usage(id).Closure.Open() || r.state.Watch().Closed > 0 && r.aside(t.Name) > 0 {
			r.Fatalf("%s is left %+v, on %v", t.Name, r.report(t.Name), r.placement(t.Name))
		}
	}
}
