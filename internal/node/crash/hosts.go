package crash

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/raftnode"
)

const (
	askInterval = time.Second
	askTimeout  = 2 * time.Second
)

// hosts are the addresses that brokers' heartbeats come from. Only the leader hears them.
type hosts map[registration]netip.Addr

// Command returns the handler by which the other nodes ask for them.
func (d *Detector) Command() adminapi.Handler {
	return adminapi.BrokerHostsCommand.Handle(func(context.Context, request.Caller, adminapi.None) ([]adminapi.BrokerHost, error) {
		return d.heard(), nil
	})
}

func (d *Detector) heard() (heard []adminapi.BrokerHost) {
	for _, b := range d.FSM.Image().Brokers() {
		if host := d.Contacts.of(registration{b.ID, b.Epoch}).host; host.IsValid() {
			heard = append(heard, adminapi.BrokerHost{Broker: b.ID, Epoch: b.Epoch, Host: host})
		}
	}
	return heard
}

func (d *Detector) hosts(ctx context.Context) hosts {
	var heard []adminapi.BrokerHost
	if d.Controller.Leader() != nil {
		heard = d.heard()
	} else if time.Since(d.askedAt) >= askInterval {
		d.askedAt = time.Now()
		heard = d.askLeader(ctx)
	}
	all := hosts{}
	for _, h := range heard {
		all[registration{h.Broker, h.Epoch}] = h.Host
	}
	return all
}

func (d *Detector) askLeader(ctx context.Context) []adminapi.BrokerHost {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	leader, _, known := d.Raft.Leader()
	members := d.Raft.Members()
	i := slices.IndexFunc(members, func(m raftnode.Member) bool { return m.ID == leader })
	if !known || i < 0 {
		return nil
	}
	conn, err := d.Peers.Connect(ctx, members[i].Address)
	if err != nil {
		return nil // Raft reports a leader that cannot be reached
	}
	defer conn.Close()
	heard, err := adminapi.BrokerHostsCommand.Call(ctx, conn, adminapi.None{})
	if err != nil {
		d.Log.Debug("the leader does not say where brokers are", "leader", leader, "error", err)
		return nil
	}
	// The leader's loopback is this node's only if that is where the leader is.
	name, _, _ := net.SplitHostPort(members[i].Address)
	if !slices.ContainsFunc(resolve(ctx, name), netip.Addr.IsLoopback) {
		heard = slices.DeleteFunc(heard, func(h adminapi.BrokerHost) bool { return h.Host.IsLoopback() })
	}
	return heard
}

// resolve returns the addresses of a name, which are none if it cannot be looked up.
func resolve(ctx context.Context, name string) []netip.Addr {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	return addresses
}
