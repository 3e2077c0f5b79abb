package brokers

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

const timeout = 16 * time.Second // checked every second

var start = time.Unix(1000, 0)

func oneLiveBroker() *metadata.State {
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.DefaultLimits())
	d.Publish(&kraft.RegisterBroker{BrokerID: 1, BrokerEpoch: 7})
	d.Publish(&kraft.RegisterBroker{BrokerID: 2, BrokerEpoch: 8, Fenced: true})
	return &d.State
}

func TestWhenASilentBrokerExpires(t *testing.T) {
	for name, c := range map[string]struct {
		gap  func(at int) int // seconds from one check to the next
		want int
	}{
		"a new leader grants one session": {func(int) int { return 1 }, 16},
		"a late check is not a stall":     {func(int) int { return 2 }, 16},
		"a stall is given back, but for two checks": {func(at int) int {
			if at == 10 {
				return 60
			}
			return 1
		}, 74},
		"a leader that always stalls still fences": {func(int) int { return 100 }, 800},
	} {
		state := oneLiveBroker()
		sessions, at := newSessions(timeout, state, start), 0
		for at < 1000 && len(sessions.expired(state, start.Add(time.Duration(at)*time.Second))) == 0 {
			at += c.gap(at)
		}
		if at != c.want || sessions.TimedOut() != 1 {
			t.Errorf("%s: %d expired after %d s, want one after %d s", name, sessions.TimedOut(), at, c.want)
		}
	}
}

func TestAnEarlierLifeRenewsNothing(t *testing.T) {
	state := oneLiveBroker()
	sessions := newSessions(timeout, state, start)
	sessions.renew(&metadata.Broker{ID: 1, Epoch: 6}, 99, true, start.Add(time.Hour))
	if session, _ := sessions.Of(state.Broker(1)); session != (Session{Epoch: 7, Expires: start.Add(timeout), Offset: -1}) {
		t.Errorf("the session is %+v", session)
	}
}
