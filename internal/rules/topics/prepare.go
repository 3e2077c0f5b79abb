package topics

import (
	"maps"
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	// preparedPerPart is the partitions that are prepared together, and reach brokers in one batch.
	preparedPerPart = 16 * metadata.PartitionsPerRecord
	// maxRestarts is how often a request prepares afresh because the brokers have changed.
	maxRestarts = 3
)

// preparer places the partitions of a request's very large topics ahead, a slice in each
// turn, so that small requests need not wait for them. It decides nothing: the request is
// checked and written as any other, and takes what was prepared only where that still fits.
type preparer struct {
	large    []int // the items that may add more than metadata.AtomicRecords partitions
	next     int   // of those, the first not yet looked at
	current  *prepared
	prepared map[int]*prepared // by item, until it is written
	taken    allowance
	basis    basis
	restarts int
}

// prepared is the partitions of one item.
type prepared struct {
	addition
	key   metadata.Preparation
	place placement
	done  int32
}

// expect notes an item that may add so many partitions.
func (p *preparer) expect(item int, partitions int64) {
	if partitions > metadata.AtomicRecords {
		p.large, p.prepared = append(p.large, item), map[int]*prepared{}
	}
}

// decide does one slice of a request, and reports whether it was the last. admit checks an item as a dry run would.
func (p *preparer) decide(r *Rules, d *metadata.Draft, items *metadata.Items,
	admit func(item int) (addition, error), begin func(dryRun bool) metadata.Batch,
) (done bool) {
	if len(p.large) > 0 && d.Format >= metadata.Format2 {
		p.follow(d, r.basis(d))
		if p.unfinished() {
			p.prepare(r, d, admit)
			return false
		}
	}
	if done = items.Decide(d, begin); done {
		p.drop(d)
	}
	return done
}

func (p *preparer) unfinished() bool { return p.current != nil || p.next < len(p.large) }

func (p *preparer) prepare(r *Rules, d *metadata.Draft, admit func(item int) (addition, error)) {
	for p.unfinished() && !d.Full() {
		if p.current != nil {
			p.preparePart(r, d)
			continue
		}
		a, err := admit(p.large[p.next])
		p.next++
		d.Spend(metadata.ItemEffort + len(a.manual)*assignmentEffort)
		if err == nil && a.count > metadata.AtomicRecords && p.taken.take(a.count, a.width) == nil {
			key := metadata.Preparation(r.Random.Uint64() >> 2)
			p.current = &prepared{addition: a, key: key, place: r.placement(a.layout, r.placer(&d.State))}
			p.prepared[a.item] = p.current
		}
	}
}

// follow starts again if the brokers are no longer those that the partitions were placed on.
// If they keep changing it gives up, and the request is written in one turn.
func (p *preparer) follow(d *metadata.Draft, now basis) {
	if len(p.prepared) > 0 && !p.basis.equal(now) {
		p.drop(d)
		p.restarts++
		p.current, p.next, p.taken = nil, 0, allowance{}
		if p.restarts > maxRestarts {
			p.large = nil
		}
	}
	p.basis = now
}

func (p *preparer) preparePart(r *Rules, d *metadata.Draft) {
	c := p.current
	end := min(c.done+preparedPerPart, c.count)
	d.Prepare(c.key, r.records(d, c.addition, c.place, c.done, end))
	c.done = end
	if end == c.count {
		p.current = nil
	}
}

// drop gives up whatever has been prepared and not written.
func (p *preparer) drop(d *metadata.Draft) {
	if len(p.prepared) == 0 {
		return
	}
	for _, item := range slices.Sorted(maps.Keys(p.prepared)) {
		d.Append(&metadata.EndPreparation{Preparation: p.prepared[item].key})
	}
	clear(p.prepared)
}

// write adds an item's partitions to their topic.
func (p *preparer) write(r *Rules, d *metadata.Draft, a addition, placer *placer) {
	if ahead := p.prepared[a.item]; ahead != nil && ahead.sameShape(a) {
		delete(p.prepared, a.item)
		d.Append(&metadata.EndPreparation{Preparation: ahead.key, Add: true})
		return
	}
	for record := range r.records(d, a, r.placement(a.layout, placer), 0, a.count) {
		d.Append(record)
	}
}

func (a addition) sameShape(other addition) bool {
	return a.id == other.id && a.first == other.first && a.count == other.count && a.width == other.width
}

// basis is all that new partitions take from the cluster: their brokers, leaders, ISRs and directories follow from it.
type basis struct {
	brokers         []*metadata.Broker
	blind, reserved []metadata.BrokerID
}

func (r *Rules) basis(d *metadata.Draft) basis {
	return basis{brokers: d.Brokers(), blind: d.Blind, reserved: r.reserved(&d.State)}
}

func (b basis) equal(other basis) bool {
	return slices.Equal(b.blind, other.blind) && slices.Equal(b.reserved, other.reserved) &&
		slices.EqualFunc(b.brokers, other.brokers, func(was, is *metadata.Broker) bool {
			return was.ID == is.ID && was.Epoch == is.Epoch && slices.Equal(was.Dirs, is.Dirs) && was.TakesReplicas() == is.TakesReplicas() &&
				was.Fenced == is.Fenced && was.ShuttingDown == is.ShuttingDown && was.Leaving == is.Leaving
		})
}
