package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/tests/harness"
)

// loneNode is a quorum of one inside the test's process.
type loneNode struct {
	*node.Node
	clusterID uuid.UUID

	mu  sync.Mutex
	log bytes.Buffer // warnings and errors
}

func startLoneNode(t testing.TB, overrides ...string) *loneNode {
	t.Helper()
	n := &loneNode{clusterID: uuid.UUID{0: 1}}
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	cfg, err := settings.Load(settings.Sources{Standalone: true, Overrides: append([]string{
		"node.id=3001", "cluster.id=" + n.clusterID.String(), "listeners=CONTROLLER://" + address,
		"http.listener=127.0.0.1:0", "log.dirs=" + t.TempDir(),
	}, overrides...)})
	harness.Check(t, err)
	n.Node, err = node.Start(cfg, node.Options{Loggers: logging.New(n, hclog.Warn, false)})
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, n.Close()) })
	harness.Eventually(t, func(context.Context) error {
		if n.Controller.Leader() == nil {
			return errors.New("the node does not lead")
		}
		return nil
	})
	return n
}

func (n *loneNode) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *loneNode) logged() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String()
}

func (n *loneNode) awaitOneLine(t *testing.T, text string) {
	t.Helper()
	harness.Eventually(t, func(context.Context) error {
		if log := n.logged(); strings.Count(log, text) != 1 {
			return fmt.Errorf("the log does not say %q once:\n%s", text, log)
		}
		return nil
	})
}

func (n *loneNode) metric(t testing.TB, name string) float64 {
	t.Helper()
	value, err := (&harness.Node{HTTP: n.HTTPAddress()}).Metric(context.Background(), name)
	harness.Check(t, err)
	return value
}

func (n *loneNode) connect(t testing.TB) *client.Conn {
	t.Helper()
	conn, err := client.Dialer{}.Connect(harness.Context(t), n.Address())
	harness.Check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// exchange sends bytes on a connection of their own, and returns all that comes
// back before the node closes it.
func (n *loneNode) exchange(t testing.TB, data []byte) []byte {
	t.Helper()
	raw, err := net.Dial("tcp", n.Address())
	harness.Check(t, err)
	defer func() { _ = raw.Close() }()
	harness.Check(t, raw.SetDeadline(time.Now().Add(harness.Patience)))
	if _, err := raw.Write(data); err == nil { // the node may close first
		_ = raw.(*net.TCPConn).CloseWrite()
	}
	answer, err := io.ReadAll(raw)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the node neither answers nor closes the connection")
	}
	return answer
}

func frameOf(t testing.TB, req kmsg.Request, version int16) []byte {
	t.Helper()
	req.SetVersion(version)
	frame, err := wire.AppendRequest(nil, 1, "", req)
	harness.Check(t, err)
	return frame
}

// padded lengthens a frame to a size. Bytes after a request are ignored.
func padded(frame []byte, size int) []byte {
	out := make([]byte, 4+size)
	copy(out, frame)
	binary.BigEndian.PutUint32(out, uint32(size))
	return out
}

func TestFramesPastTheLimitCloseTheConnection(t *testing.T) {
	t.Parallel()
	const maxFrame, maxAdmin, header = 9 << 20, 8 << 20, 10
	isrChange, creation := frameOf(t, new(kmsg.AlterPartitionRequest), 2), frameOf(t, new(kmsg.CreateTopicsRequest), 2)
	for _, limit := range []struct {
		frame     []byte
		size      int
		complaint string
	}{
		{isrChange, maxFrame, fmt.Sprint("at most ", maxFrame)},
		{creation, header + maxAdmin, fmt.Sprint("the limit is ", maxAdmin)},
	} {
		n := startLoneNode(t, fmt.Sprint("socket.request.max.bytes=", maxFrame))
		if len(n.exchange(t, padded(limit.frame, limit.size))) == 0 {
			t.Errorf("a frame of %d bytes is not answered", limit.size)
		}
		if len(n.exchange(t, padded(limit.frame, limit.size+1))) > 0 {
			t.Errorf("a frame of %d bytes is answered", limit.size+1)
		}
		n.awaitOneLine(t, limit.complaint)
	}
}

func TestAnOversizedRequestIsRefusedFromItsHeader(t *testing.T) {
	t.Parallel()
	const size = 9 << 20
	n := startLoneNode(t)
	for _, req := range []kmsg.Request{new(kmsg.CreateTopicsRequest), new(kmsg.BrokerHeartbeatRequest)} {
		header := padded(frameOf(t, req, req.MaxVersion()), size)[:4+wire.FixedHeaderBytes]
		if err := skipReply(dial(t, n.Address()), header); !errors.Is(err, io.EOF) {
			t.Errorf("the header of a large %T ends in: %v", req, err)
		}
	}

	// A broker would send it again and again if its connection were closed.
	conn := n.connect(t)
	resp, err := (&kmsg.EnvelopeRequest{RequestData: make([]byte, size)}).RequestWith(harness.Context(t), conn)
	if err != nil || resp.ErrorCode != kerr.MessageTooLarge.Code {
		t.Errorf("a large Envelope ends in %+v, %v", resp, err)
	}
	_, err = new(kmsg.DescribeConfigsRequest).RequestWith(harness.Context(t), conn)
	harness.Check(t, err)
}

