package kraft

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

var newest = WriterOptions{Level: MaxLevel}

func TestEveryTypeRoundTrips(t *testing.T) {
	for typ := range Types() {
		if !slices.ContainsFunc(samples(), func(r Record) bool { return r.Type() == typ }) {
			t.Errorf("no sample of %s", typ)
		}
		wantRecords(t, Entries(write(t, newest, typ.blank())), typ.blank())
	}
	wantRecords(t, Entries(write(t, newest, samples()...)), samples()...)
}

func TestEmptyDiffersFromUnchanged(t *testing.T) {
	emptied := NewPartitionChange(idA, 0)
	emptied.ISR, emptied.ELR, emptied.AddingReplicas, emptied.Leader = []int32{}, []int32{}, []int32{}, NoLeader
	records := []Record{
		&emptied,
		&BrokerRegistrationChange{CordonedLogDirs: []uuid.UUID{}},
		&RegisterBroker{CordonedLogDirs: []uuid.UUID{}, Rack: new("")},
		&Config{Value: new("")},
	}
	wantRecords(t, Entries(write(t, newest, records...)), records...)
}

func TestTaggedFieldsOfAnySize(t *testing.T) {
	for _, n := range []int{31, 32, 33, 5000} {
		change := sampleOf[*PartitionChange]()
		change.ISR, change.Directories = slices.Repeat([]int32{7}, n), slices.Repeat([]uuid.UUID{idB}, n)
		wantRecords(t, Entries(write(t, newest, change)), change)
	}
}

func TestOldLevelsLeaveNewFieldsOut(t *testing.T) {
	partition, change := sampleOf[*Partition](), sampleOf[*PartitionChange]()
	broker, brokerChange := sampleOf[*RegisterBroker](), sampleOf[*BrokerRegistrationChange]()
	data := write(t, WriterOptions{Level: MinLevel}, partition, change, broker, brokerChange)
	partition.ELR, partition.LastKnownELR, change.ELR, change.LastKnownELR = nil, nil, nil, nil
	broker.CordonedLogDirs, brokerChange.CordonedLogDirs = nil, nil
	wantRecords(t, Entries(data), partition, change, broker, brokerChange)
}

func TestVersion(t *testing.T) {
	const refused = -1
	dirs := []uuid.UUID{idA}
	for _, c := range []struct {
		record Record
		level  Level
		want   int16
	}{
		{&Partition{}, 22, 1},
		{&Partition{}, 23, 2},
		{&PartitionChange{}, 22, 1},
		{&PartitionChange{}, 23, 2},
		{&RegisterBroker{}, 29, 3},
		{&RegisterBroker{}, 30, 4},
		{&BrokerRegistrationChange{Fenced: Fence}, 33, 0},
		{&BrokerRegistrationChange{InControlledShutdown: 1}, 33, 1},
		{&BrokerRegistrationChange{LogDirs: dirs}, 33, 2},
		{&BrokerRegistrationChange{CordonedLogDirs: dirs}, 29, 0},
		{&BrokerRegistrationChange{CordonedLogDirs: dirs[:0]}, 30, 3},
		{&ClearELR{}, 22, refused},
		{&ClearELR{}, 23, 0},
		{&UnregisterController{}, 32, refused},
		{&UnregisterController{}, 33, 0},
	} {
		got, err := Version(c.record, c.level)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%+v at %s: version %d, want %d", c.record, c.level, got, c.want)
		}
	}
}

func TestDecode(t *testing.T) {
	change := append([]byte{0, 0, 0, 9}, idA[:]...)
	for name, c := range map[string]struct {
		typ     Type
		version int16
		body    []byte
		want    error
	}{
		"unknown tag is skipped": {TypeNoOp, 0, []byte{1, 40, 2, 7, 7}, nil},
		"null in a tag":          {TypePartitionChange, 0, slices.Concat(change, []byte{1, 0, 1, 0}), nil},
		"unknown type":           {99, 0, []byte{0}, ErrUnknownRecord},
		"future version":         {TypePartition, 3, nil, ErrUnknownRecord},
		"null name":              {TypeClearELR, 0, []byte{0, 0}, ErrCorrupt},
		"huge list":              {TypeVoters, 0, []byte{0xff, 0xff, 0xff, 0xff, 7, 0}, ErrCorrupt},
		"trailing bytes":         {TypeNoOp, 0, []byte{0, 0}, ErrCorrupt},
		"short field":            {TypeRemoveTopic, 0, []byte{1, 2}, ErrCorrupt},
		"oversized tag":          {TypePartitionChange, 0, slices.Concat(change, []byte{1, 5, 2, 1, 1}), ErrCorrupt},
	} {
		if _, err := decode(c.typ, c.version, c.body); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestLongStringIsRefusedAndWritesNothing(t *testing.T) {
	longest := &Config{Value: new(strings.Repeat("x", MaxStringBytes))}
	w := NewWriter(nil, newest)
	if err := w.Append(&Config{Value: new(*longest.Value + "x")}); err == nil {
		t.Error("wrote a string that brokers cannot read")
	}
	if err := w.Append(longest); err != nil {
		t.Fatal(err)
	}
	wantRecords(t, Entries(w.Bytes()), longest)
}
