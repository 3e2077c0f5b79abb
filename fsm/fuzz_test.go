package fsm

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"testing"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/metadata"
)

// founded returns the image of a small cluster, and the entries that made it.
func founded(f *testing.F) (*FSM, [][]byte) {
	machine := newFSM()
	entries := propose(f, machine, 1, found)
	mustApply(f, machine, 1, entries...)
	return machine, entries
}

// bounded fails if decode allocates out of proportion to its input.
func bounded(t *testing.T, input []byte, decode func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	decode()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20+2000*uint64(len(input)) {
		t.Errorf("%d bytes of input took %d of memory", len(input), used)
	}
}

// use does all that a node does with an image. Any of it may fail, but not panic.
func use(image *Image) {
	_, _ = new(feed.Encoder).Read(image.State, image.Feed, image.Feed.Start(), image.End, math.MaxInt)
	_ = feed.WriteSnapshot(io.Discard, image.State)
	var out bytes.Buffer
	if image.Write(&out) == nil {
		_, _ = ReadImage(&out)
	}
}

func FuzzRecords(f *testing.F) {
	base, _ := founded(f)
	for _, segment := range base.Image().Feed.Segments() {
		f.Add(segment.Data)
	}
	for block, err := range base.Image().Encode() {
		if err != nil {
			f.Fatal(err)
		}
		f.Add(bytes.Clone(block))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, state := range []*metadata.State{metadata.Empty(), base.Image().State} {
			bounded(t, data, func() {
				d := metadata.NewDraft(state, 0, metadata.Limits{})
				d.Replay(data)
				if after, parts, err := d.Finish(); err == nil {
					use(&Image{State: after, Feed: feed.Log{}.With(feed.Segment{Part: parts[0]})})
				}
			})
		}
	})
}

func FuzzEntry(f *testing.F) {
	_, entries := founded(f)
	for i, entry := range entries {
		f.Add(uint8(i), entry)
	}
	f.Fuzz(func(t *testing.T, at uint8, data []byte) {
		machine, i := newFSM(), int(at)%len(entries)
		mustApply(t, machine, 1, entries[:i]...)
		bounded(t, data, func() {
			_ = apply(machine, 1, data)
			_ = apply(machine, 1, entries[i+1:]...)
			use(machine.Image())
		})
	})
}

func FuzzSnapshot(f *testing.F) {
	whole, entries := founded(f)
	staged := newFSM()
	mustApply(f, staged, 1, entries[:2]...)
	f.Add(save(f, whole))
	f.Add(save(f, staged))
	f.Fuzz(func(t *testing.T, data []byte) {
		bounded(t, data, func() {
			if image, err := ReadImage(bytes.NewReader(data)); err == nil {
				use(image)
			}
		})
	})
}
