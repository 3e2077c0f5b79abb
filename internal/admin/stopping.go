package admin

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/writer"
)

func (c Config) brokersSafeToStop(ctx context.Context, _ request.Caller, ids []int32) (adminapi.StopRisk, error) {
	s, rules, err := c.latestState(ctx)
	if err != nil {
		return adminapi.StopRisk{}, err
	}
	leader := c.Controller.Leader()
	if leader == nil {
		return adminapi.StopRisk{}, writer.ErrMoved
	}
	stop := stop{State: s, stopping: brokerIDs(ids), defaultMinISR: rules.Machine.DefaultMinISR(s)}
	for _, id := range stop.stopping {
		if s.Broker(id) == nil {
			return adminapi.StopRisk{}, request.Refuse(kerr.BrokerIDNotRegistered, "Broker %d is not registered.", id)
		}
	}
	// A broker that has just died stays in its ISRs until it is fenced.
	soon := time.Now().Add(rules.SessionTimeout / 2)
	for _, b := range s.Brokers() {
		if b.Active() && !slices.Contains(stop.stopping, b.ID) && !leader.Feed.Sessions.Serving(b, soon) {
			stop.silent = append(stop.silent, int32(b.ID))
		}
	}
	return stop.risk(), nil
}

// stop is the stopping of some brokers, as it would be in a state.
type stop struct {
	*metadata.State
	stopping      []metadata.BrokerID
	silent        []int32
	defaultMinISR int
}

func (s stop) risk() adminapi.StopRisk {
	risk := adminapi.StopRisk{Topics: []adminapi.TopicAtRisk{}, Silent: append([]int32{}, s.silent...)}
	for _, id := range s.TopicNames("") {
		topic := s.riskTo(s.Topic(id))
		if topic.Offline+topic.UnderMinISR == 0 {
			continue
		}
		risk.TopicCount++
		risk.Offline, risk.UnderMinISR = risk.Offline+topic.Offline, risk.UnderMinISR+topic.UnderMinISR
		if len(risk.Topics) < adminapi.MaxLimit {
			risk.Topics = append(risk.Topics, topic)
		}
	}
	risk.Safe = risk.TopicCount == 0
	return risk
}

func (s stop) riskTo(t *metadata.Topic) adminapi.TopicAtRisk {
	topic, setting := adminapi.TopicAtRisk{Name: t.Name}, t.Config.MinISR(s.defaultMinISR)
	if t.Suspended() {
		return topic
	}
	for _, p := range t.Partitions() {
		var lost, kept, others int
		for _, r := range p.Replicas {
			inSync := r.Is(metadata.InISR) && s.CanServe(r)
			if slices.Contains(s.stopping, r.Broker) {
				lost += oneIf(inSync)
			} else {
				others++
				kept += oneIf(inSync && !slices.Contains(s.silent, int32(r.Broker)))
			}
		}
		if lost == 0 || kept >= p.MinISR(setting) {
			continue
		}
		topic.Offline, topic.UnderMinISR = topic.Offline+oneIf(kept == 0), topic.UnderMinISR+oneIf(kept > 0)
		topic.TooFewReplicas = topic.TooFewReplicas || others < p.MinISR(setting)
	}
	return topic
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
