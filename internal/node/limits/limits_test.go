package limits

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

var hugeRequest = Work(8<<20, 0)

func mustTake(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoClassWaitsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget()
		first, second := b.NewLease(nil), b.NewLease(nil)
		mustTake(t, first.TakeWork(t.Context(), LargeRequest, hugeRequest))
		go func() { _ = second.TakeWork(t.Context(), LargeRequest, SmallWork+1) }()
		for _, class := range []Class{SmallRequest, ClusterRequest} {
			other := b.NewLease(nil)
			mustTake(t, other.TakeFrame(t.Context(), class, SmallRequestBytes))
			mustTake(t, other.TakeWork(t.Context(), class, SmallWork))
			other.Release()
		}
		synctest.Wait()
		if _, waiting := b.Usage(); waiting != 1 {
			t.Fatalf("%d requests wait behind one that has the whole pool", waiting)
		}
		first.Release()
		synctest.Wait()
		second.Release()
		if bytes, waiting := b.Usage(); bytes != 0 || waiting != 0 {
			t.Errorf("at the end %d bytes are taken and %d requests wait", bytes, waiting)
		}
	})
}

func TestOnlyASlowClientThatIsInTheWayIsEvicted(t *testing.T) {
	for _, tc := range []struct {
		name           string
		bytesPerSecond int
		wanted         bool
		evicted        bool
	}{
		{"slow and in the way", bytesPerSecond / 4, true, true},
		{"slow, with nobody waiting", bytesPerSecond / 4, false, false},
		{"fast and in the way", bytesPerSecond, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var evicted atomic.Bool
			b := NewBudget()
			lease := b.NewLease(func() { evicted.Store(true) })
			mustTake(t, lease.TakeWork(t.Context(), LargeRequest, hugeRequest))
			if tc.wanted {
				go func() { _ = b.NewLease(nil).TakeWork(t.Context(), LargeRequest, hugeRequest) }()
			}
			piece := make([]byte, tc.bytesPerSecond/10)
			for start := time.Now(); time.Since(start) < 2*clientPatience; {
				_, _ = lease.Transfer(func(p []byte) (int, error) { time.Sleep(time.Second / 10); return len(p), nil }, piece)
			}
			if evicted.Load() != tc.evicted {
				t.Errorf("%s: evicted is %v", tc.name, evicted.Load())
			}
		})
	}
}

func TestAClientThatStopsHasNoTimeSavedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, closed, start := NewBudget(), make(chan struct{}), time.Now()
		lease := b.NewLease(func() { close(closed) })
		mustTake(t, lease.TakeWork(t.Context(), LargeRequest, hugeRequest))
		go func() { _ = b.NewLease(nil).TakeWork(t.Context(), LargeRequest, hugeRequest) }()
		piece := make([]byte, bytesPerSecond)
		for range 100 {
			_, _ = lease.Transfer(io.Discard.Write, piece)
		}
		_, _ = lease.Transfer(func([]byte) (int, error) { <-closed; return 0, errors.New("closed") }, piece)
		if waited := time.Since(start); waited != clientPatience {
			t.Errorf("the client was evicted after %v", waited)
		}
	})
}

func TestHTTPClientsThatDoNotReadGiveWay(t *testing.T) {
	b, chunk := NewBudget(), make([]byte, 64<<10)
	b.pages = newPool(pageBytes)
	server := httptest.NewServer(b.Meter(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for err := error(nil); err == nil && r.URL.Path == "/endless"; {
			_, err = w.Write(chunk)
		}
	})))
	defer server.Close()
	client, start := http.Client{Timeout: time.Minute}, time.Now()
	for _, path := range []string{"/endless", "/empty"} {
		resp, err := client.Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
	}
	if waited := time.Since(start); waited < clientPatience {
		t.Errorf("the second client had the only page after %v", waited)
	}
}

