package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// A load is what the clients of one leader do. Its sizes are divided by shrink.
type load struct {
	testing.TB
	quorum *harness.Quorum
	leader *harness.Node
	shrink int
}

var loads = []struct {
	name string
	run  func(load)
}{
	{"validate", func(l load) { l.sendAtOnce(1, l.hugeCreation(true)) }},
	{"validate-thrice", func(l load) { l.sendAtOnce(3, l.hugeCreation(true)) }},
	{"create", func(l load) { l.sendAtOnce(1, l.hugeCreation(false)) }},
	{"describe", func(l load) { l.sendAtOnce(6, l.hugeDescription()) }},
	{"never-read", load.neverRead},
	{"oversized", load.oversized},
	{"fetch", load.fetch},
	{"densest", load.densest},
}

// BenchmarkHeavyLoads gives the figures of docs/limits.md. Run it with -benchtime 1x.
func BenchmarkHeavyLoads(b *testing.B) {
	const goalMiB = 400
	for _, build := range []string{"released", "current"} {
		for _, each := range loads {
			b.Run(build+"/"+each.name, func(b *testing.B) {
				var config harness.QuorumConfig
				if build == "released" {
					config.Binary = harness.Released(b)
				}
				l := startLoad(b, config, 1)
				const epoch = "kafka_server_raftmetrics_current_epoch"
				before := l.metric(epoch)
				b.ResetTimer()
				wait := worstWaitDuring(b, l.leader, func() { each.run(l) })
				b.StopTimer()

				harness.Leader(b, l.quorum)
				peak, beyond := l.peakMiB()
				elections := l.metric(epoch) - before
				b.ReportMetric(peak, "peak-MiB")
				b.ReportMetric(beyond, "beyond-state-MiB")
				b.ReportMetric(float64(wait.Milliseconds()), "worst-wait-ms")
				b.ReportMetric(elections, "elections")
				b.ReportMetric(1000*l.metric(`go_gc_duration_seconds{quantile="1"}`), "longest-pause-ms")
				if build == "current" && (beyond > goalMiB || elections > 0) {
					b.Errorf("the leader took %.0f MiB beyond its state, and there were %.0f elections", beyond, elections)
				}
			})
		}
	}
}

func TestHeavyLoadsInSmall(t *testing.T) {
	t.Parallel()
	for _, each := range loads {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			l := startLoad(t, harness.QuorumConfig{Size: 1}, 50)
			each.run(l)
			harness.Eventually(t, func(context.Context) error {
				if taken := l.metric("controllerd_request_memory_bytes"); taken > 0 {
					return fmt.Errorf("%.0f bytes of the budget have not been given back", taken)
				}
				return nil
			})
		})
	}
}

func startLoad(t testing.TB, config harness.QuorumConfig, shrink int) load {
	t.Helper()
	q := harness.StartQuorum(t, config)
	harness.StartSimBrokers(t, q, 3, simbroker.Config{Light: true, RequestTimeout: time.Minute})
	return load{TB: t, quorum: q, leader: harness.Leader(t, q), shrink: shrink}
}

func (l load) metric(name string) float64 {
	value, err := l.leader.Metric(harness.Context(l), name)
	harness.Check(l, err)
	return value
}

// peakMiB takes the smallest peak of a follower for what the state costs: it has the same one, and no clients.
func (l load) peakMiB() (peak, beyondState float64) {
	of := func(n *harness.Node) float64 {
		process, err := procfs.NewProc(n.PID())
		harness.Check(l, err)
		status, err := process.NewStatus()
		harness.Check(l, err)
		return float64(status.VmHWM) / (1 << 20)
	}
	peak = of(l.leader)
	for _, n := range l.quorum.Nodes {
		beyondState = max(beyondState, peak-of(n))
	}
	return peak, beyondState
}

func topicNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = "topic" + strconv.FormatInt(int64(36*36*36*36+i), 36)
	}
	return names
}

func creationOf(names []string, validateOnly bool) *kmsg.CreateTopicsRequest {
	req := &kmsg.CreateTopicsRequest{TimeoutMillis: 600_000, ValidateOnly: validateOnly}
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	return req
}

func descriptionOf(names []string) *kmsg.DescribeConfigsRequest {
	req := &kmsg.DescribeConfigsRequest{IncludeSynonyms: true}
	for _, name := range names {
		ask := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}
		req.Resources = append(req.Resources, ask)
	}
	return req
}

