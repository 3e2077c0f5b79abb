package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/isr"
)

// commands are what a script may say. Brokers fetch only when told to, and the
// argument pending leaves a command's requests undelivered.
var commands = map[string]func(*script){
	"cluster": func(s *script) { s.boot(); s.heal() },
	"heal":    func(s *script) { s.heal() },
	"wait":    (*script).wait,
	"run":     (*script).runFor,
	"stall":   func(s *script) { s.stall(s.duration("for", 0)) },
	"deliver": func(*script) {},
	"turn":    func(s *script) { s.quorum.turn(committed) },
	"restore": (*script).restoreAll,
	"fail-over": func(s *script) {
		fates := map[string]fate{"lost": lost, "committed": committedLate, "half-staged": halfStaged, "overtaken": overtaken}
		s.quorum.turn(fates[s.text("entries", "lost")])
	},
	"plant":          func(s *script) { s.bug = bugs[s.text("bug", "")].sabotage() },
	"faulty-request": func(s *script) { s.submitFault(s.fault()) },
	"faulty-task":    (*script).addFaultyTask,

	"create":   (*script).create,
	"delete":   (*script).delete,
	"undelete": func(s *script) { s.undelete(s.text("topic", "")) },
	"purge":    func(s *script) { s.purge(s.text("topic", "")) },
	"protect":  func(s *script) { s.protect(s.text("topic", ""), s.text("value", "true")) },
	"grow":     (*script).grow,
	"reassign": func(s *script) {
		s.reassign(s.text("topic", ""), s.index(), digits(s.text("to", "")), !s.d.HasArg("same-width"))
	},
	"cancel":     func(s *script) { s.reassign(s.text("topic", ""), s.index(), nil, true) },
	"elect":      (*script).electLeaders,
	"config":     (*script).configure,
	"unregister": func(s *script) { s.unregister(int32(s.number("broker", 0))) },

	"crash":       each((*script).crash),
	"start":       each(func(_ *script, b *broker) { b.start(); b.beat() }),
	"shut-down":   each(func(_ *script, b *broker) { b.stopping = true; b.beat() }),
	"fetch":       each(func(_ *script, b *broker) { b.sync() }),
	"beat":        each(func(_ *script, b *broker) { b.beat() }),
	"ack":         each(func(_ *script, b *broker) { b.sync(); b.beat() }),
	"assign-dirs": each(func(_ *script, b *broker) { b.sync(); b.assignDirs() }),
	"fail-dir":    each(func(s *script, b *broker) { b.failDir(b.dirs[s.number("dir", 0)]); b.beat() }),
	"replace-dir": each(func(s *script, b *broker) { b.replaceDir(s.number("dir", 0)) }),
	"cordon":      each(func(s *script, b *broker) { b.cordoned = slices.Clone(b.dirs[:s.number("dirs", 1)]); b.beat() }),

	"subscribe":   func(s *script) { s.clients.subscribe(s.text("topic", "")) },
	"unsubscribe": func(s *script) { delete(s.clients.subscribed, s.text("topic", "")) },
	"expire":      func(s *script) { s.clients.expire(s.text("topic", "")) },
	"produce":     (*script).produce,
	"shrink":      func(s *script) { s.leader().shrink(int32(s.number("drop", 0))) },
	"expand":      (*script).expand,
	"alter":       (*script).alter,
	"rejoin":      (*script).rejoin,
	"mass-delete": (*script).massDelete,

	"show":         (*script).showTopics,
	"show-gauges":  (*script).showGauges,
	"show-backlog": (*script).showBacklog,
	"show-isr":     (*script).showISR,
	"show-use":     (*script).showUse,
	"show-moves":   (*script).showMoves,
	"show-disk": each(func(s *script, b *broker) {
		s.printf("broker %d: %d logs, %d deleted, %d stray; read to offset %d of %d",
			b.id, len(b.logs), b.deleted, b.strays, b.end-1, s.state().End-1)
	}),
	"show-totals": func(s *script) {
		s.printf("offline partitions %d, %+v", s.state().Counts.OfflinePartitions, s.state().Counts.Totals)
	},
	"show-left": func(s *script) {
		for _, left := range deletion.LeftBehind(s.state(), metadata.LeftKey{}) {
			s.printf("%s: %d on broker %d, %s", left.Topic, left.Replicas, left.Broker, left.Cause)
		}
	},
	"show-features": func(s *script) { s.printf("%v", s.state().Features()) },
}

