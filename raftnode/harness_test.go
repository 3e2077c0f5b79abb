package raftnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

const testDeadline = 30 * time.Second

// eventually polls until check passes, and otherwise reports its last failure.
func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(testDeadline)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantText(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

var errRejected = errors.New("rejected by the FSM")

// journal is an FSM that keeps each entry up to its first space.
type journal struct {
	mu       sync.Mutex
	words    []string
	restores int
	gate     sync.RWMutex // hold it to stall Apply
}

func (j *journal) Apply(entry *raft.Log) any {
	j.gate.RLock()
	defer j.gate.RUnlock()
	word, _, _ := strings.Cut(string(entry.Data), " ")
	if word == "reject" {
		return errRejected
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.words = append(j.words, strings.Clone(word))
	return nil
}

func (j *journal) list() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.words)
}

func (j *journal) Snapshot() (raft.FSMSnapshot, error) { return journalSnapshot(j.list()), nil }

func (j *journal) Restore(source io.ReadCloser) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.words = nil
	j.restores++
	return json.NewDecoder(source).Decode(&j.words)
}

type journalSnapshot []string

func (s journalSnapshot) Persist(sink raft.SnapshotSink) error {
	return json.NewEncoder(sink).Encode(s)
}
func (journalSnapshot) Release() {}

// cluster runs nodes over loopback TCP. Their addresses are names that only its
// own dialler resolves, so a stopped node's port is never dialled.
type cluster struct {
	t        testing.TB
	dir      string
	founders []Peer
	tune     func(*Config)

	mu    sync.Mutex
	nodes map[int32]*testNode
	cut   map[[2]int32]bool // from, to
	delay atomic.Int64      // added to each write
	muted atomic.Int32      // the node whose answers are lost

	cannotDial atomic.Int32 // the node whose dials fail, though it can be dialled
}

type testNode struct {
	*Node
	journal  *journal
	listener net.Listener
	reign    atomic.Pointer[Reign]
	fatal    chan error
	serving  sync.WaitGroup
}

func addressOf(id int32) string { return fmt.Sprintf("node-%d.test:9093", id) }

func newCluster(t testing.TB, founders int32, tune func(*Config)) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), tune: tune, nodes: map[int32]*testNode{}, cut: map[[2]int32]bool{}}
	for id := int32(1); id <= founders; id++ {
		c.founders = append(c.founders, Peer{ID: id, Address: addressOf(id)})
	}
	t.Cleanup(func() { c.kill(c.running()...) })
	return c
}

// startCluster returns a formed quorum in which every node is ready.
func startCluster(t testing.TB, founders int32, tune func(*Config)) *cluster {
	c := newCluster(t, founders, tune)
	for _, founder := range c.founders {
		c.start(founder.ID)
	}
	c.ready()
	// Two founders may stand at once. With no timers the loser stays a candidate, and would skip a term.
	for _, id := range c.running() {
		if c.config(id).Timeout == time.Hour && c.node(id).Status().Role == RoleCandidate {
			c.kill(id)
			c.start(id)
			c.ready()
		}
	}
	return c
}

func (c *cluster) dirOf(id int32) string { return filepath.Join(c.dir, fmt.Sprint(id)) }

func (c *cluster) config(id int32, tunes ...func(*Config)) Config {
	cfg := Config{
		NodeID: id, Dir: c.dirOf(id), Address: addressOf(id), Founders: c.founders, Profile: Profile{Release: "test", Format: 2},
		Dial: func(ctx context.Context, address string) (net.Conn, error) { return c.dial(ctx, id, address) },
	}
	if level := os.Getenv("RAFTNODE_LOG"); level != "" {
		cfg.Logger = hclog.New(&hclog.LoggerOptions{Name: fmt.Sprint(id), Level: hclog.LevelFromString(level), Output: c.t.Output()})
	}
	for _, tune := range append([]func(*Config){c.tune}, tunes...) {
		if tune != nil {
			tune(&cfg)
		}
	}
	return cfg
}

func (c *cluster) start(id int32, tunes ...func(*Config)) *testNode {
	c.t.Helper()
	n, err := c.open(id, tunes...)
	must(c.t, err)
	return n
}