// hugeCreation is 7.9 MiB at full size.
func (l load) hugeCreation(validateOnly bool) []byte {
	return frameOf(l, creationOf(topicNames(415_000/l.shrink), validateOnly), 7)
}

func (l load) hugeDescription() []byte {
	names := topicNames(20_000 / l.shrink)
	client := l.quorum.Client()
	defer client.Close()
	for batch := range slices.Chunk(names, 1000) {
		harness.Check(l, harness.CreateTopics(harness.Context(l), client, 1, 1, batch...))
	}
	return frameOf(l, descriptionOf(names), 4)
}

func dial(t testing.TB, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	harness.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	harness.Check(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	return conn
}

// skipReply sends a frame, and reads the reply without keeping it.
func skipReply(conn net.Conn, frame []byte) error {
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	var size int32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, conn, int64(size))
	return err
}

func (l load) sendAtOnce(clients int, frame []byte) {
	var requests errgroup.Group
	for range clients {
		conn := dial(l, l.leader.Address)
		requests.Go(func() error { return skipReply(conn, frame) })
	}
	harness.Check(l, requests.Wait())
}

// neverRead has 30 clients ask for 30 MB each and read none of it, and then one that does.
func (l load) neverRead() {
	frame := l.hugeDescription()
	for range 30 {
		conn := dial(l, l.leader.Address)
		defer func() { _ = conn.Close() }()
		go func() { _, _ = conn.Write(frame) }()
	}
	l.sendAtOnce(1, frame)
}

func (l load) oversized() {
	frame := padded(frameOf(l, new(kmsg.CreateTopicsRequest), 2), max(99<<20/l.shrink, 9<<20))
	for range 5 {
		if err := skipReply(dial(l, l.leader.Address), frame); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			l.Fatalf("an oversized frame ends in: %v", err)
		}
	}
}

func (l load) fetch() {
	config := simbroker.Config{ID: 100, Light: true, Observer: true, RequestTimeout: time.Minute}
	observers, err := simbroker.NewFleet(500/l.shrink, l.quorum.SimConfig(config))
	harness.Check(l, err)
	defer observers.Kill()
	for _, observer := range observers {
		harness.Check(l, observer.Start())
	}
	ctx, client := harness.Context(l), l.quorum.Client()
	defer client.Close()
	harness.Check(l, harness.CatchUp(ctx, client, observers...))
	harness.Check(l, harness.CreateTopics(ctx, client, int32(30_000/l.shrink), 3, "large"))
	harness.Check(l, harness.CatchUp(ctx, client, observers...))
}

// densest sends each request that has a list with as many distinct entries as it may have,
// and then each whose entries have a list with one entry, and as many in that.
func (l load) densest() {
	conn, err := client.Dialer{}.Connect(harness.Context(l), l.leader.Address)
	harness.Check(l, err)
	defer conn.Close()
	for depth := range 2 {
		for _, api := range conn.Served().ApiKeys {
			for entries := 499_999 / l.shrink; ; entries -= entries / 8 {
				req := kmsg.RequestForKey(api.ApiKey)
				if !fillFirstList(reflect.ValueOf(req).Elem(), depth, entries) {
					break
				}
				if frame := frameOf(l, req, api.MaxVersion); len(frame) <= 8<<20 {
					start := time.Now()
					err := skipReply(dial(l, l.leader.Address), frame)
					peak, _ := l.peakMiB()
					l.Logf("%T of %d entries: %v, %.0f MiB at the peak, error %v", req, entries, time.Since(start), peak, err)
					break
				}
			}
		}
	}
}

// fillFirstList gives the entries of the first list of structs at a depth distinct names, which are those of topics.
func fillFirstList(req reflect.Value, depth, entries int) (found bool) {
	for _, list := range req.Fields() {
		if list.Kind() != reflect.Slice || list.Type().Elem().Kind() != reflect.Struct {
			continue
		}
		if depth > 0 {
			return fillFirstList(req, 0, 1) && fillFirstList(list.Index(0), depth-1, entries)
		}
		list.Set(reflect.MakeSlice(list.Type(), entries, entries))
		for i := range entries {
			name := reflect.ValueOf(new(strconv.FormatInt(int64(i), 36)))
			for _, field := range list.Index(i).Fields() {
				switch field.Type() {
				case name.Type().Elem():
					field.Set(name.Elem())
				case name.Type():
					field.Set(name)
				case reflect.TypeFor[kmsg.ConfigResourceType]():
					field.SetInt(int64(kmsg.ConfigResourceTypeTopic))
				}
			}
		}
		return true
	}
	return false
}
