package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// DevControllers is where `controllerd dev` listens unless told otherwise.
const DevControllers = "127.0.0.1:19091,127.0.0.1:19092,127.0.0.1:19093"

// Connection is the flags that say how to reach a quorum.
type Connection struct {
	Bootstrap     string
	CommandConfig string
	Timeout       time.Duration // for each request; 0 is no limit
}

// AddFlags adds the connection's flags to a command.
func (c *Connection) AddFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&c.Bootstrap, "bootstrap-controller", "b", cmp.Or(os.Getenv("CONTROLLERD_BOOTSTRAP_CONTROLLER"), DevControllers),
		"`HOST:PORT` of any controllers, with commas; or set CONTROLLERD_BOOTSTRAP_CONTROLLER")
	flags.StringVar(&c.CommandConfig, "command-config", os.Getenv("CONTROLLERD_COMMAND_CONFIG"),
		"a `FILE` of Kafka client properties, for TLS and SASL; or set CONTROLLERD_COMMAND_CONFIG")
	flags.DurationVar(&c.Timeout, "timeout", cmp.Or(c.Timeout, 15*time.Second), "how long to wait for each answer, or 0 for ever")
}

// Addresses returns the controllers that the user named.
func (c *Connection) Addresses() ([]string, error) {
	addresses := strings.Split(c.Bootstrap, ",")
	for i, address := range addresses {
		addresses[i] = strings.TrimSpace(address)
		if _, port, err := net.SplitHostPort(addresses[i]); err != nil || port == "" {
			return nil, Usagef("--bootstrap-controller: %q is not HOST:PORT", address)
		}
	}
	return addresses, nil
}

// Dialer returns a dialer with the security of --command-config.
func (c *Connection) Dialer() (dialer client.Dialer, err error) {
	var properties map[string]string
	if c.CommandConfig != "" {
		if properties, err = settings.ReadProperties(c.CommandConfig); err != nil {
			return dialer, fmt.Errorf("--command-config: %w", err)
		}
	}
	login, err := auth.NewClient(properties, hclog.NewNullLogger())
	if err != nil {
		return dialer, fmt.Errorf("--command-config: %w", err)
	}
	return client.Dialer{Dial: login.Dial, ClientID: "controllerd-cli"}, nil
}

// Open learns the quorum's members from a controller, and from then on talks to
// that quorum alone. If none can be reached, or the login is refused, it fails at once.
func (c *Connection) Open(ctx context.Context) (*Client, error) {
	addresses, err := c.Addresses()
	if err != nil {
		return nil, err
	}
	session := &Client{timeout: c.Timeout}
	if session.Dialer, err = c.Dialer(); err != nil {
		return nil, err
	}
	found, err := session.locate(ctx, addresses)
	if err != nil {
		return nil, WithExit(ExitUnavailable, fmt.Errorf("%w%s", err, c.advice(err)))
	}
	session.Contact, session.Dialer.Check = found.address, found.checkQuorum
	session.Addresses = slices.Compact(slices.Sorted(slices.Values(append(addresses, found.members...))))
	session.Quorum = client.NewQuorum(session.Dialer, session.Addresses)
	return session, nil
}

func (c *Connection) advice(err error) string {
	failure, ok := errors.AsType[*net.OpError](err)
	undialled := ok && failure.Op == "dial"
	switch {
	case isDenial(err), errors.Is(err, errNotControllerd):
	case undialled && c.Bootstrap == DevControllers:
		return "\nName your controllers with --bootstrap-controller, or start a quorum with 'controllerd dev'"
	case c.CommandConfig == "" && !undialled:
		return "\nIf the listener uses TLS or SASL, give --command-config"
	}
	return ""
}