func TestARequestOfTooManyEntriesIsRefused(t *testing.T) {
	t.Parallel()
	const limit = 500_000
	n := startLoneNode(t)
	description := func(keys int) []byte {
		asks := []kmsg.DescribeConfigsRequestResource{{ConfigNames: make([]string, keys)}}
		return frameOf(t, &kmsg.DescribeConfigsRequest{Resources: asks}, 4)
	}
	harness.Check(t, skipReply(dial(t, n.Address()), description(limit-1)))
	if len(n.exchange(t, description(limit))) > 0 {
		t.Error("a request past the limit is answered")
	}
	n.awaitOneLine(t, fmt.Sprintf("has %d entries", limit+1))

	updates := &kmsg.UpdateFeaturesRequest{FeatureUpdates: make([]kmsg.UpdateFeaturesRequestFeatureUpdate, 1001)}
	if len(n.exchange(t, frameOf(t, updates, 1))) > 0 {
		t.Error("a request that is decided whole is answered with 1,001 entries")
	}
}

func TestRequestsPastTheQueueWaitTheirTurn(t *testing.T) {
	t.Parallel()
	const limit, clients = 2, 20
	n := startLoneNode(t, fmt.Sprint("queued.max.requests=", limit))
	leader := n.Controller.Leader()
	busy, resume := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(resume) })
	defer release()
	var requests errgroup.Group
	requests.Go(func() error {
		return leader.Do(core.Once(func(*core.Core, *metadata.Draft) { close(busy); <-resume }))
	})
	<-busy
	for range clients {
		conn := n.connect(t)
		requests.Go(func() error {
			if err := harness.DeleteTopics(harness.Context(t), conn, "missing"); !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return fmt.Errorf("a request that had to wait ended in: %w", err)
			}
			return nil
		})
	}
	harness.Eventually(t, func(context.Context) error {
		if queued := leader.Queued(); queued != limit {
			return fmt.Errorf("%d requests are queued", queued)
		}
		return nil
	})
	release()
	harness.Check(t, requests.Wait())
}

func TestTopicOfAHundredThousandPartitions(t *testing.T) {
	t.Parallel()
	const partitions = 100_000
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	broker := harness.StartSimBrokers(t, q, 1, simbroker.Config{})[0]
	client := q.Client()
	defer client.Close()
	if err := harness.CreateTopics(ctx, client, topics.MaxNewPartitions+1, 1, "huge"); !errors.Is(err, kerr.PolicyViolation) {
		t.Errorf("a topic past the limit ends in: %v", err)
	}

	var creation errgroup.Group
	creation.Go(func() error { return harness.CreateTopics(ctx, client, partitions, 1, "large") })
	var topic simbroker.Topic
	harness.Check(t, broker.Await(ctx, func(simbroker.Status) (found bool) {
		topic, found = broker.Topic("large")
		return found
	}))
	harness.Check(t, creation.Wait())
	if len(topic.Partitions) != partitions {
		t.Fatalf("the broker first saw the topic with %d partitions", len(topic.Partitions))
	}
	for _, p := range topic.Partitions {
		if p.Leader == kraft.NoLeader {
			t.Fatalf("partition %d has no leader", p.PartitionID)
		}
	}
}

func TestAVeryLargeTopicIsWholeOrAbsentAfterAFailover(t *testing.T) {
	t.Parallel()
	const partitions = 300_000
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{Light: true})
	leader, client := harness.Leader(t, q), q.Client()
	defer client.Close()
	const batches = "controllerd_batches_total"
	before, err := leader.Metric(ctx, batches)
	harness.Check(t, err)

	var creation errgroup.Group
	creation.Go(func() error { return harness.CreateTopics(ctx, client, partitions, 1, "large") }) // it asks the next leader again
	for now := before; now < before+3; {
		now, err = leader.Metric(ctx, batches)
		harness.Check(t, err)
	}
	leader.Kill()
	if err := creation.Wait(); !errors.Is(err, kerr.TopicAlreadyExists) {
		harness.Check(t, err)
	}
	harness.Check(t, leader.Start(ctx))
	harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_globalpartitioncount", partitions)
}

// Not parallel, because it measures the whole process.
func TestAnnouncedSizesTakeNoMemory(t *testing.T) {
	n := startLoneNode(t)
	const announced = 100 << 20
	frames := [][]byte{binary.BigEndian.AppendUint32(nil, announced)}
	for _, api := range n.connect(t).Served().ApiKeys {
		// A huge count or length, in both encodings, at every place of every request.
		for _, version := range []int16{api.MinVersion, api.MaxVersion} {
			frame := frameOf(t, kmsg.RequestForKey(api.ApiKey), version)
			for at := 14; at < min(len(frame), 48); at++ {
				for _, count := range [][]byte{binary.BigEndian.AppendUint32(nil, announced), binary.AppendUvarint(nil, announced)} {
					frames = append(frames, padded(append(frame[:at:at], count...), 64))
				}
			}
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, frame := range frames {
		n.exchange(t, frame)
	}
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken >= announced {
		t.Errorf("%d small frames took %d bytes", len(frames), taken)
	}
}

func TestClientsOfOtherProtocolsAreToldApart(t *testing.T) {
	t.Parallel()
	for complaint, client := range map[string]func(address string) (io.Closer, error){
		"a TLS client reached a listener without TLS": func(address string) (io.Closer, error) {
			return tls.Dial("tcp", address, &tls.Config{MinVersion: tls.VersionTLS12})
		},
		"an HTTP client reached the controller listener": func(address string) (io.Closer, error) {
			resp, err := http.Get("http://" + address + "/metrics")
			if err != nil {
				return nil, err
			}
			return resp.Body, nil
		},
	} {
		n := startLoneNode(t)
		for range 3 {
			if conn, err := client(n.Address()); err == nil {
				t.Errorf("the client is served: %v", conn.Close())
			}
		}
		n.awaitOneLine(t, complaint)
		if lines := strings.Count(n.logged(), "transport"); lines != 1 {
			t.Errorf("the log has %d lines about it:\n%s", lines, n.logged())
		}
	}
}