func (s *script) index() int32 { return int32(s.number("partition", 0)) }

func (s *script) partition() metadata.PartitionID {
	return metadata.PartitionID{Topic: s.state().TopicNamed(s.text("topic", "")).ID, Index: s.index()}
}

func (s *script) leader() *replica {
	id := s.partition()
	return s.brokers[s.state().Topic(id.Topic).Partition(id.Index).Leader-1].logs[id]
}

func (s *script) wait() {
	for end := s.now.Add(s.duration("for", sessionTimeout+tickLength)); s.now.Before(end); {
		s.tick(min(tickLength, end.Sub(s.now)))
	}
}

// runFor is wait with a network that delivers, and brokers that start, fetch and replicate.
func (s *script) runFor() {
	for end := s.now.Add(s.duration("for", 0)); s.now.Before(end); {
		s.tick(tickLength)
		s.healBrokers()
	}
}

func (s *script) fault() fault {
	return fault{w: s.world, panics: s.d.HasArg("panics"), victim: s.text("deletes", "")}
}

// addFaultyTask makes the first periodic task of this leadership fail in every turn.
func (s *script) addFaultyTask() {
	l, f := s.quorum.leader, s.fault()
	l.Periodic = slices.Insert(l.Periodic, 0, func(d *metadata.Draft, _ time.Time) bool { return f.Decide(l.Core, d) })
}

// restoreAll restarts the followers from a snapshot, and hands one of them the lead.
func (s *script) restoreAll() {
	for _, n := range s.quorum.nodes {
		if n != s.quorum.leader.node {
			s.quorum.restore(n, s.quorum.leader.node)
		}
	}
	s.quorum.turn(lost)
}

