package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	brokersWatched = "controllerd_brokers_watched"
	crashesFenced  = "controllerd_broker_crashes_fenced_total"
	fencedBrokers  = "kafka_controller_kafkacontroller_fencedbrokercount"
)

// endlessSessions leaves the crash detector as the only way to be fenced.
func endlessSessions(size int) harness.QuorumConfig {
	return harness.QuorumConfig{Size: size, Properties: harness.Properties{"broker.session.timeout.ms": "3600000"}}
}

func TestCrashedBrokerIsFencedAtOnce(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, endlessSessions(3))
	brokers := harness.StartSimBrokers(t, q, 3, simbroker.Config{RejoinISR: true})
	client := q.Client()
	defer client.Close()
	harness.Check(t, harness.CreateTopics(ctx, client, 6, 3, "orders"))
	harness.AwaitMetric(t, q, brokersWatched, 3)

	brokers[2].Kill()
	harness.AwaitMetric(t, q, fencedBrokers, 1)
	harness.AwaitMetric(t, q, `controllerd_replicas{state="OfflineReplica"}`, 6)
	harness.Check(t, brokers.Start(ctx)) // an hour before the old session would end
	harness.AwaitMetric(t, q, brokersWatched, 3)

	leader := harness.Leader(t, q)
	harness.Check(t, leader.Freeze()) // so that it sees nothing of the crash
	brokers[1].Kill()
	leader.Kill()
	harness.AwaitMetric(t, q, fencedBrokers, 1)
	harness.Check(t, brokers.Start(ctx))
	harness.AwaitMetric(t, q, fencedBrokers, 0)
}

// sockets is a set of connections that can be ended together.
type sockets struct {
	mu      sync.Mutex
	open    []*net.TCPConn
	blocked atomic.Bool
	total   atomic.Int64
}

func (s *sockets) add(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, conn.(*net.TCPConn))
	s.total.Add(1)
}

func (s *sockets) dial(ctx context.Context, address string) (net.Conn, error) {
	if s.blocked.Load() {
		return nil, errors.New("blocked by the test")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		s.add(conn)
	}
	return conn, err
}

// end closes them in the orderly way of a process, or resets them as a firewall does.
func (s *sockets) end(reset bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.open {
		if reset {
			_ = conn.SetLinger(0)
		}
		_ = conn.Close()
	}
	s.open = nil
}

// frontedBroker is a live broker whose advertised listener, and whose way to the controllers, the test holds.
type frontedBroker struct {
	front              net.Listener
	incoming, outgoing sockets
}

func startFronted(t *testing.T, q *harness.Quorum, id int32, host string) *frontedBroker {
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	_, port, _ := net.SplitHostPort(address)
	b := new(frontedBroker)
	b.front, err = net.Listen("tcp", net.JoinHostPort(host, port))
	harness.Check(t, err)
	t.Cleanup(func() { b.closeFront(false) })
	go func() {
		for conn, err := b.front.Accept(); err == nil; conn, err = b.front.Accept() {
			b.incoming.add(conn)
		}
	}()
	config := simbroker.Config{ID: id, Listen: "127.0.0.1:0", Advertise: host, AdvertisePort: uint16(b.front.Addr().(*net.TCPAddr).Port)}
	config.Dialer.Dial = b.outgoing.dial
	harness.StartSimBrokers(t, q, 1, config)
	return b
}

func (b *frontedBroker) closeFront(reset bool) {
	_ = b.front.Close()
	b.incoming.end(reset)
}

func (b *frontedBroker) disconnect() {
	b.outgoing.blocked.Store(true)
	b.outgoing.end(false)
}

// Each broker here shows some of the signs of a crash, and the last shows all.
func TestOnlyProofOfDeathFences(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, endlessSessions(1))
	var elsewhere *frontedBroker
	if runtime.GOOS == "linux" { // which has more than one loopback address
		elsewhere = startFronted(t, q, 9, "127.0.0.2")
	}
	var brokers [5]*frontedBroker
	for i := range brokers {
		brokers[i] = startFronted(t, q, int32(i+1), "127.0.0.1")
	}
	reconnecting, proxied, firewalled, idleClosed, dead := brokers[0], brokers[1], brokers[2], brokers[3], brokers[4]
	harness.AwaitMetric(t, q, brokersWatched, float64(len(brokers)))
	harness.Eventually(t, func(context.Context) error {
		for i, b := range brokers {
			if b.incoming.total.Load() == 0 {
				return fmt.Errorf("broker %d has accepted nothing", i+1)
			}
		}
		return nil
	})

	reconnecting.disconnect()
	proxied.closeFront(false)
	firewalled.closeFront(true)
	firewalled.disconnect()
	idleClosed.incoming.end(false)
	idleClosed.disconnect()
	if elsewhere != nil {
		elsewhere.closeFront(false)
		elsewhere.disconnect()
	}
	time.Sleep(2500 * time.Millisecond) // past the longest that the detector waits before it acts
	harness.AwaitMetric(t, q, crashesFenced, 0)

	dead.closeFront(false)
	dead.disconnect()
	harness.AwaitMetric(t, q, crashesFenced, 1)
	harness.AwaitMetric(t, q, fencedBrokers, 1)
	if elsewhere != nil && elsewhere.incoming.total.Load() > 0 {
		t.Error("the controller dialled an address that no heartbeat came from")
	}
}

func TestSaturatedCoresFenceOnlyTheDead(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, endlessSessions(3))
	var flapping sockets
	config := simbroker.Config{Light: true}
	config.Dialer.Dial = flapping.dial
	brokers := harness.StartSimBrokers(t, q, 4, config)
	harness.AwaitMetric(t, q, brokersWatched, 4)

	ctx, calm := context.WithTimeout(t.Context(), 2*time.Second)
	defer calm()
	var spinners []*child.Program
	for range 2 * runtime.NumCPU() {
		spinner := &child.Program{Name: "spinner", Args: []string{"sh", "-c", "while :; do :; done"}, LogPath: os.DevNull}
		harness.Check(t, spinner.Start())
		t.Cleanup(spinner.Kill)
		spinners = append(spinners, spinner)
	}
	for ctx.Err() == nil {
		flapping.end(false)
		time.Sleep(50 * time.Millisecond)
	}
	brokers[3].Kill()
	for _, spinner := range spinners {
		spinner.Kill()
	}
	harness.AwaitMetric(t, q, fencedBrokers, 1)
	harness.Eventually(t, func(ctx context.Context) error {
		var total float64
		for _, n := range q.Nodes {
			count, err := n.Metric(ctx, crashesFenced)
			if err != nil {
				return err
			}
			total += count
		}
		if total > 1 {
			return harness.Fatal(fmt.Errorf("%v brokers were fenced as crashed, and one had", total))
		}
		return nil
	})
}
