package kraft

import (
	"iter"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

var (
	idA = uuid.UUID{0: 0xa0, 15: 0x0a}
	idB = uuid.UUID{0: 0xb0, 15: 0x0b}
	idC = uuid.UUID{0: 0xc0, 15: 0x0c}
)

// samples returns a record of each type, with every field set to a value that
// its neighbours do not have.
func samples() []Record {
	endpoints := []Endpoint{{"A", "a.example", 65535, 1}, {"B", "b.example", 9092, 3}}
	features := []Feature{{MetadataVersion, 7, 33}}
	return []Record{
		&LeaderChange{1, []ReplicaKey{{ID: 1}, {ID: 2}}, []ReplicaKey{{ID: 2}}},
		&SnapshotHeader{1700000000000},
		&SnapshotFooter{},
		&KRaftVersion{1},
		&Voters{[]Voter{{3, idA, []VoterEndpoint{{"CONTROLLER", "c.example", 40000}}, 0, 1}}},
		&RegisterBroker{1, true, idA, 2, endpoints, features, new("rack"), false, true, []uuid.UUID{idB, idC}, []uuid.UUID{idC}},
		&UnregisterBroker{1, 2},
		&Topic{"orders", idA},
		&Partition{9, idA, []int32{1, 2, 3}, []int32{1}, []int32{2}, []int32{3}, 1, Recovering,
			5, 6, []uuid.UUID{idB, idC, DirLost}, []int32{7}, []int32{8}},
		&Config{ConfigTopic, "orders", "retention.ms", new("1000")},
		&PartitionChange{9, idA, []int32{1}, 2, []int32{3}, []int32{4}, []int32{5}, Recovering, []uuid.UUID{idB}, []int32{6}, []int32{7}},
		&FenceBroker{1, 2},
		&UnfenceBroker{1, 2},
		&RemoveTopic{idA},
		&DelegationToken{"User:a", "User:b", []string{"User:c", "User:d"}, 1, 2, 3, "token"},
		&UserScramCredential{"user", ScramSHA512, []byte("salt"), []byte("stored"), []byte("server"), 4096},
		&FeatureLevel{"group.version", 1},
		&ClientQuota{[]QuotaEntity{{"user", new("a")}, {"client-id", nil}}, "request_percentage", 12.5, true},
		&ProducerIDs{1, 2, 3000},
		&BrokerRegistrationChange{1, 2, Unfence, EnterControlledShutdown, []uuid.UUID{idB}, []uuid.UUID{idC}},
		&AccessControlEntry{idA, 2, "orders", 4, "User:a", "*", 5, 3},
		&RemoveAccessControlEntry{idA},
		&NoOp{},
		&ZkMigrationState{3},
		&RemoveUserScramCredential{"user", ScramSHA256},
		&BeginTransaction{new("name")},
		&EndTransaction{},
		&AbortTransaction{new("reason")},
		&RemoveDelegationToken{"token"},
		&RegisterController{3, idA, true, endpoints, features},
		&ClearELR{"orders"},
		&UnregisterController{3},
	}
}

func sampleOf[R Record]() R {
	for _, r := range samples() {
		if r, ok := r.(R); ok {
			return r
		}
	}
	panic("no sample of " + reflect.TypeFor[R]().String())
}

func write(t testing.TB, options WriterOptions, records ...Record) []byte {
	t.Helper()
	w := NewWriter(nil, options)
	for _, r := range records {
		if err := w.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	return w.Bytes()
}

func decodeAll(entries iter.Seq2[Entry, error]) ([]Record, error) {
	var records []Record
	for entry, err := range entries {
		if err != nil {
			return records, err
		}
		r, err := entry.Decode()
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

func wantRecords(t *testing.T, entries iter.Seq2[Entry, error], want ...Record) {
	t.Helper()
	got, err := decodeAll(entries)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}
