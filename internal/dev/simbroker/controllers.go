package simbroker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

// Kafka's defaults.
const (
	quorumTimeout  = 2 * time.Second  // controller.quorum.request.timeout.ms
	forwardTimeout = 30 * time.Second // controller.socket.timeout.ms
	retryBackoff   = 20 * time.Millisecond
)

// controllers is where the controllers are, and which of them Fetch last named
// as the leader.
type controllers struct {
	dialer client.Dialer
	served atomic.Pointer[kmsg.ApiVersionsResponse] // by the last one dialled

	mu        sync.Mutex
	byID      map[int32]string
	addresses []string
	leader    string
}

func newControllers(config Config) *controllers {
	c := &controllers{dialer: config.Dialer, byID: map[int32]string{}}
	maps.Copy(c.byID, config.Voters)
	c.addresses = append(slices.Sorted(maps.Values(config.Voters)), config.Bootstrap...)
	return c
}

// learn notes the address of a voter. As with a stock broker, what the quorum
// says outranks controller.quorum.voters.
func (c *controllers) learn(id int32, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID[id] = address
	if !slices.Contains(c.addresses, address) {
		c.addresses = append(c.addresses, address)
	}
}

func (c *controllers) setLeader(id int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader = c.byID[id]
}

// after returns whom to try once failed has let us down: the leader if that is
// someone else, and otherwise each controller in turn.
func (c *controllers) after(failed string, turn int) (address string, isLeader bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leader != "" && c.leader != failed {
		return c.leader, true
	}
	address = c.addresses[turn%len(c.addresses)]
	if address == failed {
		address = c.addresses[(turn+1)%len(c.addresses)]
	}
	return address, false
}

// channel is one connection that moves from controller to controller until it
// finds the leader. It is for one goroutine.
type channel struct {
	*controllers
	timeout    time.Duration
	onError    func(error) // told of each failed attempt
	onExchange func(Exchange)

	conn     *client.Conn
	address  string
	turn     int
	failures int // in a row
}

func (c *controllers) channel(timeout time.Duration) *channel {
	return &channel{controllers: c, timeout: timeout, onError: func(error) {}}
}

// try runs one exchange. If that fails, the next goes to another controller.
func (c *channel) try(ctx context.Context, exchange func(context.Context, *client.Conn) error) error {
	if c.failures > 1 {
		sleep(ctx, retryBackoff)
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err := c.connect(ctx)
	if err == nil {
		err = exchange(ctx, c.conn)
	}
	if err != nil {
		c.close()
		c.failures++
		return err
	}
	c.failures = 0
	return nil
}

func (c *channel) connect(ctx context.Context) (err error) {
	if c.conn != nil {
		return nil
	}
	var isLeader bool
	c.address, isLeader = c.after(c.address, c.turn)
	if !isLeader {
		c.turn++
	}
	if c.conn, err = c.dialer.Connect(ctx, c.address); err == nil {
		c.served.Store(c.conn.Served())
	}
	return err
}

// Request repeats req until a leader answers. It implements kmsg.Requestor.
func (c *channel) Request(ctx context.Context, req kmsg.Request) (resp kmsg.Response, err error) {
	for {
		err = c.try(ctx, func(ctx context.Context, conn *client.Conn) error {
			sent := time.Now()
			resp, err = conn.Request(ctx, req)
			if c.onExchange != nil {
				c.onExchange(Exchange{Address: c.address, Sent: sent, Request: req, Response: resp})
			}
			if err != nil {
				return err
			}
			return client.LeaderError(resp)
		})
		if err == nil {
			return resp, nil
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("no leader has answered: %w", err)
		}
		c.onError(err)
	}
}

func (c *channel) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