// port is a table that remembers whom it has evicted.
type port struct {
	*Connections
	evicted []string
}

func newPort(limit int) *port { return &port{Connections: NewConnections(func() int { return limit })} }

func (p *port) connect(name string, rank Rank) *Slot {
	time.Sleep(time.Millisecond)
	slot, _ := p.Admit(func() { p.evicted = append(p.evicted, name) })
	slot.Use(rank)
	return slot
}

func TestConnectionsThatMatterLeastGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPort(7)
		p.connect("peer", Peer)
		p.connect("dead broker", Broker)
		time.Sleep(time.Hour)
		p.connect("silent", Newcomer)
		time.Sleep(time.Minute)
		p.connect("broker", Broker).Use(Client)
		p.connect("operator", Operator)
		busy := p.connect("busy client", Client)
		p.connect("idle client", Client)
		time.Sleep(time.Second)
		busy.Use(Client)
		for range 7 {
			p.connect("later peer", Peer)
		}
		want := []string{"dead broker", "silent", "idle client", "busy client", "operator", "broker", "peer"}
		if !slices.Equal(p.evicted, want) {
			t.Errorf("evicted %q, want %q", p.evicted, want)
		}
		busy.Release()
		if p.Lingering() != len(want)-1 {
			t.Errorf("%d connections linger", p.Lingering())
		}
	})
}

func TestAFloodLeavesTimeForAHandshakeAndSparesBrokers(t *testing.T) {
	for _, tc := range []struct {
		rank      Rank
		handshake int // connections that arrive during it
		lost      int
	}{
		{Client, 25, 26},
		{Broker, sparedNewcomers, sparedNewcomers + 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPort(100)
			for range 100 {
				p.connect("resident", tc.rank)
			}
			peer := p.connect("peer", Newcomer)
			for i := range 1000 {
				if i == tc.handshake {
					peer.Use(Peer)
					tc.lost++ // the peer's own place
				}
				p.connect("flood", Newcomer)
			}
			others := slices.DeleteFunc(p.evicted, func(name string) bool { return name == "flood" })
			if slices.Contains(others, "peer") || len(others) != tc.lost {
				t.Errorf("among residents of rank %d, the flood evicted %q", tc.rank, others)
			}
		})
	}
}

func TestFileHandlesAreDivided(t *testing.T) {
	for handles, want := range map[int]Files{256: {64, 32, 160}, 1024: {256, 128, 640}, 65536: {2048, 1024, 62464}} {
		if got := divide(handles); got != want {
			t.Errorf("%d handles: got %+v, want %+v", handles, got, want)
		}
	}
}

func TestContainerMemory(t *testing.T) {
	const own, v2, v1 = "proc/self/cgroup", "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, tc := range map[string]struct {
		files map[string]string
		want  int64 // 0 for no limit
	}{
		"no cgroups":        {nil, 0},
		"v2 in a container": {map[string]string{own: "0::/\n", v2 + "memory.max": "512\n", v2 + "memory.high": "max\n"}, 512},
		"v2 without limit":  {map[string]string{own: "0::/\n", v2 + "memory.max": "max\n"}, 0},
		"v2 under a slice":  {map[string]string{own: "0::/a/b\n", v2 + "a/b/memory.max": "900\n", v2 + "a/memory.high": "700\n"}, 700},
		"v1 in a container": {map[string]string{own: "5:cpu:/x\n4:memory:/docker/a\n0::/\n", v1 + "memory.limit_in_bytes": "512\n"}, 512},
		"v1 on a host":      {map[string]string{own: "4:cpu,memory:/a\n", v1 + "a/memory.limit_in_bytes": "256\n"}, 256},
		"v1 without limit":  {map[string]string{own: "4:memory:/\n", v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range tc.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, limited := ContainerMemory(root); limited != (tc.want > 0) || limited && got != tc.want {
			t.Errorf("%s: got %d, %v", name, got, limited)
		}
	}
}
