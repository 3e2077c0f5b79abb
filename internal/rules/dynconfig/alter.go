package dynconfig

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/statemachine"
)

// edits are the new values of a resource's keys. Nil deletes.
type edits map[string]*string

// ask is one resource of a request.
type ask struct {
	metadata.Resource
	edit func(current metadata.Config) (edits, error)
}

// IncrementalAlterConfigs decides a request that names no logger. forwarded
// says that a broker has sent it on, and so has checked a broker's values.
func (r Rules) IncrementalAlterConfigs(
	d *metadata.Draft, caller request.Caller, forwarded bool,
	req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse,
) {
	asks := make([]ask, len(req.Resources))
	for i, resource := range req.Resources {
		asks[i] = ask{metadata.Resource{Type: resource.ResourceType, Name: resource.ResourceName}, func(current metadata.Config) (edits, error) {
			return r.increments(resource, current)
		}}
	}
	batch := alteration{Rules: r, draft: d, caller: caller, forwarded: forwarded}
	batch.decide(asks, req.ValidateOnly, func(result kmsg.AlterConfigsResponseResource) {
		resp.Resources = append(resp.Resources, kmsg.IncrementalAlterConfigsResponseResource(result))
	})
}

// AlterConfigs is like IncrementalAlterConfigs, but deletes the keys that the
// request leaves out. Ours stay unless it names them: brokers hide them, so a
// tool that writes back what it has read would drop a guard that it never saw.
func (r Rules) AlterConfigs(
	d *metadata.Draft, caller request.Caller, forwarded bool, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse,
) {
	asks := make([]ask, len(req.Resources))
	for i, resource := range req.Resources {
		asks[i] = ask{metadata.Resource{Type: resource.ResourceType, Name: resource.ResourceName}, func(current metadata.Config) (edits, error) {
			return replacement(resource, current), nil
		}}
	}
	batch := alteration{Rules: r, draft: d, caller: caller, forwarded: forwarded}
	batch.decide(asks, req.ValidateOnly, func(result kmsg.AlterConfigsResponseResource) {
		resp.Resources = append(resp.Resources, result)
	})
}

func replacement(resource kmsg.AlterConfigsRequestResource, current metadata.Config) edits {
	values := edits{}
	for _, entry := range current {
		if !ownconfig.Is(entry.Key) {
			values[entry.Key] = nil
		}
	}
	for _, entry := range resource.Configs {
		values[entry.Name] = entry.Value
	}
	return values
}

// increments takes the last operation on each key, as Kafka does.
func (r Rules) increments(resource kmsg.IncrementalAlterConfigsRequestResource, current metadata.Config) (edits, error) {
	values := edits{}
	for _, entry := range slices.Backward(resource.Configs) {
		if _, decided := values[entry.Name]; decided {
			continue
		}
		value, err := r.increment(configdef.Resource(resource.ResourceType), entry, current)
		if err != nil {
			return nil, err
		}
		values[entry.Name] = value
	}
	return values, nil
}

func (r Rules) increment(
	kind configdef.Resource, entry kmsg.IncrementalAlterConfigsRequestResourceConfig, current metadata.Config,
) (*string, error) {
	combine := r.Schema.Append
	switch entry.Op {
	case kmsg.IncrementalAlterConfigOpSet:
		return entry.Value, nil
	case kmsg.IncrementalAlterConfigOpDelete:
		return nil, nil
	case kmsg.IncrementalAlterConfigOpAppend:
	case kmsg.IncrementalAlterConfigOpSubtract:
		combine = r.Schema.Subtract
	default:
		return nil, request.Refuse(kerr.InvalidRequest, "Operation %d on %.200s is unknown.", entry.Op, entry.Name)
	}
	if kind == configdef.ClientMetrics {
		return nil, request.Refuse(kerr.InvalidConfig, "The keys of client metrics can only be set or deleted.")
	}
	if entry.Value == nil {
		return nil, request.Refuse(kerr.InvalidRequest, "%v on %.200s needs a value.", entry.Op, entry.Name)
	}
	value, err := combine(kind, entry.Name, current.Get, *entry.Value)
	return &value, err
}

// alteration gathers the changes of one request. Those that pass are written together.
type alteration struct {
	Rules
	draft     *metadata.Draft
	caller    request.Caller
	forwarded bool
	policy    *policy.Policy

	change metadata.Change
	minISR []metadata.Resource // those whose min.insync.replicas it writes
}

func (a *alteration) decide(asks []ask, validateOnly bool, answer func(kmsg.AlterConfigsResponseResource)) {
	a.policy = a.Policy.For(&a.draft.State, a.caller, validateOnly)
	repeated := request.Repeated(asks, func(a *ask) metadata.Resource { return a.Resource })
	answered := map[metadata.Resource]bool{}
	for _, ask := range asks {
		if answered[ask.Resource] {
			continue
		}
		answered[ask.Resource] = true
		result := kmsg.AlterConfigsResponseResource{ResourceType: ask.Type, ResourceName: ask.Name}
		result.ErrorCode, result.ErrorMessage = request.Outcome(a.admit(ask, repeated[ask.Resource]))
		answer(result)
	}
	if !validateOnly {
		stale := a.staleELRs()
		a.change.WriteAfter(a.draft, len(stale), func() { a.Machine.ForgetEligible(a.draft, stale) })
	}
}

func (a *alteration) admit(ask ask, repeated bool) error {
	if err := checkType(ask.Type); err != nil {
		return err
	}
	if repeated {
		return request.Refuse(kerr.InvalidRequest, "The request names this resource more than once.")
	}
	if err := authorize(a.caller, kmsg.ACLOperationAlterConfigs, ask.Resource); err != nil {
		return err
	}
	current := a.draft.Config(ask.Resource)
	values, err := ask.edit(current)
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
	if err := a.check(ask.Resource, current, values); err != nil {
		return err
	}
	return a.add(ask.Resource, values)
}

func (a *alteration) add(r metadata.Resource, values edits) error {
	records := make([]kraft.Record, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		records = append(records, &kraft.Config{ResourceType: int8(r.Type), ResourceName: r.Name, Name: key, Value: values[key]})
	}
	if err := a.change.Add(records...); err != nil {
		return err
	}
	if _, written := values[features.MinISRKey]; written {
		a.minISR = append(a.minISR, r)
	}
	return nil
}

// staleELRs returns the partitions whose eligible replicas were chosen under a
// min.insync.replicas that the request replaces.
func (a *alteration) staleELRs() (ids []metadata.PartitionID) {
	if !a.draft.ELREnabled() {
		return nil
	}
	if slices.Contains(a.minISR, metadata.ClusterDefault) {
		return statemachine.AllEligible(a.draft)
	}
	for _, r := range a.minISR {
		ids = statemachine.AppendEligible(ids, a.draft.TopicNamed(r.Name))
	}
	return ids
}
