package wire

import (
	"io"
	"net"
	"testing"

	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

func TestSnapshotDamagedInTransitIsNotAccepted(t *testing.T) {
	sum := store.NewChecksum()
	if _, err := sum.Write([]byte("state")); err != nil {
		t.Fatal(err)
	}
	for sent, sound := range map[string]bool{"state": true, "stale": false} {
		near, far := net.Pipe()
		go func() { _, _ = far.Write([]byte(sent)) }() // the reader reports any failure
		got, err := io.ReadAll(NewLink(t.Context(), near, limits, new(meter.Traffic)).Snapshot(5, sum.Sum32()))
		if (err == nil) != sound || string(got) != sent {
			t.Errorf("reading %q gave %q, %v", sent, got, err)
		}
	}
}
