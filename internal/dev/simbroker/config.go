// Package simbroker simulates a Kafka broker for demos, tests and benchmarks.
// Towards controllers it speaks as a stock broker does, and it knows only what
// Kafka's records tell it. Towards clients it describes the cluster and forwards
// admin requests. It stores no messages.
//
// It is stricter than a stock broker in one way: a record that it cannot apply
// stops it with a fault. Of ours it imports only wire, kraft and uuid, so that
// it shares no rule with the controller that it checks.
package simbroker

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Config describes a broker. ClusterID, and Voters or Bootstrap, are required.
type Config struct {
	ID        int32
	ClusterID uuid.UUID
	Voters    map[int32]string // as controller.quorum.voters
	Bootstrap []string         // as controller.quorum.bootstrap.servers
	Dialer    client.Dialer

	Release           string // whose feature ranges to register, such as "4.0.2"; the latest if empty
	Rack              string
	LogDirs           []uuid.UUID   // one random id if empty
	HeartbeatInterval time.Duration // Kafka's two seconds if zero
	RequestTimeout    time.Duration // of fetches and heartbeats; Kafka's two seconds if zero

	// Listen is the HOST:PORT for clients. Port 0 picks a free one, which the
	// broker keeps over restarts. If empty, the broker serves nobody, and
	// registers no PLAINTEXT listener.
	Listen string
	// Advertise is the host that clients are sent to, if not that of Listen, and
	// AdvertisePort likewise.
	Advertise     string
	AdvertisePort uint16
	// Activity is the traffic that the broker pretends to have seen. Brokers of
	// one cluster share it.
	Activity *Activity
	// RejoinISR makes the broker add every active replica to the ISR of the
	// partitions that it leads, as if followers caught up at once.
	RejoinISR bool
	// RejoinLimit, if set, is how many partitions catch up every 20 ms.
	RejoinLimit int
	// Light fetches and checksums the log but builds no image, so it costs next
	// to nothing at any size. It does not see transactions, and rules out Listen
	// and RejoinISR.
	Light bool
	// Observer only follows the log, and never registers.
	Observer bool

	// OnRecord sees each committed record once, in order, before it is applied,
	// control records and transaction markers too. It must not pause or stop the
	// broker.
	OnRecord func(Record)
	// OnHeartbeat is told how long each heartbeat took, retries included.
	OnHeartbeat func(time.Duration)
	// OnExchange is told of each registration and heartbeat that was really
	// sent, once it has been answered or given up.
	OnExchange func(Exchange)
	Logger     hclog.Logger
}

// Exchange is one request on one connection.
type Exchange struct {
	Address  string
	Sent     time.Time
	Request  kmsg.Request
	Response kmsg.Response // nil if there was none
}

// Record is an entry of the log or of a snapshot. It is valid only during the
// call that it is passed to; what Decode returns lasts.
type Record struct {
	kraft.Entry
	Time int64 // of its batch in the log, in Unix ms
	// Snapshot is nil in the log. Each snapshot loaded has its own pointer, and
	// replaces all that came before; Offset then counts within the snapshot.
	Snapshot *kraft.SnapshotID
}

func (c Config) complete() (Config, error) {
	switch {
	case c.ClusterID.IsZero():
		return c, errors.New("a simulated broker needs a cluster id")
	case len(c.Voters)+len(c.Bootstrap) == 0:
		return c, errors.New("a simulated broker needs the address of a controller")
	case c.Light && (c.Listen != "" || c.RejoinISR):
		return c, errors.New("a light broker has no image, which Listen and RejoinISR need")
	}
	c.Dialer.ClientID = cmp.Or(c.Dialer.ClientID, fmt.Sprintf("simbroker-%d", c.ID))
	c.HeartbeatInterval = cmp.Or(c.HeartbeatInterval, 2*time.Second)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, quorumTimeout)
	if len(c.LogDirs) == 0 {
		c.LogDirs = []uuid.UUID{uuid.New()}
	}
	if c.Activity == nil {
		c.Activity = new(Activity)
	}
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
	c.Logger = c.Logger.With("broker", c.ID)
	return c, nil
}
