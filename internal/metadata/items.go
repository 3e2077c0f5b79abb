package metadata

// AtomicRecords is the most records that KRaft lets one admin request write. It
// writes them all or none, so a request that stays within this is never sliced.
const AtomicRecords = 10_000

const (
	// promptItems is the most items of a request that is decided in its place in
	// the queue. A larger one first steps aside, to take turns with its like.
	promptItems = 1000

	// ItemEffort is what looking at one item of a request takes from a slice.
	ItemEffort   = 100
	recordEffort = 20
)

// Distinct returns the first item with each key, and the keys that several have.
func Distinct[T any, K comparable](items []T, key func(*T) K) (distinct []*T, repeated map[K]bool) {
	distinct, repeated = make([]*T, 0, len(items)), make(map[K]bool, len(items))
	for i := range items {
		k := key(&items[i])
		_, seen := repeated[k]
		repeated[k] = seen
		if !seen {
			distinct = append(distinct, &items[i])
		}
	}
	return distinct, repeated
}

// Batch decides some items of a request against one draft.
type Batch interface {
	// Decide answers an item, and returns the number of records that it needs.
	Decide(item int) (records int)
	// Write appends whatever Decide has not appended itself.
	Write()
}

// Immediate is a Batch whose items append their own records.
type Immediate func(item int) (records int)

// Decide implements Batch.
func (decide Immediate) Decide(item int) (records int) { return decide(item) }

// Write implements Batch.
func (Immediate) Write() {}

// Items is how far the items of one request have been decided. It lets other
// requests through between slices of a large one, and never splits an item.
//
// A request with very many items may still need few records. So dry runs first
// answer the items that need none, and the rest are then decided again, together.
type Items struct {
	count, next int
	stepAside   bool
	kept        []int // the items before next that a dry run has found to need records
	keptRecords int
	split       bool // it has proved too large to be atomic
}

// NewItems starts on a request.
func NewItems(count int) *Items { return &Items{count: count, stepAside: count > promptItems} }

// Expect takes note of about how many records the request will need.
func (it *Items) Expect(records int64) { it.stepAside = it.stepAside || records > AtomicRecords }

// Decide does one slice, and reports whether it was the last. A batch that is
// begun as a dry run must change nothing but its answers.
func (it *Items) Decide(d *Draft, begin func(dryRun bool) Batch) (done bool) {
	switch {
	case it.stepAside:
		it.stepAside = false
		return false
	case it.count > AtomicRecords && it.next < it.count && !it.split:
		it.dryRun(d, begin(true))
		return false
	}
	batch, records := begin(false), 0
	for !it.done() {
		records += decideItem(d, batch, it.take())
		it.split = it.split || records > AtomicRecords
		if it.split && d.Full() {
			break
		}
	}
	batch.Write()
	return it.done()
}

func (it *Items) dryRun(d *Draft, batch Batch) {
	for it.next < it.count && !it.split {
		if records := decideItem(d, batch, it.next); records > 0 {
			it.kept = append(it.kept, it.next)
			it.keptRecords += records
		}
		it.next++
		it.split = it.keptRecords > AtomicRecords
		if d.Full() {
			return
		}
	}
}

func decideItem(d *Draft, batch Batch, item int) (records int) {
	records = batch.Decide(item)
	d.Spend(ItemEffort + records*recordEffort)
	return records
}

func (it *Items) done() bool { return len(it.kept) == 0 && it.next == it.count }

func (it *Items) take() (item int) {
	if len(it.kept) > 0 {
		item, it.kept = it.kept[0], it.kept[1:]
		return item
	}
	it.next++
	return it.next - 1
}

// DecideEach is Decide for items that are independent of each other, and that
// append their own records. It makes no dry run.
func (it *Items) DecideEach(d *Draft, decide func(item int)) (done bool) {
	for !it.done() {
		decide(it.take())
		d.Spend(ItemEffort)
		if it.count > AtomicRecords && d.Full() {
			break
		}
	}
	return it.done()
}

// DecideChange is Decide for items that add their records to a Change.
func (it *Items) DecideChange(d *Draft, validateOnly bool, decide func(change *Change, item int)) (done bool) {
	return it.Decide(d, func(bool) Batch { return &changeBatch{draft: d, validateOnly: validateOnly, decide: decide} })
}

type changeBatch struct {
	draft        *Draft
	validateOnly bool
	decide       func(*Change, int)
	change       Change
}

func (b *changeBatch) Decide(item int) (records int) {
	before := b.change.Len()
	b.decide(&b.change, item)
	return b.change.Len() - before
}

func (b *changeBatch) Write() {
	if !b.validateOnly {
		b.change.Write(b.draft)
	}
}

// AtOnce decides every slice of a request against this one draft.
func (d *Draft) AtOnce(slice func(*Draft) (done bool)) {
	for !slice(d) && !d.Aborted() {
		d.NewSlice()
	}
}
