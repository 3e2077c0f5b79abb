package node

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/node/settings"
)

// ports are a node's listening sockets.
type ports struct {
	controller []net.Listener // one for each of the settings' listeners
	http       net.Listener   // nil if there is none

	advertised, httpAddress string // as others reach the node

	capacity limits.Capacity
}

func (p *ports) open(cfg *settings.Config) error {
	p.capacity = limits.NewCapacity(cfg.Network.MaxConnections)
	for _, l := range cfg.Listeners {
		listener, err := net.Listen("tcp", l.Bind.String())
		if err != nil {
			return fmt.Errorf("open listener %s: %w", l.Name, err)
		}
		p.controller = append(p.controller, listener)
	}
	advertised := cfg.Listeners[0].Advertised
	if advertised.Port == 0 {
		advertised.Port = bound(p.controller[0]).Port()
	}
	p.advertised = advertised.String()

	if cfg.HTTP.Listener == "" {
		return nil
	}
	listener, err := net.Listen("tcp", cfg.HTTP.Listener)
	if err != nil {
		return fmt.Errorf("open the HTTP port (give each node on a host its own http.listener): %w", err)
	}
	p.http, p.httpAddress = p.capacity.HTTP.Limit(listener), listener.Addr().String()
	if address := bound(listener); address.Addr().IsUnspecified() {
		p.httpAddress = settings.Address{Host: advertised.Host, Port: address.Port()}.String()
	}
	return nil
}

func bound(listener net.Listener) netip.AddrPort {
	address, _ := netip.ParseAddrPort(listener.Addr().String()) // that of a TCP listener always parses
	return address
}

// close may meet listeners that their servers have closed already.
func (p *ports) close() {
	for _, listener := range p.controller {
		_ = listener.Close()
	}
	if p.http != nil {
		_ = p.http.Close()
	}
}
