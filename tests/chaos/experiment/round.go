package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// torment runs rounds of one or two faults until the run is long enough.
func (r *run) torment(ctx context.Context, kinds []kind) error {
	deck := deck{kinds: kinds, random: r.random}
	deck.shuffle(func(kind) int { return 1 })
	began, reported := r.now(), r.now()
	for ctx.Err() == nil {
		faults := len(r.history.Faults)
		if r.Count > 0 && faults >= r.Count || r.Duration > 0 && r.now()-began >= r.Duration || r.Count == 0 && r.Duration == 0 && len(deck.cards) == 0 {
			break
		}
		if r.now()-reported > 30*time.Second {
			reported = r.now()
			fmt.Fprintf(r.Progress, "%v: %d faults\n", reported.Round(time.Second), faults)
		}
		if err := r.play(ctx, deck.deal()); err != nil {
			return err
		}
	}
	return nil
}

// deck deals kinds of fault. Each comes once before any comes again, and from
// then on by its weight.
type deck struct {
	kinds, cards []kind
	random       *rand.Rand
}

func (d *deck) shuffle(weight func(kind) int) {
	for _, k := range d.kinds {
		d.cards = append(d.cards, slices.Repeat([]kind{k}, weight(k))...)
	}
	d.random.Shuffle(len(d.cards), func(i, j int) { d.cards[i], d.cards[j] = d.cards[j], d.cards[i] })
}

// deal returns one card, or two if the second can strike while the first lasts.
func (d *deck) deal() (hand []kind) {
	if len(d.cards) == 0 {
		d.shuffle(func(k kind) int { return k.weight })
	}
	size := 1
	if d.random.IntN(3) > 0 && len(d.cards) > 1 && d.cards[1].needs == nothing {
		size = 2
	}
	hand, d.cards = d.cards[:size], d.cards[size:]
	return hand
}

// round is the faults that are in force together.
type round struct {
	*run
	random  *rand.Rand // its own, so that the seed fixes later rounds whatever happens in this one
	orders  map[*node]*subject.Orders
	struck  []*node
	mending []func(context.Context) error // what an operator does afterwards
}

func (r *run) play(ctx context.Context, hand []kind) error {
	round := &round{run: r, random: rand.New(rand.NewPCG(r.random.Uint64(), 0)), orders: map[*node]*subject.Orders{}}
	if err := round.prepare(ctx, hand[0].needs); err != nil {
		return err
	}
	var faults []history.Fault
	for _, k := range hand {
		fault := history.Fault{Kind: k.name, From: r.now()}
		var err error
		if fault.Targets, err = k.strike(round, ctx); err == nil {
			err = round.giveOrders()
		}
		if err != nil {
			return fmt.Errorf("fault %s: %w", k.name, err)
		}
		if len(fault.Targets) > 0 {
			faults = append(faults, fault)
		}
		sleep(ctx, round.between(raftTimeout/2, 4*raftTimeout))
	}
	err := round.end(ctx)
	for _, fault := range faults {
		fault.To = r.now()
		r.record(func(h *history.History) { h.Faults = append(h.Faults, fault) })
	}
	if err != nil {
		return err
	}
	return round.mend(ctx)
}

func (r *round) prepare(ctx context.Context, needs need) error {
	switch needs {
	case wholeQuorum:
		return r.recover(ctx, true)
	case allBrokers:
		return r.await(ctx, r.brokers.start)
	}
	return nil
}

// end lifts every fault, and restarts the nodes that have ended.
func (r *round) end(ctx context.Context) error {
	for n := range r.orders {
		r.orders[n] = new(subject.Orders)
	}
	err := r.giveOrders()
	for _, n := range r.quorum.nodes {
		n.fromOthers.Set(harness.Trouble{})
		if n.Frozen() {
			_ = n.Thaw() // it fails if the node has ended
		}
	}
	return errors.Join(err, r.quorum.revive(ctx))
}

// mend lets a quarter of the rounds run into the next, which then strikes a
// quorum that has not yet recovered.
func (r *round) mend(ctx context.Context) error {
	for _, step := range r.mending {
		if err := r.await(ctx, step); err != nil {
			return err
		}
	}
	if dice := r.random.IntN(4); dice > 0 {
		return r.recover(ctx, dice == 1)
	}
	return nil
}

func (r *round) order(n *node) *subject.Orders {
	if r.orders[n] == nil {
		r.orders[n] = &subject.Orders{Lines: map[string]harness.Trouble{}}
	}
	return r.orders[n]
}

func (r *round) giveOrders() (err error) {
	for n, orders := range r.orders {
		err = errors.Join(err, orders.Write(n.ordersPath))
	}
	return err
}

func (r *round) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.random.Int64N(int64(most-least)))
}

// victim picks a node that this round has not struck: as often as not, the leader.
func (r *round) victim() *node { return r.pick(r.random.IntN(2) == 0) }

func (r *round) pick(leader bool) *node {
	spared := slices.DeleteFunc(slices.Clone(r.quorum.nodes), func(n *node) bool { return slices.Contains(r.struck, n) })
	n := spared[r.random.IntN(len(spared))]
	if i := slices.IndexFunc(spared, func(n *node) bool { return n.ID == r.witness.Status().LeaderID }); leader && i >= 0 {
		n = spared[i]
	}
	r.struck = append(r.struck, n)
	return n
}

func ids(nodes ...*node) (ids []int32) {
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}
