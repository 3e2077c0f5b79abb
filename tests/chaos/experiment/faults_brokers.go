package experiment

import (
	"context"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

func brokerKinds() []kind {
	return []kind{
		{"broker-kill", 2, allBrokers, (*round).killBroker, "a broker is killed, and returns before or after it is fenced"},
		{"broker-stop", 2, allBrokers, (*round).stopBroker, "a broker shuts down cleanly, and returns"},
		{"broker-silent", 3, allBrokers, (*round).silenceBroker, "a simulated broker loses its connections, or a stock one is frozen"},
		{"broker-lag", 2, allBrokers, (*round).lagBroker, "a simulated broker stops fetching"},
	}
}

func (r *round) takeBrokerDown(ctx context.Context, cleanly bool) int32 {
	outage := history.Outage{Broker: 1 + r.random.Int32N(servingBrokers), At: r.now()}
	r.record(func(h *history.History) { h.Outages = append(h.Outages, outage) })
	r.brokers.stop(ctx, outage.Broker, cleanly)
	r.repairs = append(r.repairs, r.brokers.start)
	return outage.Broker
}

// killBroker leaves half of the simulated ones with no metadata log, so that they
// need a snapshot. After the first, half come back before they have been fenced.
func (r *round) killBroker(ctx context.Context) ([]int32, error) {
	id := r.takeBrokerDown(ctx, false)
	if r.random.IntN(2) == 0 || r.brokersKilled == 0 {
		r.observer.awaitFenced(ctx, id)
	}
	r.brokersKilled++
	if sim, ok := r.brokers.(*simBrokers); ok && r.random.IntN(2) == 0 {
		r.retire(sim.slots[id-1].Load())
		return []int32{id}, sim.replace(id)
	}
	return []int32{id}, nil
}

func (r *round) stopBroker(ctx context.Context) ([]int32, error) {
	return []int32{r.takeBrokerDown(ctx, true)}, nil
}

func (r *round) lagBroker(context.Context) ([]int32, error) {
	sim, ok := r.brokers.(*simBrokers)
	if !ok {
		return nil, nil
	}
	b := sim.slots[r.random.IntN(servingBrokers)].Load()
	b.PauseFetch()
	r.repairs = append(r.repairs, func(context.Context) error {
		b.ResumeFetch()
		return nil
	})
	return []int32{b.ID()}, nil
}

// silenceBroker shows the quorum some signs of a crash, at times for longer than a session.
func (r *round) silenceBroker(ctx context.Context) ([]int32, error) {
	id := 1 + r.random.Int32N(servingBrokers)
	r.atEnd(r.brokers.silence(id))
	sleep(ctx, r.between(0, r.timers.session))
	return []int32{id}, nil
}