func (s *script) create() {
	req := &kmsg.CreateTopicsRequest{ValidateOnly: s.d.HasArg("validate-only")}
	for _, name := range s.names() {
		ask := kmsg.CreateTopicsRequestTopic{
			Topic: name, NumPartitions: int32(s.number("partitions", -1)), ReplicationFactor: int16(s.number("replicas", -1)),
		}
		for i, replicas := range s.texts("on") {
			ask.ReplicaAssignment = append(ask.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{
				Partition: int32(i), Replicas: digits(replicas),
			})
		}
		for _, setting := range s.texts("config") {
			key, value, _ := strings.Cut(setting, ":")
			ask.Configs = append(ask.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
		req.Topics = append(req.Topics, ask)
	}
	s.createTopics(req)
}

func (s *script) delete() {
	req := &kmsg.DeleteTopicsRequest{Version: int16(s.number("version", 6)), TopicNames: s.names()}
	for _, name := range s.names() {
		req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	if s.d.HasArg("id") {
		if req.Topics == nil {
			req.Topics = make([]kmsg.DeleteTopicsRequestTopic, 1)
		}
		req.Topics[0].TopicID = uuid.UUID{0: byte(s.number("id", 0))}
	}
	s.deleteTopics(req)
}

func (s *script) grow() {
	var asks []kmsg.CreatePartitionsRequestTopic
	for _, name := range s.names() {
		ask := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: int32(s.number("to", 0))}
		for _, replicas := range s.texts("on") {
			ask.Assignment = append(ask.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: digits(replicas)})
		}
		asks = append(asks, ask)
	}
	s.createPartitions(asks...)
}

func (s *script) electLeaders() {
	var partitions []kmsg.ElectLeadersRequestTopic
	for _, name := range s.names() {
		partitions = append(partitions, kmsg.ElectLeadersRequestTopic{Topic: name, Partitions: []int32{s.index()}})
	}
	s.elect(s.d.HasArg("unclean"), partitions)
}

func (s *script) configure() {
	record := &kraft.Config{
		ResourceType: kraft.ConfigTopic, ResourceName: s.text("topic", ""), Name: s.text("key", ""), Value: new(s.text("value", "")),
	}
	s.request(once(func(d *metadata.Draft) { d.Publish(record) }), func() {})
}

func (s *script) crash(b *broker) {
	switch b.crash(); s.text("lose", "") {
	case "tail":
		b.loseTails()
	case "metadata":
		b.metadataCopy = newMetadataCopy()
	}
}

func (s *script) produce() {
	for _, b := range s.brokers {
		b.sync()
	}
	acked := s.leader().produce(func(id int32) bool { return !slices.Contains(digits(s.text("stalled", "")), id) })
	s.logf("acknowledged: %t", acked)
}

func (s *script) expand() {
	s.brokers[s.number("add", 0)-1].logs[s.partition()].follow()
	s.leader().expand()
}

// alter sends an AlterPartition that is right but for what the arguments say.
func (s *script) alter() {
	id := s.partition()
	p := s.state().Topic(id.Topic).Partition(0)
	ask := kmsg.AlterPartitionRequestTopicPartition{
		Partition: id.Index, LeaderRecoveryState: int8(s.number("recovery", 0)),
		LeaderEpoch: p.LeaderEpoch + int32(s.number("leader-epoch", 0)), PartitionEpoch: p.PartitionEpoch + int32(s.number("partition-epoch", 0)),
	}
	for _, member := range digits(s.text("isr", "")) {
		ask.NewEpochISR = append(ask.NewEpochISR, kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{
			BrokerID: member, BrokerEpoch: int64(s.number("member-epoch", -1)),
		})
	}
	id.Topic[0] += byte(count(s.d.HasArg("unknown-id")))
	req := alterRequest(s.brokers[s.number("from", int(p.Leader))-1], id.Topic, ask)
	req.BrokerEpoch += int64(s.number("broker-epoch", 0))
	resp := new(kmsg.AlterPartitionResponse)
	s.request(with(s.quorum.leader.ISR, isr.AlterPartition(req, resp)), func() {
		if resp.ErrorCode != 0 {
			s.logf("whole request: %s", codeName(resp.ErrorCode))
		} else if r := resp.Topics[0].Partitions[0]; r.ErrorCode != 0 {
			s.logf("%s", codeName(r.ErrorCode))
		} else {
			s.logf("ok: isr=%v epochs=%d/%d", r.ISR, r.LeaderEpoch, r.PartitionEpoch)
		}
	})
}

// rejoin lets a broker back into every ISR of a topic, in requests that are evenly spread.
func (s *script) rejoin() {
	t, requests, out := s.state().TopicNamed(s.text("topic", "")), s.number("requests", 1), s.trace
	each, moves := int(t.Size())/requests, 0
	s.trace = nil
	for request := range requests {
		byLeader := map[metadata.BrokerID][]kmsg.AlterPartitionRequestTopicPartition{}
		for index := int32(request * each); index < int32((request+1)*each); index++ {
			p := t.Partition(index)
			byLeader[p.Leader] = append(byLeader[p.Leader], kmsg.AlterPartitionRequestTopicPartition{
				Partition: index, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, NewISR: p.AppendBrokers(nil),
			})
		}
		for _, leader := range slices.Sorted(maps.Keys(byLeader)) {
			req := alterRequest(s.brokers[leader-1], t.ID, byLeader[leader]...)
			s.request(with(s.quorum.leader.ISR, isr.AlterPartition(req, new(kmsg.AlterPartitionResponse))), func() {})
		}
		s.tick(s.duration("over", 0) / time.Duration(requests))
		moves += count(s.brokers[0].fetch(1 << 30))
	}
	for s.quorum.released() < s.state().End {
		s.tick(tickLength)
	}
	s.trace = out
	s.printf("broker 1 got records in %d fetches", moves+count(s.brokers[0].fetch(1<<30)))
}

// massDelete shows each turn of a large deletion, with a creation arriving before each.
func (s *script) massDelete() {
	out := s.trace
	for turn := 1; turn == 1 || s.quorum.leader.unanswered > 0; turn++ {
		name := "other" + strconv.Itoa(turn)
		s.createTopics(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}})
		if turn == 1 {
			s.delete()
		}
		s.trace = nil
		s.tick(tickLength)
		s.trace = out
		c := s.state().Counts
		s.printf("turn %d: %d removed, %d others created, %d partitions offline",
			turn, c.RemovedTopics, len(s.audit.created), c.OfflinePartitions)
	}
}

