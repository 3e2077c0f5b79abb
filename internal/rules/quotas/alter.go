// Package quotas holds the rules of client quotas, and enforces the one that is
// the controller's own: the rate at which partitions are created and deleted (KIP-599).
//
// It knows nothing of Raft, sockets or the clock.
package quotas

import (
	"math"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

const mutationRate = "controller_mutation_rate"

// key says what a quota may be set on, and to what.
type key struct {
	onIP  bool
	whole bool
	max   float64
}

var keys = map[string]key{
	"producer_byte_rate":       {whole: true, max: math.MaxInt64},
	"consumer_byte_rate":       {whole: true, max: math.MaxInt64},
	"request_percentage":       {max: math.MaxFloat64},
	mutationRate:               {max: math.MaxFloat64},
	"connection_creation_rate": {onIP: true, whole: true, max: math.MaxInt32},
}

// HostNames returns the ip entities of a request that are not addresses.
// Brokers look them up, so one is accepted only if it resolves.
func HostNames(req *kmsg.AlterClientQuotasRequest) (names []string) {
	for _, entry := range req.Entries {
		for _, part := range entry.Entity {
			if part.Type == "ip" && part.Name != nil && *part.Name != "" && !isAddress(*part.Name) {
				names = append(names, *part.Name)
			}
		}
	}
	return names
}

func isAddress(name string) bool {
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.Zone() == ""
}

// Alter returns the function that decides a request (KIP-546), a slice at a
// time, given which of its HostNames resolve.
func Alter(resolved map[string]bool, req *kmsg.AlterClientQuotasRequest, resp *kmsg.AlterClientQuotasResponse) func(*metadata.Draft) bool {
	asks := parseEntries(req.Entries, resolved)
	resp.Entries = make([]kmsg.AlterClientQuotasResponseEntry, len(asks))
	items := metadata.NewItems(len(asks))
	return func(d *metadata.Draft) bool {
		return items.DecideChange(d, req.ValidateOnly, func(change *metadata.Change, i int) {
			err := asks[i].err
			if err == nil {
				err = alter(&d.State, change, asks[i].entity, asks[i].entry.Ops)
			}
			resp.Entries[i] = Answer(*asks[i].entry, err)
		})
	}
}

// maxOps is far more than there are quotas.
const maxOps = 1000

// ask is one entry of a request, as far as it can be judged without the state.
type ask struct {
	entry  *kmsg.AlterClientQuotasRequestEntry
	entity metadata.QuotaEntity
	err    error
}

// parseEntries makes one refusal of all the entries that have the same entity.
func parseEntries(entries []kmsg.AlterClientQuotasRequestEntry, resolved map[string]bool) (asks []ask) {
	places := map[metadata.QuotaEntity]int{}
	for i := range entries {
		entity, err := parseEntity(entries[i].Entity, resolved)
		if len(entries[i].Ops) > maxOps {
			entity, err = metadata.QuotaEntity{}, request.Refuse(kerr.InvalidRequest, "One entity may have at most %d changes.", maxOps)
		}
		if first, seen := places[entity]; seen && err == nil {
			asks[first].err = request.Refuse(kerr.InvalidRequest, "The request names this entity more than once.")
			continue
		}
		places[entity] = len(asks)
		asks = append(asks, ask{&entries[i], entity, err})
	}
	return asks
}

// Answer reports the outcome of one entry of a request.
func Answer(entry kmsg.AlterClientQuotasRequestEntry, err error) (result kmsg.AlterClientQuotasResponseEntry) {
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	for _, part := range entry.Entity {
		result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity(part))
	}
	return result
}

// parseEntity returns the zero entity with an error.
func parseEntity(parts []kmsg.AlterClientQuotasRequestEntryEntity, resolved map[string]bool) (metadata.QuotaEntity, error) {
	var none, entity metadata.QuotaEntity
	for _, part := range parts {
		if err := entity.Set(part.Type, part.Name); err != nil {
			return none, request.Refuse(kerr.InvalidRequest, "%v.", err)
		}
		if part.Name != nil && *part.Name == "" {
			return none, request.Refuse(kerr.InvalidRequest, "The name of the %s is empty.", part.Type)
		}
	}
	switch host, named := entity.IP.Name(); {
	case entity == none:
		return none, request.Refuse(kerr.InvalidRequest, "The entity is empty.")
	case entity.IP.Present() && (entity.User.Present() || entity.ClientID.Present()):
		return none, request.Refuse(kerr.InvalidRequest, "An ip cannot be combined with a user or a client-id.")
	case named && !isAddress(host) && !resolved[host]:
		return none, request.Refuse(kerr.InvalidRequest, "%.200q is neither an address nor a host name that resolves.", host)
	}
	return entity, nil
}

func alter(s *metadata.State, change *metadata.Change, entity metadata.QuotaEntity, ops []kmsg.AlterClientQuotasRequestEntryOp) error {
	var records []kraft.Record
	repeated := request.Repeated(ops, func(op *kmsg.AlterClientQuotasRequestEntryOp) string { return op.Key })
	for _, op := range ops {
		current, set := s.Quota(entity, op.Key)
		switch {
		case repeated[op.Key]:
			return request.Refuse(kerr.InvalidRequest, "The request names quota %.200q more than once.", op.Key)
		case op.Remove && set:
			records = append(records, &kraft.ClientQuota{Entity: entity.Record(), Key: op.Key, Remove: true})
		case op.Remove:
		default:
			if err := checkValue(entity, op); err != nil {
				return err
			}
			if !set || current != op.Value {
				records = append(records, &kraft.ClientQuota{Entity: entity.Record(), Key: op.Key, Value: op.Value})
			}
		}
	}
	return change.Add(records...)
}

func checkValue(entity metadata.QuotaEntity, op kmsg.AlterClientQuotasRequestEntryOp) error {
	const tolerance = 1e-6 // Kafka's, for a whole number that came as a double
	switch k, known := keys[op.Key]; {
	case !known || k.onIP != entity.IP.Present():
		return request.Refuse(kerr.InvalidRequest, "%.200q is not a quota of such an entity.", op.Key)
	case math.IsNaN(op.Value) || op.Value <= 0 || op.Value > k.max:
		return request.Refuse(kerr.InvalidRequest, "%s must be above 0 and at most %g.", op.Key, k.max)
	case k.whole && math.Mod(op.Value, 1) > tolerance:
		return request.Refuse(kerr.InvalidRequest, "%s must be a whole number.", op.Key)
	}
	return nil
}
