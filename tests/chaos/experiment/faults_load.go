package experiment

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

func loadKinds() []kind {
	return []kind{
		{"blocked-log", 3, lasting | afterFirst | logPipes, (*round).blockLogs, "nobody reads one node's log, or any, while it has much to say"},
		{"flood", 1, wholeQuorum | lasting | afterFirst, (*round).flood, "clients send the leader huge requests, or never read huge replies"},
	}
}

func (r *round) blockLogs(ctx context.Context) ([]int32, error) {
	nodes := r.quorum.nodes
	r.blockedLogs++
	if r.blockedLogs%2 == 0 {
		nodes = []*node{r.victim()}
	}
	for _, n := range nodes {
		n.log.Block()
		r.atEnd(n.log.Unblock)
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_, _ = validateTopics("no such name!", 3000).RequestWith(ctx, r.admin.quorumClient) // each refusal is a line of the audit log
	return ids(nodes...), nil
}

func validateTopics(prefix string, count int) *kmsg.CreateTopicsRequest {
	req := &kmsg.CreateTopicsRequest{Version: 7, ValidateOnly: true, Topics: make([]kmsg.CreateTopicsRequestTopic, count)}
	for i := range req.Topics {
		req.Topics[i] = kmsg.CreateTopicsRequestTopic{Topic: fmt.Sprint(prefix, i), NumPartitions: 1, ReplicationFactor: 1}
	}
	return req
}

// flood is a load that no controller can take at face value.
type flood struct {
	frame        func() ([]byte, error)
	clients      int
	readsReplies bool
}

// floods holds each frame from its first use.
var floods = []flood{
	{frame: frameOf(hugeCreation), clients: 3, readsReplies: true},
	{frame: frameOf(hugeDescription), clients: 6, readsReplies: true},
	{frame: frameOf(hugeDescription), clients: 6},
	{frame: sync.OnceValues(oversizedFrame), clients: 3, readsReplies: true},
}

func frameOf(request func() kmsg.Request) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) { return wire.AppendRequest(nil, 1, "flood", request()) })
}

// hugeCreation is just under 8 MiB.
func hugeCreation() kmsg.Request { return validateTopics("f", 450_000) }

// hugeDescription is small, and its reply is not.
func hugeDescription() kmsg.Request {
	req := &kmsg.DescribeConfigsRequest{Version: 4, IncludeSynonyms: true, IncludeDocumentation: true}
	for range 20_000 {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: steadyTopic,
		})
	}
	return req
}

// oversizedFrame is a request with 99 MiB of zeros after it.
func oversizedFrame() ([]byte, error) {
	head, err := wire.AppendRequest(nil, 1, "flood", validateTopics("f", 1))
	frame := make([]byte, 99<<20)
	copy(frame, head)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame, err
}

// flood takes each of the floods in turn. It goes on until the round ends, or its clients have sent all their frames.
func (r *round) flood(ctx context.Context) ([]int32, error) {
	f := floods[r.floods%len(floods)]
	r.floods++
	frame, err := f.frame()
	if err != nil {
		return nil, err
	}
	n := r.leader()
	var clients []func(context.Context)
	for range f.clients {
		clients = append(clients, func(ctx context.Context) {
			const framesPerClient = 10
			for range framesPerClient {
				_ = r.sendFrame(ctx, n, frame, f.readsReplies) // the leader may refuse in any way
			}
		})
	}
	r.atEnd(background(ctx, clients...))
	sleep(ctx, 16*r.timers.Raft)
	return ids(n), nil
}

func (r *round) sendFrame(ctx context.Context, n *node, frame []byte, readReply bool) error {
	conn, err := r.security.dial(operator)(ctx, n.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	if !readReply {
		<-ctx.Done()
		return nil
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, conn, int64(size))
	return err
}
