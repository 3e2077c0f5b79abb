package feed

import (
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/isr"
)

// leadership is a server with a history that trims its log as the FSM does.
type leadership struct {
	*history
	*Server
	now time.Time
}

const testRetention = 1 << 10

func lead(t *testing.T, maxRetention int) *leadership {
	l := &leadership{history: sample(t), now: time.Unix(1000, 0)}
	l.write(t, func(d *metadata.Draft) {
		d.Publish(&kraft.RegisterBroker{BrokerID: 1})
		d.Publish(&kraft.RegisterBroker{BrokerID: 2})
	})
	l.Server = &Server{
		Began: l.now, Throttle: isr.NewThrottle(0, l.state.End, new(isr.Stats)), MaxRetention: maxRetention,
		Sessions: brokers.New(brokers.Config{SessionTimeout: time.Minute}, l.state, l.now).Sessions,
	}
	l.Publish(l.state, l.log, l.now)
	return l
}

// commit writes so many records in one entry.
func (l *leadership) commit(t *testing.T, records int) {
	written := l.state.End
	l.write(t, func(d *metadata.Draft) {
		for range records {
			d.Publish(&kraft.NoOp{})
		}
	})
	l.log = l.log.Trim(testRetention, written)
	l.Publish(l.state, l.log, l.now)
	l.Throttle.Commit(l.state.End, l.now)
}

// fetch reads one entry, and returns where the broker is then.
func (l *leadership) fetch(t *testing.T, broker metadata.BrokerID, from metadata.Offset) (Verdict, metadata.Offset) {
	f := Fetch{Broker: broker, From: from, LastEpoch: l.state.Epoch(), LeaderEpoch: l.state.Epoch()}
	d := l.Decide(f, l.now)
	if d.Verdict != Records {
		return d.Verdict, from
	}
	data, err := l.Read(f, d)
	if err != nil {
		t.Fatal(err)
	}
	for entry, err := range kraft.Entries(data) {
		if err != nil || entry.Offset != int64(from) {
			t.Fatalf("at offset %d came offset %d, %v", from, entry.Offset, err)
		}
		from++
	}
	return d.Verdict, from
}

func TestALargeWriteSendsNoBrokerThatKeepsUpToASnapshot(t *testing.T) {
	for _, c := range []struct {
		name         string
		maxRetention int
		away         time.Duration
		want         Verdict
	}{
		{"it is still reading", 1 << 20, 0, Records},
		{"it has been away for long", 1 << 20, readerPatience + time.Second, Reload},
		{"the log would pass its limit", 2 * testRetention, 0, Reload},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := lead(t, c.maxRetention)
			_, at := l.fetch(t, 1, l.state.End)
			l.commit(t, testRetention)
			l.now = l.now.Add(c.away)
			l.commit(t, 1)
			l.commit(t, testRetention)
			l.commit(t, 1)
			if l.log.Start() <= at {
				t.Fatal("the FSM's log has kept the large write")
			}
			for range 4 {
				var verdict Verdict
				verdict, at = l.fetch(t, 1, at)
				if verdict != c.want {
					t.Fatalf("at offset %d the verdict is %d, want %d", at, verdict, c.want)
				}
			}
			if c.want == Records && at != l.state.End {
				t.Errorf("the broker has read to %d of %d", at, l.state.End)
			}
			l.commit(t, 1)
			if kept := l.committed.Load().trimmed.bytes; kept != 0 {
				t.Errorf("%d bytes are kept for nobody", kept)
			}
		})
	}
}

func TestABrokerThatStopsFetchingIsBlind(t *testing.T) {
	l := lead(t, 1<<20)
	l.fetch(t, 1, l.state.End)
	l.fetch(t, 2, l.state.End)
	l.commit(t, 7)
	if blind := l.Blind(l.state, l.now.Add(blindAfter)); blind != nil {
		t.Errorf("brokers %v are blind too soon", blind)
	}
	l.now = l.now.Add(blindAfter + time.Second)
	l.fetch(t, 1, l.state.End)
	want := []Progress{{Broker: 1}, {Broker: 2, Lag: 7, Silence: blindAfter + time.Second}}
	if got := slices.Collect(l.Progress(l.state, l.now)); !slices.Equal(got, want) {
		t.Errorf("the progress is %v, want %v", got, want)
	}
	if blind := l.Blind(l.state, l.now); !slices.Equal(blind, []metadata.BrokerID{2}) {
		t.Errorf("brokers %v are blind", blind)
	}
}
