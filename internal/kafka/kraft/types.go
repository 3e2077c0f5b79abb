package kraft

import (
	"fmt"
	"iter"
	"math"
	"reflect"
)

// Type tells records apart. For a metadata record it is Kafka's type id.
type Type int16

// The metadata records. Each has its id, and then for each of its versions,
// from 0 up, the first level at which KRaft writes that version.
var (
	TypeRegisterBroker            = declare[RegisterBroker](0, always, always, always, always, LevelCordonedDirs)
	TypeUnregisterBroker          = declare[UnregisterBroker](1, always)
	TypeTopic                     = declare[Topic](2, always)
	TypePartition                 = declare[Partition](3, always, always, LevelELR)
	TypeConfig                    = declare[Config](4, always)
	TypePartitionChange           = declare[PartitionChange](5, always, always, LevelELR)
	TypeFenceBroker               = declare[FenceBroker](7, always)
	TypeUnfenceBroker             = declare[UnfenceBroker](8, always)
	TypeRemoveTopic               = declare[RemoveTopic](9, always)
	TypeDelegationToken           = declare[DelegationToken](10, always)
	TypeUserScramCredential       = declare[UserScramCredential](11, always)
	TypeFeatureLevel              = declare[FeatureLevel](12, always)
	TypeClientQuota               = declare[ClientQuota](14, always)
	TypeProducerIDs               = declare[ProducerIDs](15, always)
	TypeBrokerRegistrationChange  = declare[BrokerRegistrationChange](17, always, always, always, LevelCordonedDirs)
	TypeAccessControlEntry        = declare[AccessControlEntry](18, always)
	TypeRemoveAccessControlEntry  = declare[RemoveAccessControlEntry](19, always)
	TypeNoOp                      = declare[NoOp](20, always)
	TypeZkMigrationState          = declare[ZkMigrationState](21, always)
	TypeRemoveUserScramCredential = declare[RemoveUserScramCredential](22, always)
	TypeBeginTransaction          = declare[BeginTransaction](23, always)
	TypeEndTransaction            = declare[EndTransaction](24, always)
	TypeAbortTransaction          = declare[AbortTransaction](25, always)
	TypeRemoveDelegationToken     = declare[RemoveDelegationToken](26, always)
	TypeRegisterController        = declare[RegisterController](27, always)
	TypeClearELR                  = declare[ClearELR](28, LevelELR)
	TypeUnregisterController      = declare[UnregisterController](29, LevelUnregisterController)
)

// Kafka numbers control records apart from metadata records, so their Type is
// Kafka's id plus firstControlType.
const firstControlType Type = 1 << 14

// The control records.
var (
	TypeLeaderChange   = declare[LeaderChange](firstControlType+2, always, never)
	TypeSnapshotHeader = declare[SnapshotHeader](firstControlType+3, always)
	TypeSnapshotFooter = declare[SnapshotFooter](firstControlType+4, always)
	TypeKRaftVersion   = declare[KRaftVersion](firstControlType+5, always)
	TypeVoters         = declare[Voters](firstControlType+6, always)
)

// The first level of a version that is older than MinLevel, and of one that is read but not written.
const (
	always Level = math.MinInt16
	never  Level = math.MaxInt16
)

// schema is what is declared of a type.
type schema struct {
	name  string
	since []Level // by version
	blank func() Record
}

// The schemas, by Kafka's id. A record's frame has one byte for that, as a uvarint.
var metadataSchemas, controlSchemas [128]schema

func declare[T any, P interface {
	*T
	Record
}](t Type, since ...Level) Type {
	*t.schema() = schema{reflect.TypeFor[T]().Name(), since, func() Record { return P(new(T)) }}
	return t
}

// schema returns one without versions for a type that is not declared.
func (t Type) schema() *schema {
	table, id := &metadataSchemas, t
	if t.IsControl() {
		table, id = &controlSchemas, t-firstControlType
	}
	if id < 0 || int(id) >= len(table) {
		return &schema{}
	}
	return &table[id]
}

// Types visits every type of record.
func Types() iter.Seq[Type] {
	return func(yield func(Type) bool) {
		for id := range Type(len(metadataSchemas)) {
			for _, t := range []Type{id, firstControlType + id} {
				if t.Newest() >= 0 && !yield(t) {
					return
				}
			}
		}
	}
}

// IsControl reports whether the type belongs to Raft, and not to the metadata.
func (t Type) IsControl() bool { return t >= firstControlType }

func (t Type) String() string {
	switch name := t.schema().name; {
	case name != "":
		return name
	case t.IsControl():
		return fmt.Sprintf("control type %d", int16(t-firstControlType))
	}
	return fmt.Sprintf("type %d", int16(t))
}

// Newest returns the last version that this package reads, or -1 for an unknown type.
func (t Type) Newest() int16 { return int16(len(t.schema().since)) - 1 }

// VersionAt returns the last version that KRaft writes at a level, or -1 if the level has no such record.
func (t Type) VersionAt(level Level) int16 {
	since := t.schema().since
	version := len(since) - 1
	for version >= 0 && since[version] > level {
		version--
	}
	return int16(version)
}

// Version returns the version in which KRaft writes r at the level. It fails
// if the level has no such record. Fields that the version lacks are not
// written: eligible leader replicas below LevelELR, and cordoned directories
// below LevelCordonedDirs.
func Version(r Record, level Level) (int16, error) {
	if change, ok := r.(*BrokerRegistrationChange); ok {
		return change.lowestVersion(level), nil
	}
	t := r.Type()
	version := t.VersionAt(level)
	if version < 0 {
		return 0, fmt.Errorf("a %s record needs metadata.version %s, and the log is at %s", t, t.schema().since[0], level)
	}
	return version, nil
}

// blank returns a record as it is when no tagged field is set.
func (t Type) blank() Record {
	r := t.schema().blank()
	if change, ok := r.(*PartitionChange); ok {
		*change = NewPartitionChange(change.TopicID, change.PartitionID)
	}
	return r
}
