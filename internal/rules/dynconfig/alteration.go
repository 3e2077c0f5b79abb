package dynconfig

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/statemachine"
)

// alteration is a request of either kind that changes configs.
type alteration struct {
	Rules
	caller                  request.Caller
	forwarded, validateOnly bool

	asks     []*ask // the first for each resource
	repeated map[metadata.Resource]bool
	items    *metadata.Items
	edit     func(index int, current metadata.Config) (edits, error)
	answer   func(item int, result kmsg.AlterConfigsResponseResource)
}

func newAlteration(r Rules, caller request.Caller, forwarded, validateOnly bool, asks []ask) *alteration {
	a := &alteration{Rules: r, caller: caller, forwarded: forwarded, validateOnly: validateOnly}
	a.asks, a.repeated = metadata.Distinct(asks, func(a *ask) metadata.Resource { return a.Resource })
	a.items = metadata.NewItems(len(a.asks))
	return a
}

func (a *alteration) decide(d *metadata.Draft) (done bool) {
	return a.items.Decide(d, func(dryRun bool) metadata.Batch {
		return &batch{alteration: a, draft: d, policy: a.Policy.For(&d.State, a.caller, dryRun || a.validateOnly)}
	})
}

// batch gathers the changes that are written together. It implements metadata.Batch.
type batch struct {
	*alteration
	draft  *metadata.Draft
	policy *policy.Policy

	change metadata.Change
	minISR []metadata.Resource // those whose min.insync.replicas it writes
}

func (b *batch) Decide(item int) (records int) {
	ask, before := b.asks[item], b.change.Len()
	result := kmsg.AlterConfigsResponseResource{ResourceType: ask.Type, ResourceName: ask.Name}
	result.ErrorCode, result.ErrorMessage = request.Outcome(b.admit(ask))
	b.answer(item, result)
	return b.change.Len() - before
}

func (b *batch) Write() {
	if !b.validateOnly {
		stale := b.staleELRs()
		b.change.WriteAfter(b.draft, len(stale), func() { b.Machine.ForgetEligible(b.draft, stale) })
	}
}

func (b *batch) admit(ask *ask) error {
	if err := checkType(ask.Type); err != nil {
		return err
	}
	if b.repeated[ask.Resource] {
		return request.Refuse(kerr.InvalidRequest, "The request names this resource more than once.")
	}
	if err := authorize(b.caller, kmsg.ACLOperationAlterConfigs, ask.Resource); err != nil {
		return err
	}
	if ask.entries > metadata.AtomicRecords {
		return errTooManyKeys
	}
	current := b.draft.Config(ask.Resource)
	b.draft.Spend((1 + ask.entries + len(current)) * metadata.ItemEffort)
	values, err := b.edit(ask.index, current)
	if err != nil {
		return err
	}
	// A broker reloads a key store when it sees its setting again, so only
	// other resources drop what does not change.
	if ask.Type != kmsg.ConfigResourceTypeBroker {
		maps.DeleteFunc(values, func(key string, value *string) bool {
			old, set := current.Get(key)
			return value == nil && !set || value != nil && set && *value == old
		})
	}
	if err := b.check(ask.Resource, current, values); err != nil {
		return err
	}
	return b.add(ask.Resource, values)
}

func (b *batch) add(r metadata.Resource, values edits) error {
	records := make([]kraft.Record, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		records = append(records, &kraft.Config{ResourceType: int8(r.Type), ResourceName: r.Name, Name: key, Value: values[key]})
	}
	if err := b.change.Add(records...); err != nil {
		return err
	}
	if _, written := values[features.MinISRKey]; written {
		b.minISR = append(b.minISR, r)
	}
	return nil
}

// staleELRs returns the partitions whose eligible replicas were chosen under a
// min.insync.replicas that the request replaces.
func (b *batch) staleELRs() (ids []metadata.PartitionID) {
	if !b.draft.ELREnabled() {
		return nil
	}
	if slices.Contains(b.minISR, metadata.ClusterDefault) {
		return statemachine.AllEligible(b.draft)
	}
	for _, r := range b.minISR {
		ids = statemachine.AppendEligible(ids, b.draft.TopicNamed(r.Name))
	}
	return ids
}
