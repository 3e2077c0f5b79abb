package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// readyPatience is how long the answer of a node that is not ready waits for a better
// one. Such a node may have been left behind in another quorum.
const readyPatience = 250 * time.Millisecond

var errNotControllerd = errors.New("and not controllerd")

// contact is what one controller says of its quorum.
type contact struct {
	address string
	members []string
	status  adminapi.Status
	err     error
}

// locate asks all controllers at once. It prefers one that is ready, and then one that has found its quorum.
func (c *Client) locate(ctx context.Context, addresses []string) (*contact, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan *contact, len(addresses))
	for _, address := range addresses {
		go func() {
			a := &contact{address: address}
			a.err = c.introduce(ctx, a)
			answers <- a
		}()
	}
	var best *contact
	var enough <-chan time.Time
	failures := []error{errors.New("no controller answered")}
	for range addresses {
		var a *contact
		select {
		case a = <-answers:
		case <-enough:
			return best, nil
		}
		switch {
		case isDenial(a.err):
			return nil, a.err
		case a.err != nil:
			failures = append(failures, fmt.Errorf("  %w", a.err))
		case a.status.Ready:
			return a, nil
		case len(a.members) > 0 && enough == nil:
			best, enough = a, time.After(readyPatience)
		case best == nil:
			best = a // it has yet to find its quorum, and can say why
		}
	}
	if best == nil {
		return nil, errors.Join(failures...)
	}
	return best, nil
}

func (c *Client) introduce(ctx context.Context, a *contact) error {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	conn, err := c.Dialer.Connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	switch {
	case conn.Serves(kmsg.Vote):
		return fmt.Errorf("%s is a KRaft controller, %w; `controllerd migrate check` prepares a move from it", a.address, errNotControllerd)
	case conn.Serves(kmsg.Produce):
		return fmt.Errorf("%s is a broker, %w; give the address of a controller", a.address, errNotControllerd)
	}
	if a.members, err = adminapi.Locate.Call(ctx, conn, adminapi.None{}); err != nil {
		return err
	}
	a.status, err = adminapi.StatusCommand.Call(ctx, conn, adminapi.None{})
	return err
}

// checkQuorum turns down a node of another quorum than the contact's. A node that has
// found none, or runs the first release, has no quorum id.
func (a *contact) checkQuorum(ctx context.Context, conn *client.Conn) error {
	ours := a.status
	if ours.QuorumID == "" {
		return nil
	}
	theirs, err := adminapi.StatusCommand.Call(ctx, conn, adminapi.None{})
	if err == nil && theirs.QuorumID != "" && theirs.QuorumID != ours.QuorumID {
		return fmt.Errorf("node %d is in quorum %s, and this command talks to quorum %s, that of node %d at %s",
			theirs.NodeID, theirs.QuorumID, ours.QuorumID, ours.NodeID, a.address)
	}
	return err
}
