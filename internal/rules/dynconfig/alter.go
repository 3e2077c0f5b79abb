package dynconfig

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

// edits are the new values of a resource's keys. Nil deletes.
type edits map[string]*string

// Job decides a slice of a request, and reports whether it was the last.
type Job func(*metadata.Draft) (done bool)

// ask is one resource of a request.
type ask struct {
	metadata.Resource
	index   int // in the request
	entries int
}

// IncrementalAlterConfigs returns the job that decides a request which names no logger.
// forwarded says that a broker has sent it on, and so has checked a broker's values.
func (r Rules) IncrementalAlterConfigs(
	caller request.Caller, forwarded bool, req *kmsg.IncrementalAlterConfigsRequest, resp *kmsg.IncrementalAlterConfigsResponse,
) Job {
	asks := make([]ask, len(req.Resources))
	for i, resource := range req.Resources {
		asks[i] = ask{metadata.Resource{Type: resource.ResourceType, Name: resource.ResourceName}, i, len(resource.Configs)}
	}
	a := newAlteration(r, caller, forwarded, req.ValidateOnly, asks)
	a.edit = func(index int, current metadata.Config) (edits, error) {
		return r.increments(req.Resources[index], current)
	}
	resp.Resources = make([]kmsg.IncrementalAlterConfigsResponseResource, len(a.asks))
	a.answer = func(item int, result kmsg.AlterConfigsResponseResource) {
		resp.Resources[item] = kmsg.IncrementalAlterConfigsResponseResource(result)
	}
	return a.decide
}

// AlterConfigs is like IncrementalAlterConfigs, but deletes the keys that the
// request leaves out. Ours stay unless it names them: brokers hide them, so a
// tool that writes back what it has read would drop a guard that it never saw.
func (r Rules) AlterConfigs(caller request.Caller, forwarded bool, req *kmsg.AlterConfigsRequest, resp *kmsg.AlterConfigsResponse) Job {
	asks := make([]ask, len(req.Resources))
	for i, resource := range req.Resources {
		asks[i] = ask{metadata.Resource{Type: resource.ResourceType, Name: resource.ResourceName}, i, len(resource.Configs)}
	}
	a := newAlteration(r, caller, forwarded, req.ValidateOnly, asks)
	a.edit = func(index int, current metadata.Config) (edits, error) {
		return replacement(req.Resources[index], current), nil
	}
	resp.Resources = make([]kmsg.AlterConfigsResponseResource, len(a.asks))
	a.answer = func(item int, result kmsg.AlterConfigsResponseResource) { resp.Resources[item] = result }
	return a.decide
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
