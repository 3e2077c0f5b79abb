package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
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
	recorder *recorder
	nodes    []*node
	client   *client.Quorum
	patience time.Duration
}

type node struct {
	*harness.Node
	probe      string // the address of its probe
	ordersPath string
	fromOthers harness.Line // that brokers and admin clients dial through
}

func newQuorum(o Options, properties harness.Properties, r *recorder) (*quorum, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	q := &quorum{recorder: r, patience: patience}
	if o.Kafka != "" {
		q.patience = jvmPatience
	}
	if q.Quorum, err = harness.NewQuorum(o.Dir, harness.QuorumConfig{Size: o.Nodes, Properties: properties}); err != nil {
		return nil, err
	}
	for _, plain := range q.Nodes {
		n := &node{Node: plain, ordersPath: filepath.Join(filepath.Dir(plain.DataDir), "orders.json")}
		if n.probe, err = harness.FreeAddress(); err != nil {
			return nil, err
		}
		n.Binary, n.ServeArgs = self, subject.Args(n.probe, n.ordersPath, !o.Soak)
		q.nodes = append(q.nodes, n)
	}
	q.client = q.Client()
	return q, nil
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

// dialer connects over lines that a fault can cut.
func (q *quorum) dialer() client.Dialer {
	return client.Dialer{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		return q.at(address).fromOthers.Dial(ctx, func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}, address)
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
		if err := n.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// noteExit records the end of a node, unless a fault explains it.
func (q *quorum) noteExit(n *node) {
	status := n.exitStatus()
	explained := status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGTERM ||
		status.ExitStatus() == 0 || status.ExitStatus() == subject.ExitInjected ||
		strings.Contains(n.LogTail(1), "the disk is hung") // the machine's own disk can be that slow
	if !explained {
		q.incident(n.Exited().Error())
	}
}

func (q *quorum) incident(text string) {
	at := q.recorder.now()
	q.recorder.record(func(h *history.History) { h.Incidents = append(h.Incidents, fmt.Sprintf("at %v: %s", at, text)) })
}

// exitStatus is for a node that has ended.
func (n *node) exitStatus() (status syscall.WaitStatus) {
	if exit, ok := errors.AsType[*exec.ExitError](n.Wait(context.Background())); ok {
		status, _ = exit.Sys().(syscall.WaitStatus)
	}
	return status
}

// whole returns nil if every node is ready, and votes with the disk that it has now.
func (q *quorum) whole(ctx context.Context) error {
	for _, n := range q.nodes {
		if _, err := n.ask(ctx, http.MethodGet, "/voting"); err != nil {
			return err
		}
	}
	return nil
}

// ask sends a request to the node's probe.
func (n *node) ask(ctx context.Context, method, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+n.probe+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("node %d: %s", n.ID, strings.TrimSpace(string(body)))
	}
	return body, err
}

// changeVoter asks the leader to give (PUT) or take (DELETE) a node's vote.
func (q *quorum) changeVoter(ctx context.Context, method string, n *node) error {
	log, err := client.DescribeQuorum(ctx, q.client)
	if err == nil {
		_, err = q.nodes[log.LeaderID-harness.FirstControllerID].ask(ctx, method, fmt.Sprint("/voters/", n.ID))
	}
	return err
}

// close kills the nodes, and records what their logs confess to.
func (q *quorum) close() {
	q.client.Close()
	q.Kill()
	for _, n := range q.nodes {
		n.fromOthers.Set(harness.Trouble{})
		q.noteExit(n)
		for line := range strings.Lines(n.Log()) {
			if strings.Contains(line, "this is a bug") || strings.Contains(line, "panic") || strings.Contains(line, "DATA RACE") {
				q.incident(fmt.Sprintf("%s has: %s", n.LogPath, line))
			}
		}
	}
}
