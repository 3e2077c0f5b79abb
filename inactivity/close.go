package inactivity

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
)

// Close closes a topic by hand, however short its idle time. The survey gives
// the offsets against which a later write shows.
func (r *Rules) Close(d *metadata.Draft, name string, survey *Survey) error {
	t, settings, err := r.find(&d.State, name)
	if err != nil {
		return err
	}
	e := r.evaluate(&d.State, settings, t, survey, false, d.Watch().Clock)
	group, subscribed := survey.subscriber(t, noSubscriptions)
	switch stage, doubt := d.Usage(t.ID).Closure.Stage, cmp.Or(survey.blindness(&d.State), e.seen.doubt); {
	case stage == metadata.StageClosing || stage == metadata.StageClosed:
		return nil
	case e.policy.exemption != "":
		return request.Refuse(kerr.PolicyViolation, "Topic %q is exempt: %s.", name, e.policy.exemption)
	case stage == metadata.StageReopening || t.Reassigning():
		return request.Refuse(kerr.ReassignmentInProgress, "Topic %q is being moved.", name)
	case subscribed:
		return request.Refuse(kerr.GroupSubscribedToTopic, "Group %.200q subscribes to topic %q, and would reopen it.", group, name)
	case doubt != "":
		return request.Refuse(kerr.BrokerNotAvailable, "Whether topic %q is in use is unknown: %s.", name, doubt)
	}
	if e.period.ends != e.seen.ends {
		e.period = idlePeriod{e.seen.ends, e.clock}
	}
	mark(d, t.ID, e.quiet(metadata.StageIdle, "it was closed by hand"))
	r.close(d, settings, t, "an operator asked")
	return nil
}

// Reopen reopens a topic by hand, and starts its idle time afresh.
func (r *Rules) Reopen(d *metadata.Draft, name string) error {
	t, settings, err := r.find(&d.State, name)
	if err != nil {
		return err
	}
	if usage := d.Usage(t.ID); !usage.Closure.Open() && usage.Closure.Stage != metadata.StageReopening {
		r.wake(d, t, "it was reopened by hand", usage.LastError)
		r.reopen(d, settings, t, "an operator asked")
	}
	return nil
}

func (r *Rules) find(s *metadata.State, name string) (*metadata.Topic, *Settings, error) {
	t := s.TopicNamed(name)
	if t == nil || t.Queued != nil {
		return nil, nil, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %.300q does not exist.", name)
	}
	settings, err := r.Config.Settings(s)
	if err != nil {
		return nil, nil, request.Refuse(kerr.InvalidConfig, "%v.", err)
	}
	return t, &settings, nil
}

// wake counts a topic as used now, so that it is not closed again at once.
func (r *Rules) wake(d *metadata.Draft, t *metadata.Topic, reason, lastError string) {
	delete(r.recent, t.ID)
	mark(d, t.ID, metadata.Use{Verdict: metadata.StageActive, Reason: reason, LastError: lastError})
}

// close queues a topic's move aside. With too few brokers for that, the topic
// is closed where it is, and a later sweep tries again.
func (r *Rules) close(d *metadata.Draft, settings *Settings, t *metadata.Topic, why string) {
	closure := metadata.Closure{Stage: metadata.StageClosed, Route: r.routeAside(&d.State, settings, t)}
	if closure.Route != nil {
		closure.Stage = metadata.StageClosing
	}
	usage := d.Usage(t.ID)
	if usage.Closure == closure {
		return
	}
	r.Log.Info("closing a topic", "topic", t.Name, "reason", why, "moves_aside", closure.Route != nil)
	d.Append(&metadata.MarkClosure{Topic: t.ID, Closure: closure})
	if usage.Closure.Open() {
		editWatch(d, func(w *metadata.Watch) { w.Closed++ })
	}
}

func (r *Rules) routeAside(s *metadata.State, settings *Settings, t *metadata.Topic) *metadata.Route {
	if len(settings.closeBrokers) == 0 {
		return nil
	}
	route, widest := new(metadata.Route), 0
	for _, p := range t.Partitions() {
		route.Home, widest = append(route.Home, mover.Destination(p)), max(widest, len(p.Replicas))
	}
	aside, err := r.Topics.Place(s, t.Size(), widest, func(b *metadata.Broker) bool {
		return b.Active() && slices.Contains(settings.closeBrokers, b.ID)
	})
	if err != nil {
		return nil
	}
	for index, home := range route.Home {
		route.Aside = append(route.Aside, aside[index][:len(home)])
	}
	return route
}

