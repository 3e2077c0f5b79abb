package kraft

import (
	"encoding/binary"
	"fmt"
)

// Record is a pointer to one of this package's record structs.
type Record interface {
	Type() Type
	// walk visits the fields in wire order, to write them or to read them.
	walk(c *codec)
}

// Type tells records apart. For a metadata record it is Kafka's type id.
type Type int16

// The metadata records.
const (
	TypeRegisterBroker            Type = 0
	TypeUnregisterBroker          Type = 1
	TypeTopic                     Type = 2
	TypePartition                 Type = 3
	TypeConfig                    Type = 4
	TypePartitionChange           Type = 5
	TypeFenceBroker               Type = 7
	TypeUnfenceBroker             Type = 8
	TypeRemoveTopic               Type = 9
	TypeDelegationToken           Type = 10
	TypeUserScramCredential       Type = 11
	TypeFeatureLevel              Type = 12
	TypeClientQuota               Type = 14
	TypeProducerIDs               Type = 15
	TypeBrokerRegistrationChange  Type = 17
	TypeAccessControlEntry        Type = 18
	TypeRemoveAccessControlEntry  Type = 19
	TypeNoOp                      Type = 20
	TypeZkMigrationState          Type = 21
	TypeRemoveUserScramCredential Type = 22
	TypeBeginTransaction          Type = 23
	TypeEndTransaction            Type = 24
	TypeAbortTransaction          Type = 25
	TypeRemoveDelegationToken     Type = 26
	TypeRegisterController        Type = 27
	TypeClearELR                  Type = 28
	TypeUnregisterController      Type = 29
)

// Kafka numbers control records apart from metadata records, so their Type is
// Kafka's id plus firstControlType.
const firstControlType Type = 1 << 14

// The control records.
const (
	TypeLeaderChange   = firstControlType + 2
	TypeSnapshotHeader = firstControlType + 3
	TypeSnapshotFooter = firstControlType + 4
	TypeKRaftVersion   = firstControlType + 5
	TypeVoters         = firstControlType + 6
)

// IsControl reports whether the type belongs to Raft, and not to the metadata.
func (t Type) IsControl() bool { return t >= firstControlType }

func (t Type) String() string {
	if s, ok := schemas[t]; ok {
		return s.name
	}
	if t.IsControl() {
		return fmt.Sprintf("control type %d", int16(t-firstControlType))
	}
	return fmt.Sprintf("type %d", int16(t))
}

type schema struct {
	name   string
	newest int16 // the versions run from 0 to here
	blank  func() Record
}

var schemas = map[Type]schema{
	TypeRegisterBroker:            {"RegisterBroker", 4, blank[RegisterBroker]},
	TypeUnregisterBroker:          {"UnregisterBroker", 0, blank[UnregisterBroker]},
	TypeTopic:                     {"Topic", 0, blank[Topic]},
	TypePartition:                 {"Partition", 2, blank[Partition]},
	TypeConfig:                    {"Config", 0, blank[Config]},
	TypePartitionChange:           {"PartitionChange", 2, blankPartitionChange},
	TypeFenceBroker:               {"FenceBroker", 0, blank[FenceBroker]},
	TypeUnfenceBroker:             {"UnfenceBroker", 0, blank[UnfenceBroker]},
	TypeRemoveTopic:               {"RemoveTopic", 0, blank[RemoveTopic]},
	TypeDelegationToken:           {"DelegationToken", 0, blank[DelegationToken]},
	TypeUserScramCredential:       {"UserScramCredential", 0, blank[UserScramCredential]},
	TypeFeatureLevel:              {"FeatureLevel", 0, blank[FeatureLevel]},
	TypeClientQuota:               {"ClientQuota", 0, blank[ClientQuota]},
	TypeProducerIDs:               {"ProducerIDs", 0, blank[ProducerIDs]},
	TypeBrokerRegistrationChange:  {"BrokerRegistrationChange", 3, blank[BrokerRegistrationChange]},
	TypeAccessControlEntry:        {"AccessControlEntry", 0, blank[AccessControlEntry]},
	TypeRemoveAccessControlEntry:  {"RemoveAccessControlEntry", 0, blank[RemoveAccessControlEntry]},
	TypeNoOp:                      {"NoOp", 0, blank[NoOp]},
	TypeZkMigrationState:          {"ZkMigrationState", 0, blank[ZkMigrationState]},
	TypeRemoveUserScramCredential: {"RemoveUserScramCredential", 0, blank[RemoveUserScramCredential]},
	TypeBeginTransaction:          {"BeginTransaction", 0, blank[BeginTransaction]},
	TypeEndTransaction:            {"EndTransaction", 0, blank[EndTransaction]},
	TypeAbortTransaction:          {"AbortTransaction", 0, blank[AbortTransaction]},
	TypeRemoveDelegationToken:     {"RemoveDelegationToken", 0, blank[RemoveDelegationToken]},
	TypeRegisterController:        {"RegisterController", 0, blank[RegisterController]},
	TypeClearELR:                  {"ClearELR", 0, blank[ClearELR]},
	TypeUnregisterController:      {"UnregisterController", 0, blank[UnregisterController]},
	TypeLeaderChange:              {"LeaderChange", 1, blank[LeaderChange]},
	TypeSnapshotHeader:            {"SnapshotHeader", 0, blank[SnapshotHeader]},
	TypeSnapshotFooter:            {"SnapshotFooter", 0, blank[SnapshotFooter]},
	TypeKRaftVersion:              {"KRaftVersion", 0, blank[KRaftVersion]},
	TypeVoters:                    {"Voters", 0, blank[Voters]},
}

func blank[T any, P interface {
	*T
	Record
}]() Record {
	return P(new(T))
}

// frameVersion starts the value of every metadata record.
const frameVersion = 1

// encode leaves in c.buf the value that a log record holds for r. A metadata
// record names its type and version; a control record only its version.
func (c *codec) encode(r Record, t Type, version int16) error {
	*c = codec{buf: c.buf[:0], version: version}
	if t.IsControl() {
		c.buf = binary.BigEndian.AppendUint16(c.buf, uint16(version))
	} else {
		c.buf = append(c.buf, frameVersion, byte(t), byte(version)) // three uvarints, all below 128
	}
	r.walk(c)
	c.endStruct()
	if c.err != nil {
		return fmt.Errorf("encode %s record: %w", t, c.err)
	}
	return nil
}

// decode reads a record's fields. The result shares no memory with body.
func decode(t Type, version int16, body []byte) (Record, error) {
	s, known := schemas[t]
	if !known || version < 0 || version > s.newest {
		return nil, fmt.Errorf("%w: %s, version %d", ErrUnknownRecord, t, version)
	}
	r := s.blank()
	c := codec{buf: body, reading: true, version: version}
	r.walk(&c)
	c.endStruct()
	if len(c.buf) > 0 {
		c.corrupt("bytes follow the last field")
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s record: %w", t, c.err)
	}
	return r, nil
}
