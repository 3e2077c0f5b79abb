package client

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// fakeQuorum answers CreateTopics with the leader's address as the topic name.
type fakeQuorum struct {
	mu                   sync.Mutex
	leader, dead, frozen string
	epoch                int32
}

func (f *fakeQuorum) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *fakeQuorum) dial(_ context.Context, address string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer func() { _ = server.Close() }()
		for {
			frame, err := wire.ReadFrame(server, nil, 1<<20)
			if err != nil {
				return
			}
			f.mu.Lock()
			reply, dead, frozen := f.answer(address, frame, wire.AppendResponse), f.dead, f.frozen
			f.mu.Unlock()
			if address == dead {
				return
			}
			if address != frozen {
				_, _ = server.Write(reply)
			}
		}
	}()
	return client, nil
}

func (f *fakeQuorum) answer(address string, frame []byte, encode func([]byte, wire.Header, kmsg.Response) ([]byte, error)) []byte {
	header, req, _ := wire.ParseRequest(frame)
	var code int16
	if address != f.leader {
		code = kerr.NotController.Code
	}
	resp := req.ResponseKind()
	switch r := resp.(type) {
	case *kmsg.ApiVersionsResponse:
		r.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: 19, MaxVersion: 5}, {ApiKey: 55}, {ApiKey: 58}}
	case *kmsg.DescribeQuorumResponse:
		r.Topics = []kmsg.DescribeQuorumResponseTopic{
			{Partitions: []kmsg.DescribeQuorumResponseTopicPartition{{ErrorCode: code, LeaderEpoch: f.epoch}}},
		}
	case *kmsg.CreateTopicsResponse:
		r.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: address, ErrorCode: code}}
	case *kmsg.EnvelopeResponse:
		r.ErrorCode, r.ResponseData = code, f.answer(address, req.(*kmsg.EnvelopeRequest).RequestData, wire.AppendBareResponse)
	}
	reply, _ := encode(nil, header, resp)
	return reply
}

func TestQuorumFollowsTheLeader(t *testing.T) {
	for name, fail := range map[string]func(*fakeQuorum){
		"deposed": func(f *fakeQuorum) { f.leader = "" },
		"killed":  func(f *fakeQuorum) { f.dead = "b" },
		"frozen":  func(f *fakeQuorum) { f.frozen = "b" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &fakeQuorum{leader: "b"}
				q := NewQuorum(Dialer{Dial: f.dial}, []string{"a", "b", "c"})
				defer q.Close()
				resp, err := q.Forward(t.Context(), new(kmsg.CreateTopicsRequest), wire.Anonymous(netip.IPv6Loopback()))
				if err != nil || resp.GetVersion() != 5 || resp.(*kmsg.CreateTopicsResponse).Topics[0].Topic != "b" {
					t.Fatalf("got %+v, %v", resp, err)
				}

				const election = 300 * time.Millisecond
				f.change(func() { fail(f) })
				time.AfterFunc(election, func() { f.change(func() { f.leader, f.epoch = "c", 1 }) })
				start := time.Now()
				created, err := new(kmsg.CreateTopicsRequest).RequestWith(t.Context(), q)
				if err != nil || created.Topics[0].Topic != "c" {
					t.Fatalf("got %+v, %v", created, err)
				}
				if late := time.Since(start) - election; late > 20*time.Millisecond {
					t.Errorf("noticed the new leader %v late on the fake clock", late)
				}
			})
		})
	}
}

func TestQuorumGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeQuorum{leader: "a"}
		q := NewQuorum(Dialer{Dial: f.dial}, []string{"a"})
		defer q.Close()
		if _, err := q.Request(t.Context(), new(kmsg.MetadataRequest)); !errors.Is(err, wire.ErrUnknownAPI) {
			t.Errorf("an API that is not served: %v", err)
		}
		f.change(func() { f.frozen = "a" })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := q.Request(ctx, new(kmsg.CreateTopicsRequest)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a silent leader: %v", err)
		}
	})
}
