//go:build kafka

package differential

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/tests/harness"
)

// side is one of the two controllers, and what a broker would know of it.
type side struct {
	*view
	node      *harness.Node
	clusterID string
	dial      client.DialFunc // TCP if nil
	conn      *client.Conn
	old       bool // the brokers that register are of oldestRelease
	served    map[int16]kmsg.ApiVersionsResponseApiKey

	end       int64 // of the log, as far as it has been read
	lastEpoch int32
	hmacs     [][]byte
	barriers  int
	stale     bool // the controller's caches may lag its log
}

// delivery says how a request is sent.
type delivery struct {
	version int16
	as      string // the user on whose behalf it is forwarded, if it is
}

func (s *side) connect(t *testing.T) {
	t.Helper()
	if s.conn != nil {
		s.conn.Close()
	}
	harness.Eventually(t, func(ctx context.Context) (err error) {
		if err := s.node.Exited(); err != nil {
			return harness.Fatal(err)
		}
		s.conn, err = client.Dialer{ClientID: "differential", Dial: s.dial}.Connect(ctx, s.node.Address)
		return err
	})
	s.served = map[int16]kmsg.ApiVersionsResponseApiKey{}
	for _, api := range s.conn.Served().ApiKeys {
		s.served[api.ApiKey] = api
	}
}

// send returns the response, or else what came in its place.
func (s *side) send(t *testing.T, req kmsg.Request, d delivery) (resp kmsg.Response, instead string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience/4)
	defer cancel()
	var err error
	if d.as == "" {
		resp, err = s.conn.RequestAt(ctx, req, d.version)
	} else {
		user := wire.Principal{Type: "User", Name: d.as, TokenAuthenticated: d.as == "bearer"}
		from := wire.Origin{Principal: user, Address: netip.MustParseAddr("10.1.2.3")}
		resp, err = s.conn.ForwardAt(ctx, req, d.version, from)
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return nil, "the Envelope is refused with " + refusal.Message
	} else if errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrTooLong) || ctx.Err() != nil {
		t.Fatalf("%s: %v", s.node.Name, err)
	} else if err != nil {
		s.connect(t)
		return nil, "the connection is closed"
	}
	if token, ok := resp.(*kmsg.CreateDelegationTokenResponse); ok && token.ErrorCode == 0 {
		s.hmacs = append(s.hmacs, token.HMAC)
	}
	return resp, ""
}

// do sends a line for the test's own purposes, and compares nothing.
func (s *side) do(t *testing.T, format string, args ...any) (resp kmsg.Response) {
	t.Helper()
	l := parseLine(fmt.Sprintf(format, args...))
	v := verbs()[l.verb]
	req := v.build(s, l)
	d := delivery{version: s.served[req.Key()].MaxVersion}
	if v.route != bare {
		d.as = superUser
	}
	harness.Eventually(t, func(context.Context) error {
		var instead string
		resp, instead = s.send(t, req, d)
		if resp == nil {
			return fmt.Errorf("%s: %s: %s", s.node.Name, l.text, instead)
		}
		return nil
	})
	s.follow(t)
	return resp
}

// follow reads the log to its end, and returns the kinds of record that were new.
func (s *side) follow(t *testing.T) (kinds facts) {
	t.Helper()
	for {
		answer := s.fetch(t, observerID)
		if answer.SnapshotID.EndOffset >= 0 {
			s.loadSnapshot(t, answer)
			continue
		}
		for entry, err := range kraft.Entries(answer.RecordBatches) {
			harness.Check(t, err)
			if entry.Offset < s.end {
				continue
			}
			s.replay(t, entry)
			s.end, s.lastEpoch = entry.Offset+1, entry.Epoch
			s.stale = s.stale || feedsCache(entry.Type)
			if !entry.Type.IsControl() && entry.Type != kraft.TypeRegisterController { // these come with a new leader
				kinds = append(kinds, fmt.Sprintf("wrote %s v%d", entry.Type, entry.Version))
			}
		}
		if s.end >= answer.HighWatermark {
			return kinds.distinct()
		}
	}
}

func feedsCache(t kraft.Type) bool {
	return t != kraft.TypePartition && t != kraft.TypePartitionChange &&
		t != kraft.TypeBrokerRegistrationChange && t != kraft.TypeRegisterBroker
}

