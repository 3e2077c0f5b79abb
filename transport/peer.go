package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/node/limits"
)

// peerKey is the private request that hands a connection to Raft. It has the
// form of an operator command, with nothing in it.
const peerKey kmsg.Key = operatorKey - 1

type peerRequest struct{ adminapi.Request }

func (*peerRequest) Key() int16 { return int16(peerKey) }

// handOverToRaft lets a caller with ClusterAction speak Raft from here on. Raft
// then checks the cluster, node and disk that the caller names.
func (c *call) handOverToRaft() error {
	if err := c.HandOver(); err != nil {
		return err
	}
	denial := c.require(kmsg.ACLOperationClusterAction)
	var resp adminapi.Response
	resp.SetError(denial)
	if err := errors.Join(c.reply(&resp), c.SetDeadline(time.Time{})); err != nil || denial != nil {
		return err
	}
	c.slot.Use(limits.Peer)
	c.raft().ServePeer(c.Conn)
	return nil
}

// PeerDialer turns a dialer of authenticated connections into one whose
// connections reach the Raft node behind a controller listener.
func PeerDialer(
	dial func(ctx context.Context, address string) (net.Conn, error),
) func(ctx context.Context, address string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		if err = askForRaft(conn); !stop() {
			err = ctx.Err()
		}
		if err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("reach Raft at %s: %w", address, err)
		}
		return conn, nil
	}
}

func askForRaft(conn net.Conn) error {
	const maxReply = 64 << 10
	frame, err := wire.AppendRequest(nil, 0, "controllerd", &peerRequest{})
	if err != nil {
		return err
	}
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	if frame, err = wire.ReadFrame(conn, frame, maxReply); err != nil {
		return err
	}
	var resp adminapi.Response
	if _, err := wire.ParseResponse(frame, &resp); err != nil {
		return err
	}
	return resp.Err()
}