func (c *cluster) open(id int32, tunes ...func(*Config)) (*testNode, error) {
	n := &testNode{journal: &journal{}, fatal: make(chan error, 1)}
	cfg := c.config(id, tunes...)
	cfg.Format = n.journal.format
	cfg.Used = func() bool { return len(n.journal.list()) > 0 }
	cfg.Fatal = func(err error) { n.fatal <- err }
	var err error
	if n.Node, err = Open(cfg, n.journal); err != nil {
		return nil, err
	}
	if n.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	n.serving.Go(func() {
		for conn, err := n.listener.Accept(); err == nil; conn, err = n.listener.Accept() {
			go n.ServePeer(conn)
		}
	})
	n.serving.Go(func() {
		n.Lead(context.Background(), func(ctx context.Context, r *Reign) {
			n.reign.Store(r)
			<-ctx.Done()
			n.reign.Store(nil)
		})
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[id] = n
	return n, nil
}

func (c *cluster) kill(ids ...int32) {
	var victims []*testNode
	c.mu.Lock()
	for _, id := range ids {
		victims = append(victims, c.nodes[id])
		c.nodes[id].life.stop(wire.ErrStopped)
		delete(c.nodes, id)
	}
	c.mu.Unlock()
	for _, n := range victims {
		must(c.t, errors.Join(n.listener.Close(), n.Close()))
		n.serving.Wait()
	}
}

func (c *cluster) wipe(id int32) { must(c.t, os.RemoveAll(c.dirOf(id))) }

func (c *cluster) node(id int32) *testNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[id]
}

func (c *cluster) running() []int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var ids []int32
	for id := range c.nodes {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

func (c *cluster) others(id int32) []int32 {
	return slices.DeleteFunc(c.running(), func(other int32) bool { return other == id })
}

func (c *cluster) dial(ctx context.Context, from int32, address string) (net.Conn, error) {
	if from == c.cannotDial.Load() {
		return nil, fmt.Errorf("dial %s: %w", address, syscall.ENETUNREACH)
	}
	for _, id := range c.running() {
		if n := c.node(id); n != nil && n.cfg.Address == address {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.listener.Addr().String())
			if err != nil {
				return nil, err
			}
			return &faultyConn{Conn: conn, cluster: c, from: from, to: id}, nil
		}
	}
	return nil, fmt.Errorf("dial %s: %w", address, syscall.ECONNREFUSED)
}

// isolate makes a node fall silent without closing anything, or heals it.
func (c *cluster) isolate(id int32, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range int32(10) {
		c.cut[[2]int32{id, other}], c.cut[[2]int32{other, id}] = cut, cut
	}
}

// faultyConn loses everything from the first write across a cut.
type faultyConn struct {
	net.Conn
	cluster  *cluster
	from, to int32
	lost     bool
}

func (f *faultyConn) Write(p []byte) (int, error) {
	f.cluster.mu.Lock()
	cut := f.cluster.cut[[2]int32{f.from, f.to}]
	f.cluster.mu.Unlock()
	if f.lost = f.lost || cut; f.lost {
		return len(p), nil
	}
	time.Sleep(time.Duration(f.cluster.delay.Load()))
	return f.Conn.Write(p)
}

func (f *faultyConn) Read(p []byte) (int, error) {
	for {
		n, err := f.Conn.Read(p)
		if err != nil || f.cluster.muted.Load() != f.to {
			return n, err
		}
	}
}

// leader waits for a reign among the given nodes, or among all.
func (c *cluster) leader(among ...int32) (leader *testNode) {
	c.t.Helper()
	eventually(c.t, func() error {
		if leader = c.reigning(among...); leader == nil {
			return fmt.Errorf("no leader: %s", c)
		}
		return nil
	})
	return leader
}

func (c *cluster) reigning(among ...int32) *testNode {
	if len(among) == 0 {
		among = c.running()
	}
	for _, id := range among {
		if n := c.node(id); n != nil {
			if r := n.reign.Load(); r != nil && r.ctx.Err() == nil {
				return n
			}
		}
	}
	return nil
}

func (n *testNode) commit(entry string) error {
	if r := n.reign.Load(); r != nil {
		return r.Commit([]byte(entry))
	}
	return ErrControllerMoved
}

// commit writes an entry at least once, through whichever of the nodes leads.
func (c *cluster) commit(entry string, among ...int32) {
	c.t.Helper()
	eventually(c.t, func() error { return c.leader(among...).commit(entry) })
}

// commitUntil writes an entry again and again, whenever there is a leader.
func (c *cluster) commitUntil(entry string, done func() bool) {
	c.t.Helper()
	eventually(c.t, func() error {
		if done() {
			return nil
		}
		if n := c.reigning(); n != nil {
			_ = n.commit(entry) // only done counts
		}
		return fmt.Errorf("still writing %q:\n%s", entry, c)
	})
}

// onLeader retries an operation for as long as it meets a change of leader.
func (c *cluster) onLeader(operation func(*testNode) error) (err error) {
	c.t.Helper()
	eventually(c.t, func() error {
		if err = operation(c.leader()); errors.Is(err, ErrNotLeader) || errors.Is(err, ErrChangePending) {
			return err
		}
		return nil
	})
	return err
}

func (c *cluster) each(check func(*testNode) error) {
	c.t.Helper()
	eventually(c.t, func() error {
		for _, id := range c.running() {
			if err := check(c.node(id)); err != nil {
				return fmt.Errorf("node %d: %w\n%s", id, err, c)
			}
		}
		return nil
	})
}

func (c *cluster) ready() {
	c.t.Helper()
	c.each(func(n *testNode) error {
		if s := n.Status(); !s.Ready {
			return errors.New(s.Reason)
		}
		return nil
	})
}

// holds waits until every node has exactly these entries, repeats aside.
func (c *cluster) holds(want ...string) {
	c.t.Helper()
	c.each(func(n *testNode) error {
		if got := slices.Compact(n.journal.list()); !slices.Equal(got, want) {
			return fmt.Errorf("holds %v, want %v", got, want)
		}
		return nil
	})
}

// votersAre waits until every node sees these voters, each with its present disk.
func (c *cluster) votersAre(want ...int32) {
	c.t.Helper()
	c.each(func(n *testNode) error {
		var got []int32
		for _, m := range n.Members() {
			if live := c.node(m.ID); m.Voter && (live == nil || live.self.Disk == m.Disk) {
				got = append(got, m.ID)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("sees voters %v, want %v", got, want)
		}
		return nil
	})
}

// says waits until a node gives a reason for not being ready that has this text.
func (n *testNode) says(t testing.TB, text string) {
	t.Helper()
	eventually(t, func() error {
		if s := n.Status(); s.Ready || !strings.Contains(s.Reason, text) {
			return fmt.Errorf("node %d says %q, want %q", s.NodeID, s.Reason, text)
		}
		return nil
	})
}

func (n *testNode) awaitFatal(t testing.TB) error {
	t.Helper()
	select {
	case err := <-n.fatal:
		return err
	case <-time.After(testDeadline):
		t.Fatal("the node did not fail")
		return nil
	}
}

func (c *cluster) String() string {
	var text strings.Builder
	for _, id := range c.running() {
		if n := c.node(id); n != nil {
			fmt.Fprintf(&text, "%+v\n", n.Status())
		}
	}
	return text.String()
}
