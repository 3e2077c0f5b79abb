package experiment

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

// simBrokers are simulated brokers, whose every record and heartbeat is recorded.
type simBrokers struct {
	*run
	slots   [closeBroker]atomic.Pointer[simbroker.Broker]
	configs [closeBroker]simbroker.Config
	uplinks [closeBroker]uplink
	traffic traffic
}

func (s *simBrokers) dialer() client.Dialer { return s.quorum.throughLines(s.security.dial(superUser)) }

func (s *simBrokers) fleet() (fleet simbroker.Fleet) {
	for i := range s.slots {
		if b := s.slots[i].Load(); b != nil {
			fleet = append(fleet, b)
		}
	}
	return fleet
}

func (s *simBrokers) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i := range s.slots {
		if s.slots[i].Load() != nil {
			continue
		}
		address, err := harness.FreeAddress()
		if err != nil {
			return err
		}
		id := int32(i + 1)
		s.configs[i] = s.quorum.SimConfig(simbroker.Config{
			ID: id, Dialer: s.uplinks[i].dialer(s.dialer()), Listen: address, LogDirs: []uuid.UUID{uuid.New()},
			Activity: &s.traffic.Activity, RejoinISR: true,
			HeartbeatInterval: s.timers.heartbeat, RequestTimeout: s.timers.brokerTimeout,
			OnRecord: s.reader(id), OnExchange: s.noteHeartbeat,
		})
		if err := s.replace(id); err != nil {
			return err
		}
	}
	if err := s.fleet().Fault(); err != nil {
		return harness.Fatal(err)
	}
	return s.fleet().Start(ctx)
}

// replace puts a broker with no metadata log in the place of one that has stopped.
func (s *simBrokers) replace(id int32) error {
	b, err := simbroker.New(s.configs[id-1])
	if err == nil {
		s.slots[id-1].Store(b)
	}
	return err
}

func (s *simBrokers) noteHeartbeat(e simbroker.Exchange) {
	req, ok := e.Request.(*kmsg.BrokerHeartbeatRequest)
	if !ok {
		return
	}
	beat := history.Heartbeat{Broker: req.BrokerID, Node: s.quorum.at(e.Address).ID, Sent: e.Sent.Sub(s.started), Acknowledges: -1}
	if e.Response != nil {
		beat.Answered = s.now()
	}
	if !req.WantFence {
		beat.Acknowledges = req.CurrentMetadataOffset
	}
	s.record(func(h *history.History) { h.Heartbeats = append(h.Heartbeats, beat) })
}

func (s *simBrokers) stop(ctx context.Context, id int32, cleanly bool) {
	b := s.slots[id-1].Load()
	if cleanly {
		ctx, cancel := context.WithTimeout(ctx, 3*attemptTimeout)
		defer cancel()
		_ = b.Shutdown(ctx) // or else it is killed, as a supervisor would
	}
	b.Kill()
}

func (s *simBrokers) silence(id int32) (end func()) {
	s.uplinks[id-1].setBroken(true)
	return func() { s.uplinks[id-1].setBroken(false) }
}

func (s *simBrokers) serve(ctx context.Context) {
	together(ctx, s.allocateProducerIDs, s.watchLeaders, func(ctx context.Context) { s.traffic.run(ctx, s.run) })
}

func (s *simBrokers) allocateProducerIDs(ctx context.Context) {
	quorum := client.NewQuorum(s.dialer(), s.quorum.Addresses())
	defer quorum.Close()
	for turn := 0; sleep(ctx, 3*s.admin.pause); turn++ {
		b := s.slots[turn%len(s.slots)].Load()
		resp, err := (&kmsg.AllocateProducerIDsRequest{BrokerID: b.ID(), BrokerEpoch: b.Status().Epoch}).RequestWith(ctx, quorum)
		if err == nil && resp.ErrorCode == 0 {
			block := history.Block{Start: resp.ProducerIDStart, End: resp.ProducerIDStart + int64(resp.ProducerIDLen)}
			s.record(func(h *history.History) { h.Blocks = append(h.Blocks, block) })
		}
	}
}

func (s *simBrokers) watchLeaders(ctx context.Context) {
	sources := map[*simbroker.Broker]string{} // one that replaces another starts from nothing
	for sleep(ctx, 50*time.Millisecond) {
		for _, b := range s.fleet() {
			if sources[b] == "" {
				sources[b] = fmt.Sprintf("broker %d (disk %d)", b.ID(), len(sources)+1)
			}
			topic, _ := b.Topic(steadyTopic)
			var all []history.Leadership
			for _, p := range topic.Partitions {
				all = append(all, history.Leadership{
					Topic: topic.ID, Partition: p.PartitionID, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
				})
			}
			s.sight(b.ID(), sources[b], int64(s.now()), all)
		}
	}
}

func (s *simBrokers) finish(ctx context.Context) { s.traffic.finish(ctx, s.run) }

func (s *simBrokers) kill() {
	for _, b := range s.fleet() {
		s.retire(b)
	}
}
