package experiment

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// attemptTimeout keeps one silent node from using up a whole wait.
const attemptTimeout = 2 * time.Second

// quorum is the nodes under test, and their supervisor.
type quorum struct {
	*harness.Quorum
	programs
	recorder     *recorder
	nodes        []*node
	quorumClient *client.Quorum
	patience     time.Duration
}

// layOut starts nothing. After an error, close still has to be called.
func (q *quorum) layOut(dir string, config harness.QuorumConfig, needs trait) (err error) {
	if q.Quorum, err = harness.NewQuorum(dir, config); err != nil {
		return err
	}
	q.quorumClient = q.Client()
	for _, plain := range q.Nodes {
		n := &node{Node: plain}
		q.nodes = append(q.nodes, n)
		if err := n.equip(needs); err != nil {
			return err
		}
	}
	return nil
}

// start leaves so many nodes on the first release. That release then founds the
// quorum, and the other nodes are upgraded from it.
func (q *quorum) start(ctx context.Context, released int) error {
	for _, n := range q.nodes {
		q.install(n, released > 0)
	}
	if err := q.until(ctx, q.whole); err != nil || released == 0 {
		return err
	}
	for _, n := range q.nodes[released:] {
		q.install(n, false)
		if err := n.Stop(ctx); err != nil {
			return err
		}
		if err := q.until(ctx, q.whole); err != nil {
			return err
		}
	}
	return nil
}

// at returns the node at an address that the quorum has given out.
func (q *quorum) at(address string) *node {
	for _, n := range q.nodes {
		if n.Address == address {
			return n
		}
	}
	panic("no node listens on " + address)
}

// throughLines connects over lines that a fault can cut.
func (q *quorum) throughLines(dial client.DialFunc) client.Dialer {
	return client.Dialer{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		return q.at(address).fromOthers.Dial(ctx, dial, address)
	}}
}

// until polls check, and meanwhile restarts any node that ends.
func (q *quorum) until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, q.patience)
	defer cancel()
	return harness.Until(ctx, func(ctx context.Context) error {
		if err := q.revive(ctx); err != nil {
			return harness.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return check(ctx)
	})
}

func (q *quorum) revive(ctx context.Context) error {
	for _, n := range q.nodes {
		if n.Running() {
			continue
		}
		q.noteExit(n)
		if err := n.start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// noteExit records the end of a node, unless a fault explains it.
func (q *quorum) noteExit(n *node) {
	status := n.exitStatus()
	explained := status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGTERM ||
		status.ExitStatus() == 0 || status.ExitStatus() == subject.ExitInjected || status.ExitStatus() == subject.ExitHung ||
		strings.Contains(n.LogTail(1), "the disk is hung") // as the first release tells it
	sawPowerLoss := n.lostPower.Load() && strings.Contains(n.LogTail(1), syscall.EIO.Error())
	if !explained && !sawPowerLoss {
		q.incident(n.Exited().Error())
	}
}

func (q *quorum) incident(text string) {
	at := q.recorder.now()
	q.recorder.record(func(h *history.History) { h.Incidents = append(h.Incidents, fmt.Sprintf("at %v: %s", at, text)) })
}

// whole returns nil if every node is ready, and votes with the disk that it has now.
func (q *quorum) whole(ctx context.Context) error {
	for _, n := range q.nodes {
		if _, err := n.ask(ctx, http.MethodGet, "/voting"); err != nil {
			return err
		}
	}
	for _, n := range q.nodes {
		n.mayLackVote.Store(false)
	}
	return nil
}

// changeVoter asks the leader to give (PUT) or take (DELETE) a node's vote.
func (q *quorum) changeVoter(ctx context.Context, method string, n *node) error {
	log, err := client.DescribeQuorum(ctx, q.quorumClient)
	if err == nil {
		_, err = q.nodes[log.LeaderID-harness.FirstControllerID].ask(ctx, method, fmt.Sprint("/voters/", n.ID))
	}
	return err
}

// close kills the nodes, and records the bugs that their logs report.
func (q *quorum) close() {
	if q.Quorum == nil {
		return
	}
	q.quorumClient.Close()
	q.Kill()
	for _, n := range q.nodes {
		q.noteExit(n)
		if err := n.release(); err != nil {
			q.incident(err.Error())
		}
		for line := range strings.Lines(n.Log()) {
			if strings.Contains(line, "this is a bug") || strings.Contains(line, "panic") || strings.Contains(line, "DATA RACE") {
				q.incident(fmt.Sprintf("%s has: %s", n.LogPath, line))
			}
		}
	}
}
