package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// FirstControllerID leaves the low ids to brokers.
const FirstControllerID = 3001

// QuorumConfig describes a quorum. The zero value is three nodes of controllerd.
type QuorumConfig struct {
	Size       int
	ClusterID  uuid.UUID     // random if zero
	Properties Properties    // laid over each node's own
	Dialer     client.Dialer // how the harness and Client connect
	Binary     string        // every node's at first, in place of this checkout's controllerd

	KRaft string   // a Kafka release to run instead of controllerd
	JVM   []string // for KRaft; stockkafka.QuickJVM if nil

	// Advertise, if set, returns the address at which others reach a node that
	// listens on address: that of a proxy, say.
	Advertise func(id int32, address string) (string, error)
}

// Quorum is a set of controllers, all controllerd or all KRaft.
type Quorum struct {
	ClusterID uuid.UUID
	Nodes     []*Node
	Voters    stockkafka.Voters // as advertised

	dir    string
	config QuorumConfig
}

// NewQuorum lays out a quorum under dir, and starts nothing.
func NewQuorum(dir string, config QuorumConfig) (*Quorum, error) {
	q := &Quorum{ClusterID: config.ClusterID, Voters: stockkafka.Voters{}, dir: dir, config: config}
	if q.ClusterID.IsZero() {
		q.ClusterID = uuid.New()
	}
	for range cmp.Or(config.Size, 3) {
		if _, err := q.AddNode(); err != nil {
			return nil, err
		}
	}
	for _, n := range q.Nodes {
		n.Properties = q.Voters.Static().With(n.Properties)
	}
	return q, nil
}

// AddNode lays out one more node. Its Properties do not yet name the quorum: add
// q.Voters.Static() or q.Voters.Bootstrap() before starting it.
func (q *Quorum) AddNode() (n *Node, err error) {
	n = &Node{ID: FirstControllerID + int32(len(q.Nodes)), Binary: q.config.Binary, dialer: q.config.Dialer}
	n.dir = filepath.Join(q.dir, fmt.Sprintf("controller-%d", n.ID))
	n.DataDir = filepath.Join(n.dir, "data")
	if n.Address, err = FreeAddress(); err != nil {
		return nil, err
	}
	n.Properties = stockkafka.ControllerProperties(n.ID, n.Address)
	n.Properties["log.dirs"] = n.DataDir
	become := q.becomeControllerd
	if q.config.KRaft != "" {
		become = q.becomeKRaft
	}
	if err := errors.Join(os.MkdirAll(n.dir, 0o700), q.advertise(n), become(n)); err != nil {
		return nil, err
	}
	n.Properties = n.Properties.With(q.config.Properties)
	q.Nodes = append(q.Nodes, n)
	return n, nil
}

func (q *Quorum) advertise(n *Node) (err error) {
	q.Voters[n.ID] = n.Address
	if q.config.Advertise != nil {
		q.Voters[n.ID], err = q.config.Advertise(n.ID, n.Address)
		n.Properties["advertised.listeners"] = "CONTROLLER://" + q.Voters[n.ID]
	}
	return err
}

func (q *Quorum) becomeControllerd(n *Node) (err error) {
	n.Program = &child.Program{Name: fmt.Sprintf("controllerd %d", n.ID), LogPath: filepath.Join(n.dir, "output.log")}
	n.HTTP, err = FreeAddress()
	n.Properties["cluster.id"], n.Properties["http.listener"] = q.ClusterID.String(), n.HTTP
	return err
}

func (q *Quorum) becomeKRaft(n *Node) error {
	kafka, err := Kafka(q.config.KRaft)
	if err != nil {
		return err
	}
	n.KRaft = kafka.NewNode(n.dir, q.ClusterID, n.Properties)
	n.Program = n.KRaft.Program
	if q.config.JVM != nil {
		n.KRaft.JVM = q.config.JVM
	}
	return nil
}

// Launch starts every node that is not running, and does not wait.
func (q *Quorum) Launch(ctx context.Context) error {
	return each(q.Nodes, func(n *Node) error {
		if n.Running() {
			return nil
		}
		return n.Start(ctx)
	})
}

// Start is Launch, and then waits until all nodes are ready and one leads.
func (q *Quorum) Start(ctx context.Context) error {
	if err := q.Launch(ctx); err != nil {
		return err
	}
	if err := allOrFirstFailure(ctx, q.Nodes, (*Node).AwaitReady); err != nil {
		return err
	}
	_, err := q.Leader(ctx)
	return err
}

// Stop sends SIGTERM to all nodes at once, and waits.
func (q *Quorum) Stop(ctx context.Context) error {
	return each(q.Nodes, func(n *Node) error { return n.Stop(ctx) })
}

// Kill kills all nodes. Their data stays.
func (q *Quorum) Kill() {
	_ = each(q.Nodes, func(n *Node) error { n.Kill(); return nil })
}

// Leader waits until exactly one of the nodes that are up and not frozen leads.
func (q *Quorum) Leader(ctx context.Context) (leader *Node, err error) {
	err = Until(ctx, func(ctx context.Context) error {
		var leaders []*Node
		var reasons []error
		for _, n := range q.Live() {
			if err := n.leads(ctx); err != nil {
				reasons = append(reasons, err)
			} else {
				leaders = append(leaders, n)
			}
		}
		if len(leaders) != 1 {
			return errors.Join(fmt.Errorf("%d of %d live nodes lead", len(leaders), len(q.Live())), errors.Join(reasons...))
		}
		leader = leaders[0]
		return nil
	})
	return leader, err
}

// Live returns the nodes that are running and not frozen.
func (q *Quorum) Live() (live []*Node) {
	for _, n := range q.Nodes {
		if n.Running() && !n.Frozen() {
			live = append(live, n)
		}
	}
	return live
}

// Addresses returns where the nodes listen, which is past any proxy.
func (q *Quorum) Addresses() (addresses []string) {
	for _, n := range q.Nodes {
		addresses = append(addresses, n.Address)
	}
	return addresses
}

// Client returns a new client that follows the leader. The caller closes it.
func (q *Quorum) Client() *client.Quorum { return client.NewQuorum(q.config.Dialer, q.Addresses()) }
