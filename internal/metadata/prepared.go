package metadata

import (
	"cmp"
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// A topic gets its new partitions all at once, but there may be too many to place, replicate and apply
// in one turn. They are then prepared: committed over many turns, and kept aside, where neither the
// rules nor the brokers see them. One small record later hands them to their topic, or drops them.
// A new leader drops them too, since the request that they belong to has ended.

// Preparation names the prepared partitions of one topic and one request.
type Preparation int64

// Compare orders preparations.
func (p Preparation) Compare(other Preparation) int { return cmp.Compare(p, other) }

// prepared is partitions that are kept aside, with what they will add to the state's totals.
type prepared struct {
	id    uuid.UUID
	first int32
	// aside has the partitions, behind as many empty ones as keep them in line with their topic's chunks.
	aside  Topic
	counts Counts
	loads  []Load
	runs   []preparedRun
}

// preparedRun is AddPartitions records, which the feed will translate for brokers.
type preparedRun struct {
	data       []byte
	partitions int
}

func (p *prepared) padding() int32 { return p.first % chunkSize }
func (p *prepared) end() int32     { return p.first + p.aside.size - p.padding() }

// Preparing reports whether any partitions are kept aside.
func (s *State) Preparing() bool { return s.prepared.Len() > 0 }

// Prepare keeps partitions aside, after those that the preparation has. They become
// one batch for brokers, so they should take far less than PartBytes.
func (d *Draft) Prepare(p Preparation, records iter.Seq[*AddPartitions]) {
	var c codec
	for r := range records {
		c.write(r, d.Format)
	}
	d.Append(&PreparePartitions{Preparation: p, Records: c.buf})
}

// cutPrepared gives the runs that the last record has handed over their offsets, as parts of their own.
func (d *Draft) cutPrepared() {
	runs := d.handedOver
	d.handedOver = nil
	for _, run := range runs {
		d.End += Offset(run.partitions)
		d.open.Prepared = true
		d.cut(run.data)
	}
}

// PreparePartitions adds to a preparation.
type PreparePartitions struct {
	Preparation Preparation
	Records     []byte // encoded AddPartitions
}

func (r *PreparePartitions) kind() kind   { return kindPreparePartitions }
func (r *PreparePartitions) offsets() int { return 0 }

func (r *PreparePartitions) walk(c *codec) {
	number(c, &r.Preparation)
	if n := c.length(len(r.Records)); c.reading {
		r.Records = c.take(n)
	} else {
		c.buf = append(c.buf, r.Records...)
	}
}

func (r *PreparePartitions) apply(s *State) error {
	p, begun := s.prepared.Get(r.Preparation)
	if p.aside.owner != s.editor {
		p.aside.owner, p.aside.chunks = s.editor, slices.Clone(p.aside.chunks)
	}
	totals := &State{Counts: p.counts, loads: p.loads, dirs: s.dirs, editor: s.editor}
	run := preparedRun{data: slices.Clone(r.Records)}
	for record, err := range Decode(r.Records) {
		add, ok := record.(*AddPartitions)
		if !ok {
			return cmp.Or(err, faultf("a %T cannot be prepared", record))
		}
		if !begun && add.First >= 0 {
			p.id, p.first, begun = add.Topic, add.First, true
			p.aside.extend(make([]Partition, p.padding()))
		}
		if add.Topic != p.id || add.First != p.end() || slices.ContainsFunc(add.Partitions, Partition.Reassigning) {
			return faultf("partition %d of topic %s does not follow those prepared", add.First, add.Topic)
		}
		if err := totals.addPartitions(&p.aside, add); err != nil {
			return err
		}
		run.partitions += len(add.Partitions)
	}
	if run.partitions == 0 {
		return faultf("no partition is prepared")
	}
	p.counts, p.loads, p.runs = totals.Counts, totals.loads, append(slices.Clip(p.runs), run)
	s.prepared.Set(s.editor, r.Preparation, p)
	return nil
}

// EndPreparation adds prepared partitions to their topic, or drops them. Brokers see them straight after it.
type EndPreparation struct {
	Preparation Preparation
	Add         bool
}

func (r *EndPreparation) kind() kind   { return kindEndPreparation }
func (r *EndPreparation) offsets() int { return 0 }

func (r *EndPreparation) walk(c *codec) {
	number(c, &r.Preparation)
	flags(c, &r.Add)
}

func (r *EndPreparation) apply(s *State) error {
	p, _ := s.prepared.Get(r.Preparation)
	s.prepared.Delete(s.editor, r.Preparation)
	if !r.Add {
		return nil
	}
	return s.editTopic(p.id, func(t *Topic) error {
		if t.size != p.first || t.Queued != nil {
			return faultf("topic %q has changed since its partitions were prepared", t.Name)
		}
		p.moveTo(t)
		p.addTotals(s, t)
		t.GrownAt, s.handedOver = s.End+Offset(t.size-p.first)-1, p.runs
		return nil
	})
}

// moveTo fills the topic's last chunk, and hands over the other chunks whole.
func (p *prepared) moveTo(t *Topic) {
	chunks := p.aside.chunks
	if p.padding() > 0 {
		for i := p.padding(); i < min(chunkSize, p.aside.size); i++ {
			t.extend([]Partition{p.aside.Partition(i)})
		}
		chunks = chunks[1:]
	}
	t.chunks, t.size = append(t.chunks, chunks...), p.end()
}

// addTotals does for all the partitions what countPartition and countLoad do for one.
func (p *prepared) addTotals(s *State, t *Topic) {
	s.Counts.Partitions += p.counts.Partitions
	s.Counts.OfflinePartitions += p.counts.OfflinePartitions
	s.Counts.Imbalanced += p.counts.Imbalanced
	t.replicas += p.aside.replicas
	for state, n := range p.counts.Replicas {
		s.countReplicas(t, ReplicaState(state), n)
	}
	for _, added := range p.loads {
		load := s.ownLoad(added.Broker)
		load.Leaders, load.Replicas = load.Leaders+added.Leaders, load.Replicas+added.Replicas
	}
	for index := p.first; index < t.size; index++ { // these depend on the topic's config
		s.shortfalls.count(t, t.Partition(index), +1)
	}
}