func (s *script) showTopics() {
	for _, name := range s.names() {
		t := s.state().TopicNamed(name)
		if t == nil {
			s.printf("%s does not exist", name)
			continue
		}
		for index, p := range t.Partitions() {
			var states []string
			for _, r := range p.Replicas {
				states = append(states, strings.TrimSuffix(r.State.String(), "Replica"))
			}
			s.printf("%s-%d %s states=%v", name, index, describePartition(&s.audit.truth.Topics[name].Partitions[index]), states)
		}
	}
}

func (s *script) showUse() {
	for _, name := range s.names() {
		if t := s.state().TopicNamed(name); t != nil {
			usage := s.state().Usage(t.ID)
			s.printf("%s is %s: %s", name, usage.Stage(), usage.Reason)
		} else {
			s.printf("%s does not exist", name)
		}
	}
}

// showGauges prints topics / replicas / ineligible topics / ineligible replicas.
func (s *script) showGauges() {
	g := deletion.Measure(s.state())
	for _, n := range s.quorum.nodes {
		s.quorum.compare(n)
	}
	s.printf("%d / %d / %d / %d", g.Topics, g.Replicas, g.IneligibleTopics, g.IneligibleReplicas)
}

func (s *script) showBacklog() {
	for entry := range deletion.Backlog(s.state(), deletion.Place{}) {
		p := entry.Describe(s.state(), s.now)
		s.printf("%s: %d replicas, queued=%t, age %d ms", entry.Name, p.Replicas, p.Queued, p.AgeMs)
		if p.Grace != nil {
			s.printf("  grace: %s, %d ms left", p.Grace.Phase, p.Grace.LeftMs)
		}
		for _, wait := range p.Waits {
			line := fmt.Sprintf("  %d on broker %d, %s %s", wait.Replicas, wait.Broker, wait.Reason, wait.Command)
			s.printf("%s", strings.TrimRight(line, " "))
		}
	}
}

func (s *script) showISR() {
	c := s.quorum.leader.ISRStats.Read()
	for cause, n := range c.EarlyReleases {
		if n == 0 {
			delete(c.EarlyReleases, cause)
		}
	}
	s.printf("changes=%d propagations=%d held=%d early=%v", c.Changes, c.Propagations, c.Held, c.EarlyReleases)
}

func (s *script) showMoves() {
	resp := new(kmsg.ListPartitionReassignmentsResponse)
	topics.ListReassignments(s.state(), new(kmsg.ListPartitionReassignmentsRequest), resp)
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			s.printf("%s-%d replicas=%v adding=%v removing=%v", t.Topic, p.Partition, p.Replicas, p.AddingReplicas, p.RemovingReplicas)
		}
	}
	for _, since := range s.state().Reassignments(metadata.PartitionID{}) {
		s.printf("for %s", s.now.Sub(since))
	}
}
