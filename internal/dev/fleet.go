package dev

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/node/logging"
)

// shutdownTimeout fits in the ten seconds that Docker gives a container.
const shutdownTimeout = 5 * time.Second

// Fleet describes simulated brokers for a quorum that runs elsewhere.
type Fleet struct {
	Controllers []string
	Dialer      client.Dialer
	Count       int
	FirstID     int32
	// Listen and Advertise are those of the first broker. The others take the next ports.
	Listen, Advertise string
	Release           string
	Log               hclog.Logger
}

// Run waits for the quorum, and runs the brokers until the context ends.
func (f Fleet) Run(ctx context.Context) error {
	configs, err := f.configs()
	if err != nil {
		return err
	}
	clusterID, err := f.clusterID(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, config := range configs {
		config.ClusterID = clusterID
		group.Go(func() error { return runBroker(ctx, config) })
	}
	return group.Wait()
}

func (f Fleet) configs() (configs []simbroker.Config, err error) {
	host, port, err := f.split("--listen", f.Listen)
	if err != nil {
		return nil, err
	}
	advertised, advertisedPort := host, port
	if f.Advertise != "" {
		if advertised, advertisedPort, err = f.split("--advertise", f.Advertise); err != nil {
			return nil, err
		}
	}
	if advertised == "" || net.ParseIP(advertised).IsUnspecified() {
		return nil, errors.New("clients cannot be sent to all interfaces: give --advertise a host")
	}
	activity := new(simbroker.Activity)
	for i := range f.Count {
		configs = append(configs, simbroker.Config{
			ID: f.FirstID + int32(i), Bootstrap: f.Controllers, Dialer: f.Dialer, Release: f.Release,
			Listen: net.JoinHostPort(host, strconv.Itoa(port+i)), Advertise: advertised, AdvertisePort: uint16(advertisedPort + i),
			HeartbeatInterval: heartbeatInterval, Activity: activity, RejoinISR: true, Logger: f.Log,
			LogDirs: []uuid.UUID{directoryOf(f.FirstID + int32(i))},
		})
	}
	return configs, nil
}

// directoryOf gives a broker the same log directory in every run. Under a new
// one, the replicas that it had would be offline for good.
func directoryOf(broker int32) uuid.UUID {
	return uuid.UUID(binary.BigEndian.AppendUint32([]byte("simulated-id"), uint32(broker)))
}

func (f Fleet) split(flag, address string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(text)
	}
	if err != nil || port < 1 || port > math.MaxUint16-f.Count+1 {
		return "", 0, fmt.Errorf("%s: %q is not HOST:PORT with a port for each of %d brokers", flag, address, f.Count)
	}
	return host, port, nil
}

// clusterID asks the controllers in turn until one knows. It need not lead.
func (f Fleet) clusterID(ctx context.Context) (uuid.UUID, error) {
	var complaints logging.Throttle
	for turn := 0; ; turn++ {
		address := f.Controllers[turn%len(f.Controllers)]
		id, err := f.askClusterID(ctx, address)
		if err == nil {
			return uuid.Parse(id)
		}
		if complaints.Allow(address, time.Now()) {
			f.Log.Info("waiting for the quorum", "controller", address, "reason", err)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return uuid.UUID{}, context.Cause(ctx)
		}
	}
}

func (f Fleet) askClusterID(ctx context.Context, address string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := f.Dialer.Connect(ctx, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	status, err := adminapi.StatusCommand.Call(ctx, conn, adminapi.None{})
	if err == nil && status.ClusterID == "" {
		err = errors.New(status.Reason)
	}
	return status.ClusterID, err
}

func runBroker(ctx context.Context, config simbroker.Config) error {
	b, err := simbroker.New(config)
	if err != nil {
		return err
	}
	if err := b.Start(); err != nil {
		return err
	}
	defer b.Kill()
	if b.AwaitReady(ctx) == nil {
		config.Logger.Info("a simulated broker is serving; it stores no messages", "broker", b.ID(), "address", b.Address())
	}
	if err := b.Await(ctx, func(simbroker.Status) bool { return false }); ctx.Err() == nil {
		return fmt.Errorf("broker %d: %w", b.ID(), err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := b.Shutdown(ctx); err != nil {
		config.Logger.Warn("stopped without a controlled shutdown", "broker", b.ID(), "error", err)
	}
	return nil
}
