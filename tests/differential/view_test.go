//go:build kafka

package differential

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// view is all the metadata that a log adds up to.
type view struct {
	*simbroker.Image
	topicNames  map[uuid.UUID]string // of deleted topics too
	quotas      map[quotaKey]float64
	acls        map[uuid.UUID]kraft.AccessControlEntry
	credentials map[kraft.RemoveUserScramCredential]*kraft.UserScramCredential
	tokens      map[string]*kraft.DelegationToken
	controllers map[int32]*kraft.RegisterController
}

type quotaKey struct{ entity, key string }

func newView() *view {
	return &view{
		Image: simbroker.NewImage(), topicNames: map[uuid.UUID]string{}, quotas: map[quotaKey]float64{},
		acls: map[uuid.UUID]kraft.AccessControlEntry{}, tokens: map[string]*kraft.DelegationToken{},
		credentials: map[kraft.RemoveUserScramCredential]*kraft.UserScramCredential{}, controllers: map[int32]*kraft.RegisterController{},
	}
}

func (v *view) apply(record kraft.Record) error {
	switch r := record.(type) {
	case *kraft.BeginTransaction, *kraft.EndTransaction:
		return nil
	case *kraft.Topic:
		v.topicNames[r.TopicID] = r.Name
	case *kraft.ClientQuota:
		key := quotaKey{entityName(r.Entity), r.Key}
		if v.quotas[key] = r.Value; r.Remove {
			delete(v.quotas, key)
		}
	case *kraft.AccessControlEntry:
		v.acls[r.ID] = *r
	case *kraft.RemoveAccessControlEntry:
		if _, ok := v.acls[r.ID]; !ok {
			return errors.New("an ACL that does not exist is removed")
		}
		delete(v.acls, r.ID)
	case *kraft.UserScramCredential:
		v.credentials[kraft.RemoveUserScramCredential{Name: r.Name, Mechanism: r.Mechanism}] = r
	case *kraft.RemoveUserScramCredential:
		delete(v.credentials, *r)
	case *kraft.DelegationToken:
		v.tokens[r.TokenID] = r
	case *kraft.RemoveDelegationToken:
		delete(v.tokens, r.TokenID)
	case *kraft.RegisterController:
		v.controllers[r.ControllerID] = r
	case *kraft.UnregisterController:
		delete(v.controllers, r.ControllerID)
	}
	return v.Apply(record)
}

// directories fills in those of a partition from before KIP-858, as a broker does.
func directories(p kraft.Partition) []uuid.UUID {
	if len(p.Directories) == 0 {
		return slices.Repeat([]uuid.UUID{kraft.DirMigrating}, len(p.Replicas))
	}
	return p.Directories
}

// entityName spells an entity as a script does.
func entityName(entity []kraft.QuotaEntity) string {
	var parts []string
	for _, part := range entity {
		parts = append(parts, part.Type+"="+spell(part.Name))
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

func spell(s *string) string {
	if s == nil {
		return "~"
	}
	return *s
}

// facts lists the metadata, without what the two sides choose for themselves.
func (v *view) facts() (all facts) {
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	add("next producer id %d", v.NextProducerID)
	for name, level := range v.Features {
		if name != "kraft.version" { // compared in ApiVersions
			add("feature %s=%d", name, level)
		}
	}
	for id, b := range v.Brokers {
		add("broker %d life=%d fenced=%t stopping=%t dirs=%v cordoned=%v rack=%s listeners=%v features=%v",
			id, b.IncarnationID[15], b.Fenced,
			b.InControlledShutdown, v.idSet(b.LogDirs), v.idSet(b.CordonedLogDirs), spell(b.Rack), sorted(b.Endpoints), sorted(b.Features))
	}
	for id := range v.controllers {
		add("controller %d", id)
	}
	for name, topic := range v.Topics {
		all = append(all, v.topicFacts(name, topic)...)
	}
	for r, values := range v.Configs {
		for key, value := range values {
			if r.Name != barrierName {
				add("config %d %s %s=%q", r.Type, r.Name, key, value)
			}
		}
	}
	for key, value := range v.quotas {
		add("quota %s %s=%v", key.entity, key.key, value)
	}
	for _, acl := range v.acls {
		acl.ID = uuid.UUID{}
		add("acl %+v", acl)
	}
	for _, credential := range v.credentials {
		add("credential %x", *credential)
	}
	for _, token := range v.tokens {
		add("token owner=%s requester=%s renewers=%v issued=%s expires=%s max=%s", token.Owner, token.Requester, token.Renewers,
			fromNow(token.IssueTimestamp), fromNow(token.ExpirationTimestamp), fromNow(token.MaxTimestamp))
	}
	return all
}

func (v *view) topicFacts(name string, topic *simbroker.Topic) facts {
	all := facts{"topic " + name}
	for _, p := range topic.Partitions {
		all = append(all, fmt.Sprintf("partition %s %d replicas=%v isr=%v elr=%v last=%v adding=%v removing=%v "+
			"leader=%d recovery=%d epochs=%d/%d dirs=%v",
			name, p.PartitionID, p.Replicas, sorted(p.ISR), sorted(p.ELR), p.LastKnownELR,
			sorted(p.AddingReplicas), sorted(p.RemovingReplicas),
			p.Leader, p.LeaderRecoveryState, p.LeaderEpoch, p.PartitionEpoch, v.ids(directories(p))))
	}
	return all
}

func sorted[T any](values []T) []string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = fmt.Sprint(value)
	}
	slices.Sort(spelled)
	return spelled
}

func fromNow(millis int64) string {
	if millis <= 0 {
		return fmt.Sprint(millis)
	}
	return time.Until(time.UnixMilli(millis)).Round(time.Hour).String()
}

// id spells an id in a way that both sides share.
func (v *view) id(id uuid.UUID) string {
	switch name, isTopic := v.topicNames[id]; {
	case isTopic:
		return "id:" + name
	case id.Reserved():
		return fmt.Sprint("reserved:", id[15])
	case id == uuid.UUID{0: dirMark, 13: id[13], 14: id[14], 15: id[15]}:
		return fmt.Sprintf("%d%c", int(id[13])<<8|int(id[14]), id[15])
	}
	return "some-id"
}

func (v *view) ids(ids []uuid.UUID) (spelled []string) {
	for _, id := range ids {
		spelled = append(spelled, v.id(id))
	}
	return spelled
}

func (v *view) idSet(ids []uuid.UUID) []string {
	if ids == nil {
		return []string{"~"}
	}
	return sorted(v.ids(ids))
}