// fetch waits out an election, since some requests make KRaft resign.
func (s *side) fetch(t *testing.T, replica int32) (answer *kmsg.FetchResponseTopicPartition) {
	t.Helper()
	ask := kmsg.NewFetchRequestTopicPartition()
	ask.FetchOffset, ask.LastFetchedEpoch, ask.CurrentLeaderEpoch = s.end, s.lastEpoch, s.lastEpoch
	req := kmsg.NewPtrFetchRequest()
	req.ClusterID, req.MaxBytes, req.ReplicaID, req.ReplicaState.ID = &s.clusterID, 8<<20, replica, replica
	harness.Eventually(t, func(ctx context.Context) error {
		req.Topics = []kmsg.FetchRequestTopic{{TopicID: [16]byte{15: 1}, Partitions: []kmsg.FetchRequestTopicPartition{ask}}}
		resp, err := req.RequestWith(ctx, s.conn)
		if err != nil || resp.ErrorCode != 0 {
			return harness.Fatal(fmt.Errorf("fetch from %s: %+v: %w", s.node.Name, resp, err))
		}
		answer = &resp.Topics[0].Partitions[0]
		if answer.SnapshotID.EndOffset >= 0 && s.end > 0 || answer.DivergingEpoch.Epoch >= 0 {
			return harness.Fatal(fmt.Errorf("%s does not serve its log from offset %d", s.node.Name, s.end))
		}
		ask.CurrentLeaderEpoch = answer.CurrentLeader.LeaderEpoch
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	return answer
}

// loadSnapshot reads the small snapshot that a Fetch has offered.
func (s *side) loadSnapshot(t *testing.T, offer *kmsg.FetchResponseTopicPartition) {
	t.Helper()
	ask := kmsg.FetchSnapshotRequestTopicPartition{CurrentLeaderEpoch: offer.CurrentLeader.LeaderEpoch}
	ask.SnapshotID.EndOffset, ask.SnapshotID.Epoch = offer.SnapshotID.EndOffset, offer.SnapshotID.Epoch
	req := kmsg.FetchSnapshotRequest{ClusterID: &s.clusterID, ReplicaID: observerID, MaxBytes: 1 << 20}
	req.Topics = []kmsg.FetchSnapshotRequestTopic{{Topic: wire.MetadataTopic, Partitions: []kmsg.FetchSnapshotRequestTopicPartition{ask}}}
	resp, err := req.RequestWith(harness.Context(t), s.conn)
	harness.Check(t, err)
	for entry, err := range kraft.ReadSnapshot(bytes.NewReader(resp.Topics[0].Partitions[0].Bytes)) {
		harness.Check(t, err)
		s.replay(t, entry)
	}
	s.end, s.lastEpoch = ask.SnapshotID.EndOffset, ask.SnapshotID.Epoch
}

func (s *side) replay(t *testing.T, entry kraft.Entry) {
	t.Helper()
	record, err := entry.Decode()
	harness.Check(t, err)
	if err := s.apply(record); err != nil {
		t.Fatalf("a broker cannot follow %s: %v", s.node.Name, err)
	}
}

// barrierName is a client metrics subscription that the comparison leaves out.
const barrierName = "barrier"

// awaitCaches returns once the controller's caches hold all its log. KRaft feeds
// them one after another, so it takes a second marker to prove the first.
func (s *side) awaitCaches(t *testing.T) {
	t.Helper()
	if !s.stale {
		return
	}
	for range 2 {
		s.barriers++
		marker := strconv.Itoa(1000 + s.barriers)
		s.do(t, "config metrics %s interval.ms=%s", barrierName, marker)
		harness.Eventually(t, func(context.Context) error {
			resp, ok := s.do(t, "describe metrics %s interval.ms", barrierName).(*kmsg.DescribeConfigsResponse)
			if !ok || len(resp.Resources[0].Configs) != 1 || *resp.Resources[0].Configs[0].Value != marker {
				return fmt.Errorf("%s does not show the marker %s", s.node.Name, marker)
			}
			return nil
		})
	}
	s.stale = false
}

// epoch returns that of a broker's registration, or one that nobody has.
func (s *side) epoch(broker int32) int64 {
	if b := s.Brokers[broker]; b != nil {
		return b.BrokerEpoch
	}
	return 1
}

func (s *side) topicID(name string) uuid.UUID {
	if topic := s.Topics[name]; topic != nil {
		return topic.ID
	}
	return uuid.UUID{0: 0x77}
}

// partition returns the one that an item's first two words name, or a blank.
func (s *side) partition(it item) kraft.Partition {
	topic, index := s.Topics[it.word(0)], number[int](it.words[1])
	if topic == nil || index < 0 || index >= len(topic.Partitions) {
		return kraft.Partition{Leader: 1}
	}
	return topic.Partitions[index]
}

// awaitLeading sends a request that changes nothing, and that only the active controller answers.
func (s *side) awaitLeading(t *testing.T) {
	t.Helper()
	s.do(t, "unregister %d", observerID)
}

// awaitRegistration reads the log until the controller has registered itself,
// which is the last thing that it writes unasked.
func (s *side) awaitRegistration(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func(context.Context) error {
		s.follow(t)
		if len(s.controllers) == 0 {
			return fmt.Errorf("%s has not registered", s.node.Name)
		}
		return nil
	})
}

func (s *side) removeTokens(t *testing.T) {
	t.Helper()
	for ; len(s.hmacs) > 0; s.hmacs = s.hmacs[:len(s.hmacs)-1] {
		s.awaitCaches(t)
		for _, owner := range []string{superUser, "alice", "bob"} {
			req := expireToken(s, parseLine("expire -1"))
			s.send(t, req, delivery{version: req.MaxVersion(), as: owner})
		}
		s.follow(t)
	}
}