// reopen queues a closed or closing topic's move back.
func (r *Rules) reopen(d *metadata.Draft, settings *Settings, t *metadata.Topic, why string) {
	r.Log.Info("reopening a topic", "topic", t.Name, "reason", why)
	editWatch(d, func(w *metadata.Watch) { w.Reopened++ })
	if route := d.Usage(t.ID).Closure.Route; route != nil {
		r.sendHome(d, settings, t, route, registered)
	} else {
		d.Append(&metadata.MarkClosure{Topic: t.ID})
	}
}

// sendHome starts the way back from the first partition, to the former brokers
// that are fit and to others in place of the rest.
func (r *Rules) sendHome(d *metadata.Draft, settings *Settings, t *metadata.Topic, route *metadata.Route, fit func(*metadata.Broker) bool) {
	back := &metadata.Route{Home: slices.Clone(route.Home), Aside: route.Aside}
	for index, home := range route.Home {
		p := t.Partition(int32(index))
		kept := slices.DeleteFunc(slices.Clone(home), func(id metadata.BrokerID) bool { return !takes(d.Broker(id), p) || !fit(d.Broker(id)) })
		width := len(home)
		if settings.isAside(p, route.Aside[index]) {
			width = max(width, len(mover.Destination(p))) // an operator may have added replicas there
		}
		kept = r.fill(&d.State, settings, p, width, kept, home)
		if len(kept) == width { // a partition never gets narrower
			back.Home[index] = kept
		}
	}
	d.Append(&metadata.MarkClosure{Topic: t.ID, Closure: metadata.Closure{Stage: metadata.StageReopening, Route: back}})
}

// takes reports whether a partition may be assigned to a broker.
func takes(b *metadata.Broker, p metadata.Partition) bool {
	return b != nil && (b.TakesReplicas() || p.Replica(b.ID) != nil)
}

// fill adds brokers until there are enough: serving ones that are
// up, then former ones that are down, and last those that hold the partition now.
func (r *Rules) fill(
	s *metadata.State, settings *Settings, p metadata.Partition, width int, brokers, home []metadata.BrokerID,
) []metadata.BrokerID {
	for len(brokers) < width {
		spare, err := r.Topics.Place(s, 1, 1, func(b *metadata.Broker) bool {
			return b.Active() && !slices.Contains(brokers, b.ID) && !slices.Contains(settings.closeBrokers, b.ID)
		})
		if err != nil {
			break
		}
		brokers = append(brokers, spare[0][0])
	}
	for _, id := range slices.Concat(home, mover.Destination(p)) {
		if len(brokers) < width && takes(s.Broker(id), p) && !slices.Contains(brokers, id) {
			brokers = append(brokers, id)
		}
	}
	return brokers
}

func registered(b *metadata.Broker) bool { return b != nil }

// yieldIfReassigned reopens a topic of which an operator has taken a partition
// elsewhere. That partition stays where the operator wants it.
func (r *Rules) yieldIfReassigned(d *metadata.Draft, settings *Settings, t *metadata.Topic, closure metadata.Closure) (yielded bool) {
	for index, home := range closure.Route.Home {
		p := t.Partition(int32(index))
		ours := settings.isAside(p, closure.Route.Aside[index])
		if int32(index) >= closure.Started {
			ours = !p.Reassigning() && mover.HeadsFor(p, home)
		}
		if !ours {
			const why = "an operator reassigned it"
			r.wake(d, t, why, "closing gave way to an operator's reassignment")
			r.reopen(d, settings, t, why)
			return true
		}
	}
	return false
}

// isAside reports whether a partition is on, or heads for, the brokers planned
// for it. An operator may also move it from one close broker to another.
func (s *Settings) isAside(p metadata.Partition, planned []metadata.BrokerID) bool {
	return mover.HeadsFor(p, planned) || !slices.ContainsFunc(p.Replicas, func(r metadata.Replica) bool {
		return !r.Is(metadata.Removing) && !slices.Contains(s.closeBrokers, r.Broker)
	})
}
