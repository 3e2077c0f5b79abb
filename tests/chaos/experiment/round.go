package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/check"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// round is the faults that are in force together.
type round struct {
	*run
	random  *rand.Rand // its own, so that the seed fixes later rounds whatever happens in this one
	orders  map[*node]*subject.Orders
	struck  []*node
	faults  []history.Fault
	lifts   []func() error                // end the faults that are not orders
	repairs []func(context.Context) error // what an operator does afterwards
}

func (r *run) runRound(ctx context.Context, kinds []kind) error {
	round := &round{run: r, random: rand.New(rand.NewPCG(r.random.Uint64(), 0)), orders: map[*node]*subject.Orders{}}
	if err := round.prepare(ctx, kinds[0]); err != nil {
		return err
	}
	if err := errors.Join(round.strike(ctx, kinds), round.end(ctx)); err != nil {
		return err
	}
	return round.repair(ctx)
}

func (r *round) prepare(ctx context.Context, first kind) error {
	switch {
	case first.has(wholeQuorum):
		return r.recover(ctx, true)
	case first.has(allBrokers):
		return r.await(ctx, r.brokers.start)
	}
	return nil
}

// strike lets half of the ordinary faults last until the quorum has coped with them.
// The others end in the midst of that.
func (r *round) strike(ctx context.Context, kinds []kind) error {
	for _, k := range kinds {
		from := r.now()
		targets, err := k.strike(r, ctx)
		if len(targets) > 0 {
			r.faults = append(r.faults, history.Fault{Kind: k.name, Targets: targets, From: from})
		}
		if err := errors.Join(err, r.giveOrders()); err != nil {
			return fmt.Errorf("fault %s: %w", k.name, err)
		}
		struck := r.now()
		sleep(ctx, r.between(r.timers.Raft/2, 4*r.timers.Raft))
		if r.random.IntN(2) == 0 || k.has(lasting) {
			r.awaitDecision(ctx, struck+2*subject.OrdersInterval)
		}
	}
	return nil
}

func (r *round) awaitDecision(ctx context.Context, struck time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	for decided := false; !decided && sleep(ctx, 20*time.Millisecond); {
		r.record(func(h *history.History) {
			h.Length = r.stalls.watchedUntil()
			decided = check.Decided(h, struck)
		})
	}
}

func (r *round) atEnd(lift func()) {
	r.lifts = append(r.lifts, func() error {
		lift()
		return nil
	})
}

// end lifts every fault, and restarts the nodes that have ended.
func (r *round) end(ctx context.Context) error {
	for n := range r.orders {
		r.orders[n] = new(subject.Orders)
	}
	err := r.giveOrders()
	for _, lift := range r.lifts {
		err = errors.Join(err, lift())
	}
	for _, n := range r.quorum.nodes {
		n.fromOthers.Set(harness.Trouble{})
		if n.Frozen() {
			_ = n.Thaw() // it fails if the node has ended
		}
	}
	for _, fault := range r.faults {
		fault.To = r.now()
		r.record(func(h *history.History) { h.Faults = append(h.Faults, fault) })
	}
	return errors.Join(err, r.quorum.revive(ctx))
}

// repair lets a quarter of the rounds run into the next, which then strikes a
// quorum that has not yet recovered.
func (r *round) repair(ctx context.Context) error {
	for _, step := range r.repairs {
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
		err = errors.Join(err, n.give(*orders))
	}
	return err
}

func (r *round) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.random.Int64N(int64(most-least)))
}

func pickOne[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// victim is as often as not the leader.
func (r *round) victim() *node { return pickOne(r.random, r.leader, r.anyNode)() }

func (r *round) leader() *node   { return r.pick(r.leads) }
func (r *round) follower() *node { return r.pick(func(n *node) bool { return !r.leads(n) }) }
func (r *round) anyNode() *node  { return r.pick(func(*node) bool { return true }) }

func (r *round) leads(n *node) bool { return n.ID == r.writer.leader.Load() }

// pick returns a node that this round has not struck, and if it can one that fits.
func (r *round) pick(fits func(*node) bool) *node {
	nodes := slices.Clone(r.quorum.nodes)
	r.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return slices.Contains(r.struck, n) })
	n := nodes[max(0, slices.IndexFunc(nodes, fits))]
	r.struck = append(r.struck, n)
	return n
}

func ids(nodes ...*node) (ids []int32) {
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}
