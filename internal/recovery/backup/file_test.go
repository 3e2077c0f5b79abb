package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

func encoded(t testing.TB, b *Backup) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := b.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func sample(t testing.TB) []byte {
	t.Helper()
	d := metadata.NewDraft(metadata.Empty(), 1, metadata.DefaultLimits())
	d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MaxLevel)})
	d.Publish(&kraft.RegisterBroker{BrokerID: 1})
	for id, name := range []string{"kept", "deleted"} {
		d.Publish(&kraft.Topic{Name: name, TopicID: uuid.UUID{byte(id + 1)}})
		replica := metadata.Replica{Broker: 1, State: metadata.ReplicaOnline, Roles: metadata.InISR}
		d.Append(&metadata.AddPartitions{Topic: uuid.UUID{byte(id + 1)}, Partitions: []metadata.Partition{
			{Leadership: metadata.Leadership{Leader: 1}, Replicas: []metadata.Replica{replica}},
		}})
	}
	d.Append(&metadata.RemoveTopic{Topic: uuid.UUID{2}})
	s, _, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return encoded(t, &Backup{Header{ClusterID: "cluster"}, s})
}

func decoded(data []byte) (*Backup, error) { return Read(bytes.NewReader(data), int64(len(data))) }

func TestEveryChangeAndCutIsNoticed(t *testing.T) {
	file := sample(t)
	if b, err := decoded(file); err != nil || !bytes.Equal(encoded(t, b), file) {
		t.Fatalf("a backup does not read back as it was written: %v", err)
	}
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 1
		for _, data := range [][]byte{changed, file[:i]} {
			if _, err := decoded(data); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNotBackup) {
				t.Fatalf("damage at byte %d: %v", i, err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	file := sample(f)
	f.Add(file[:len(file)-sha256.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := sha256.Sum256(data) // so that changes reach the records
		if b, err := decoded(slices.Concat(data, sum[:])); err == nil {
			if err := b.Write(io.Discard); err != nil {
				t.Fatal(err)
			}
		}
	})
}
