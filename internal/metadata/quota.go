package metadata

import (
	"cmp"
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// QuotaName is one part of a QuotaEntity. The zero value is an absent part.
type QuotaName struct {
	kind quotaNameKind
	name string
}

type quotaNameKind uint8

const (
	quotaAbsent quotaNameKind = iota
	quotaDefault
	quotaNamed
)

// QuotaDefault stands for all who have no quota under their own name.
func QuotaDefault() QuotaName { return QuotaName{kind: quotaDefault} }

// QuotaNamed stands for one user, client id or address.
func QuotaNamed(name string) QuotaName { return QuotaName{quotaNamed, name} }

// Present reports whether the entity has this part.
func (n QuotaName) Present() bool { return n.kind != quotaAbsent }

// Name returns the name, unless the part is absent or the default.
func (n QuotaName) Name() (string, bool) { return n.name, n.kind == quotaNamed }

func (n QuotaName) compare(other QuotaName) int {
	return cmp.Or(cmp.Compare(n.kind, other.kind), cmp.Compare(n.name, other.name))
}

// QuotaEntity is whom a client quota applies to.
type QuotaEntity struct{ User, ClientID, IP QuotaName }

type quotaPart struct {
	entityType string
	*QuotaName
}

func (e *QuotaEntity) parts() []quotaPart {
	return []quotaPart{{"client-id", &e.ClientID}, {"ip", &e.IP}, {"user", &e.User}}
}

// Set gives the entity the part that requests and records call entityType. A
// nil name is the default.
func (e *QuotaEntity) Set(entityType string, name *string) error {
	for _, part := range e.parts() {
		if part.entityType != entityType {
			continue
		}
		*part.QuotaName = QuotaDefault()
		if name != nil {
			*part.QuotaName = QuotaNamed(*name)
		}
		return nil
	}
	return fmt.Errorf("%.100q is not a type of quota entity: use user, client-id or ip", entityType)
}

// Record returns the entity as records have it.
func (e QuotaEntity) Record() (entity []kraft.QuotaEntity) {
	for _, part := range e.parts() {
		if name, named := part.Name(); named {
			entity = append(entity, kraft.QuotaEntity{Type: part.entityType, Name: &name})
		} else if part.Present() {
			entity = append(entity, kraft.QuotaEntity{Type: part.entityType})
		}
	}
	return entity
}

type quotaKey struct {
	QuotaEntity
	key string
}

func (k quotaKey) Compare(other quotaKey) int {
	return cmp.Or(k.User.compare(other.User), k.ClientID.compare(other.ClientID), k.IP.compare(other.IP), cmp.Compare(k.key, other.key))
}

// Quota returns the value of one quota, such as producer_byte_rate, that is
// set for exactly this entity.
func (s *State) Quota(entity QuotaEntity, key string) (float64, bool) {
	return s.quotas.Get(quotaKey{entity, key})
}

func (s *State) setQuota(r *kraft.ClientQuota) error {
	key := quotaKey{key: r.Key}
	for _, part := range r.Entity {
		if err := key.Set(part.Type, part.Name); err != nil {
			return faultf("%v", err)
		}
	}
	if r.Remove {
		s.quotas.Delete(s.editor, key)
	} else {
		s.quotas.Set(s.editor, key, r.Value)
	}
	return nil
}

func (w *recordWalk) quotas() {
	for key, value := range w.State.quotas.All() {
		w.publish(&kraft.ClientQuota{Entity: key.Record(), Key: key.key, Value: value})
	}
}

// HasQuotas reports whether any quota is set.
func (s *State) HasQuotas() bool { return s.quotas.Len() > 0 }
