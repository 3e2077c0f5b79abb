package kraft

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// The directory in testdata was left by Kafka 4.4.0 in TestWeWriteWhatKRaftWrites.
func TestLogOfKRaft(t *testing.T) {
	checkKRaftLog(t, filepath.Join("testdata", LogDirName), Level44IV2)
}

// checkKRaftLog requires that we read all that KRaft wrote, and that we would
// have written the same bytes.
func checkKRaftLog(t *testing.T, dir string, level Level) {
	t.Helper()
	log, err := OpenLog(dir)
	if err != nil {
		t.Fatal(err)
	}
	if records, err := decodeAll(log.SnapshotEntries()); len(records) == 0 || err != nil {
		t.Errorf("the snapshot has %d records, error %v", len(records), err)
	}
	if _, err := decodeAll(log.Entries()); err != nil || log.TornBytes > 0 {
		t.Errorf("the log has %d torn bytes, error %v", log.TornBytes, err)
	}
	seen := map[Type]bool{}
	for _, name := range []string{segmentAt(0), log.Snapshot.FileName()} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		for batch, err := range Batches(data) {
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range rewrite(t, batch, level) {
				seen[r.Type()] = true
			}
		}
	}
	for _, typ := range []Type{
		TypeLeaderChange, TypeSnapshotHeader, TypeSnapshotFooter, TypeBeginTransaction, TypeEndTransaction,
		TypeFeatureLevel, TypeRegisterBroker, TypeBrokerRegistrationChange, TypeUnregisterBroker,
		TypeProducerIDs, TypeTopic, TypeConfig, TypePartition, TypePartitionChange, TypeRemoveTopic,
	} {
		if !seen[typ] {
			t.Errorf("KRaft wrote no %s", typ)
		}
	}
}

func rewrite(t *testing.T, batch Batch, level Level) []Record {
	t.Helper()
	records, err := decodeAll(batch.Entries())
	if err != nil {
		t.Fatal(err)
	}
	ours := write(t, WriterOptions{Offset: batch.BaseOffset, Epoch: batch.Epoch, Timestamp: batch.Timestamp, Level: level}, records...)
	if !bytes.Equal(ours, batch.Raw) {
		t.Errorf("batch at offset %d, starting with a %s:\n   we write %x\nKRaft wrote %x",
			batch.BaseOffset, records[0].Type(), ours, batch.Raw)
	}
	return records
}
