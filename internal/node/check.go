package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// Check makes Start's checks of the settings, keys and logins, and returns its
// warnings. It opens no port and no data directory.
func Check(cfg *settings.Config) (warnings []string, err error) {
	loggers := logging.New(io.Discard, hclog.Off, false)
	guards, err := newGuards(cfg, loggers, credentials{})
	if err == nil {
		_, err = newSweeper(cfg, loggers, guards.peers.Dial)
	}
	return slices.Concat(cfg.Warnings, guards.warnings), err
}

// Probe asks the node that runs on this host with these settings how it is. It
// logs in as that node's peers do, and so needs no HTTP and no login of its own.
func Probe(ctx context.Context, cfg *settings.Config) (status views.Status, err error) {
	l := cfg.Listeners[0]
	client, err := auth.NewPeerClient(cfg.Properties, auth.Listener{Name: l.Name, Protocol: l.Protocol}, hclog.NewNullLogger())
	if err != nil {
		return status, err
	}
	conn, err := wire.Dialer{Dial: client.Dial, ClientID: "controllerd-health"}.Connect(ctx, ownAddress(l).String())
	if err != nil {
		return status, err
	}
	defer conn.Close()
	status, err = views.StatusCommand.Call(ctx, conn, views.None{})
	if err == nil && status.NodeID != cfg.Node.ID {
		err = fmt.Errorf("%s is node %d, not node %d", ownAddress(l), status.NodeID, cfg.Node.ID)
	}
	return status, err
}

// ownAddress needs no name to resolve, unless a certificate must match one.
func ownAddress(l settings.Listener) settings.Address {
	switch {
	case strings.HasSuffix(l.Protocol, "SSL"):
		return l.Advertised
	case l.Bind.Host == "" || net.ParseIP(l.Bind.Host).IsUnspecified():
		return settings.Address{Host: "127.0.0.1", Port: l.Bind.Port}
	}
	return l.Bind
}
