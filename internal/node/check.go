package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/internal/sweeper/survey"
)

// prepared is what a node makes of its settings, keys and logins before it opens anything.
type prepared struct {
	guards
	inactivity inactivity.Config
	deletion   deletion.Guards
	policy     policy.Config
	surveys    *survey.Client
}

func prepare(cfg *settings.Config, options Options, stored auth.Credentials) (p prepared, err error) {
	p.guards, err = newGuards(cfg, options.Loggers, stored)
	p.warnings = slices.Concat(cfg.Warnings, p.warnings)
	if err != nil {
		return p, err
	}
	p.inactivity, err = inactivity.NewConfig(cfg.Properties)
	if err != nil {
		return p, err
	}
	if inForce, _ := p.inactivity.Settings(metadata.Empty()); inForce.Warning() != "" {
		p.warnings = append(p.warnings, inForce.Warning())
	}
	p.deletion, err = deletion.NewGuards(cfg.Properties)
	if err != nil {
		return p, err
	}
	p.policy, err = policy.NewConfig(cfg.Properties)
	if err != nil {
		return p, err
	}
	p.surveys, err = survey.New(cfg.Properties, options.Loggers.Named("inactivity"))
	return p, err
}

// Check makes Start's checks of the settings, keys and logins, and returns its
// warnings. It opens no port and no data directory.
func Check(cfg *settings.Config) (warnings []string, err error) {
	p, err := prepare(cfg, Options{Loggers: logging.New(io.Discard, hclog.Off, false)}, storedLogins{})
	return p.warnings, err
}

// Probe asks the node that runs on this host with these settings how it is. It
// logs in as that node's peers do, and so needs no HTTP and no login of its own.
func Probe(ctx context.Context, cfg *settings.Config) (status adminapi.Status, err error) {
	l := cfg.Listeners[0]
	login, err := auth.NewPeerClient(cfg.Properties, auth.Listener{Name: l.Name, Protocol: l.Protocol}, hclog.NewNullLogger())
	if err != nil {
		return status, err
	}
	conn, err := client.Dialer{Dial: login.Dial, ClientID: "controllerd-health"}.Connect(ctx, ownAddress(l).String())
	if err != nil {
		return status, err
	}
	defer conn.Close()
	status, err = adminapi.StatusCommand.Call(ctx, conn, adminapi.None{})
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
