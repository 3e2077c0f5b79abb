package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
)

// topicNames is small, so that names are often used again.
const topicNames = 5

// moves are what a step may do, each with its weight. A move gets a random broker.
var moves = []struct {
	weight int
	do     func(*world, *broker)
}{
	{140, func(w *world, _ *broker) { w.quorum.turn(committed) }},
	{110, func(w *world, _ *broker) { w.tick(time.Duration(w.random.Int64N(int64(tickLength)))) }},
	{140, (*world).deliverOne},
	{150, func(w *world, b *broker) { b.fetch(1 << w.random.IntN(16)) }},
	{40, func(_ *world, b *broker) { b.beat() }},
	{20, func(_ *world, b *broker) { b.assignDirs() }},
	{3, func(_ *world, b *broker) { b.allocateProducerIDs() }},
	{20, func(_ *world, b *broker) { b.cutOff = false; b.start() }},
	{300, (*world).exerciseReplica},
	{12, (*world).createOne},
	{4, (*world).deleteSome},
	{3, (*world).changeGuard},
	{12, (*world).reshape},
	{5, (*world).changePlan},
	{6, func(w *world, _ *broker) { w.quorum.turn(lost + fate(w.random.IntN(int(overtaken)))) }},
	{10, (*world).changeUse},
	{3, func(w *world, _ *broker) { w.submitFault(fault{w: w, panics: w.oneIn(2), victim: w.anyName()}) }},
	{2, (*world).disturbNode},
	{8, (*world).disturbBroker},
}

func (w *world) step() {
	w.report.Steps++
	w.lossy = true
	if w.bug.step != nil {
		w.bug.step(w)
	}
	total := 0
	for _, m := range moves {
		total += m.weight
	}
	roll := w.random.IntN(total)
	for _, m := range moves {
		roll -= m.weight
		if roll < 0 {
			m.do(w, pick(w.random, w.brokers))
			return
		}
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) deliverOne(*broker) {
	if len(w.network) > 0 {
		w.deliver(w.random.IntN(len(w.network)))
	}
}

func (w *world) exerciseReplica(b *broker) {
	r := pick(w.random, b.replicas())
	switch {
	case r == nil:
	case !r.leads():
		r.follow()
	case w.oneIn(8):
		r.shrink(pick(w.random, r.isr))
	case w.oneIn(2):
		r.expand()
	case w.clients.quiet[b.image.TopicsByID[r.id.Topic].Name]:
	default:
		if t := w.state().Topic(r.id.Topic); t != nil && t.Config.Map()[uncleanKey] != "" {
			w.audit.messages.excuse(r.id)
		}
		r.produce(func(int32) bool { return !w.oneIn(4) })
	}
}

const uncleanKey = "unclean.leader.election.enable"

func (w *world) anyName() string { return "t" + strconv.Itoa(w.random.IntN(topicNames)) }

// changeUse matters only to inactive topics, and leaves the producers of other runs at work.
func (w *world) changeUse(*broker) {
	if w.inactive == "" {
		return
	}
	switch name, c := w.anyName(), w.clients; w.random.IntN(8) {
	case 0:
		c.subscribe(name)
	case 1:
		c.quiet[name] = false
	case 2, 3:
		delete(c.subscribed, name)
	case 4, 5:
		c.quiet[name] = true
	default:
		c.expire(name)
	}
}

func (w *world) createOne(*broker) {
	ask := kmsg.CreateTopicsRequestTopic{
		Topic: w.anyName(), NumPartitions: 1 + w.random.Int32N(3), ReplicationFactor: int16(1 + w.random.IntN(3)),
	}
	if w.oneIn(6) {
		ask.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: uncleanKey, Value: new("true")}}
	} else if w.oneIn(3) {
		ask.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new(strconv.Itoa(1 + w.random.IntN(3)))}}
	}
	w.createTopics(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{ask}})
}

func (w *world) deleteSome(*broker) {
	req := &kmsg.DeleteTopicsRequest{Version: 6}
	for id := range w.state().Topics() {
		if w.oneIn(topicNames) {
			req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: id})
		}
	}
	w.deleteTopics(req)
}

func (w *world) reshape(*broker) {
	name, index := w.anyName(), w.random.Int32N(2)
	switch w.random.IntN(10) {
	case 0:
		w.createPartitions(kmsg.CreatePartitionsRequestTopic{Topic: name, Count: 1 + w.random.Int32N(5)})
	case 1:
		w.elect(w.oneIn(4), nil)
	case 2, 3, 4:
		w.reassign(name, index, nil, true)
	default:
		var target []int32
		for _, i := range w.random.Perm(len(w.brokers))[:1+w.random.IntN(3)] {
			target = append(target, int32(i+1))
		}
		w.reassign(name, index, target, true)
	}
}

func (w *world) disturbNode(*broker) {
	q := w.quorum
	switch n := pick(w.random, q.nodes); {
	case n == q.leader.node:
		w.stall(time.Duration(w.random.Int64N(int64(2 * sessionTimeout))))
	case w.oneIn(2):
		q.restore(n, pick(w.random, []*node{n, q.leader.node}))
	default:
		q.compare(n)
	}
}

func (w *world) disturbBroker(b *broker) {
	if !b.running() || !w.oneIn(w.calm) {
		return
	}
	kind := w.random.IntN(12)
	w.logf("broker %d meets fault %d", b.id, kind)
	switch kind {
	case 0:
		b.cutOff = true
	case 1:
		b.failDir(pick(w.random, b.dirs))
	case 2:
		b.cordoned = slices.Clone(b.dirs[:w.random.IntN(len(b.dirs)+1)])
	case 3:
		w.unregister(b.id)
	case 4, 5, 6:
		b.stopping = b.opened
	case 7:
		b.crash()
		b.metadataCopy = newMetadataCopy()
	case 8:
		failed := b.failed
		b.crash()
		if len(failed) > 0 {
			b.replaceDir(slices.Index(b.dirs, failed[0]))
		}
	default:
		b.crash()
		if w.state().Feature(metadata.ELRFeature) > 0 { // without it, the last member of an ISR is trusted
			b.loseTails()
		}
	}
}

// loseTails drops the messages that a crash found unflushed.
func (b *broker) loseTails() {
	if b.cleanEpoch >= 0 {
		return // it has not opened its logs since it flushed them
	}
	for _, r := range b.logs {
		for keep := r.last.length() / 2; r.last.length() > keep; {
			r.last = r.last.previous
		}
	}
}
