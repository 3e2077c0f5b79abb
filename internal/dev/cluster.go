// Package dev runs a throwaway cluster on loopback: three controllers, each a
// process of `controllerd serve`, and simulated or stock brokers. It also runs
// simulated brokers by themselves. It reaches the controllers only as a user
// would, and never imports node.
package dev

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	controllerCount = 3
	// firstControllerID leaves the low ids to brokers.
	firstControllerID = 101
	// MaxBrokers is how many fit in a cluster's ports.
	MaxBrokers = 9
	// patience bounds one start or stop, of a JVM on a busy machine too.
	patience = 2 * time.Minute
)

// Options describe a cluster.
type Options struct {
	Executable string // controllerd itself
	Port       int    // the first of its ports, or 0 for any that are free
	Brokers    int
	Kafka      string   // a distribution whose brokers to run in place of simulated ones
	Release    string   // that simulated brokers register as
	Overrides  []string // for each controller, as key=value
	// RejoinLimit slows simulated followers down, as in simbroker.Config.
	RejoinLimit int
}

// Cluster is a running cluster. It is safe for concurrent use.
type Cluster struct {
	ID        uuid.UUID
	Ports     Ports
	Dir       string
	Voters    stockkafka.Voters
	Quorum    *client.Quorum
	Simulated simbroker.Fleet
	Activity  *simbroker.Activity

	options Options
	members []*member
	control net.Listener
}

// Start returns once every controller and broker serves.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{ID: uuid.New(), Voters: stockkafka.Voters{}, Activity: new(simbroker.Activity), options: options}
	if c.Ports, c.control, err = claimPorts(options.Port, options.Brokers); err != nil {
		return nil, err
	}
	for i := range controllerCount {
		c.Voters[firstControllerID+int32(i)] = c.Ports.controller(i)
	}
	c.Quorum = client.NewQuorum(client.Dialer{ClientID: "controllerd-dev"}, c.Ports.Controllers())
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.Dir, err = os.MkdirTemp("", "controllerd-dev-"); err != nil {
		return err
	}
	if err := errors.Join(c.addControllers(), c.addBrokers()); err != nil {
		return err
	}
	for _, members := range [][]*member{c.members[:controllerCount], c.members[controllerCount:]} {
		group, ctx := errgroup.WithContext(ctx)
		for _, m := range members {
			group.Go(func() error { return m.do(ctx, ActionStart) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return c.Simulated.Start(ctx) // all run by now: this waits until they see each other
}

// Close kills the cluster and removes its data.
func (c *Cluster) Close() error {
	_ = c.control.Close()
	c.Quorum.Close()
	var killing sync.WaitGroup
	for _, m := range c.members {
		killing.Go(m.kill)
	}
	killing.Wait()
	return os.RemoveAll(c.Dir)
}

// Members describes the controllers and then the brokers.
func (c *Cluster) Members() (members []Member) {
	for _, m := range c.members {
		members = append(members, m.describe())
	}
	return members
}

// Leader is a target of Do: the controller that leads at the time.
const Leader = "leader"

// Do starts, stops or kills the member that has target as its id.
func (c *Cluster) Do(ctx context.Context, action Action, target string) (Member, error) {
	m, err := c.find(ctx, target)
	if err != nil {
		return Member{}, err
	}
	err = m.do(ctx, action)
	return m.describe(), err
}

func (c *Cluster) find(ctx context.Context, target string) (*member, error) {
	wanted := func(m *member) bool { return fmt.Sprint(m.ID) == target }
	if target == Leader {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		log, err := client.DescribeQuorum(ctx, c.Quorum)
		if err != nil {
			return nil, fmt.Errorf("no controller leads: %w", err)
		}
		wanted = func(m *member) bool { return m.ID == log.LeaderID }
	}
	i := slices.IndexFunc(c.members, wanted)
	if i < 0 {
		return nil, fmt.Errorf("%.40q is no controller or broker that dev started: 'controllerd dev list' shows their ids", target)
	}
	return c.members[i], nil
}
