package node

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/internal/security/credentials"
	"github.com/controllerd/controllerd/internal/web"
)

// guards is every guard that the settings ask for.
type guards struct {
	authorizer acl.Authorizer
	listeners  []guardedListener
	peers      *peerDialer
	warnings   []string
}

// guardedListener is a controller listener with both sides of its TLS and SASL.
type guardedListener struct {
	settings.Listener
	server *auth.Server
	client *auth.Client // reaches the same listener of peers; nil if a later listener has no login for that
}

func newGuards(cfg *settings.Config, loggers *logging.Loggers, stored auth.Credentials) (s guards, err error) {
	log := loggers.Named("auth")
	var listeners []auth.Listener
	for _, l := range cfg.Listeners {
		listeners = append(listeners, auth.Listener{Name: l.Name, Protocol: l.Protocol})
	}
	if s.warnings, err = auth.Check(cfg.Properties, listeners...); err != nil {
		return s, err
	}
	if s.authorizer, err = acl.NewAuthorizer(cfg.Properties); err != nil {
		return s, err
	}
	if err := web.CheckConfigFile(cfg.HTTP.WebConfigFile); err != nil {
		return s, fmt.Errorf("http.web.config.file: %w", err)
	}
	for i, l := range listeners {
		guarded := guardedListener{Listener: cfg.Listeners[i]}
		if guarded.server, err = auth.NewServer(cfg.Properties, l, stored, log); err != nil {
			return s, err
		}
		if guarded.client, err = auth.NewPeerClient(cfg.Properties, l, log); err != nil && i == 0 {
			return s, err
		}
		if err := guarded.server.CheckStores(nil); err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("listener %s: %v", l.Name, err))
		}
		s.listeners = append(s.listeners, guarded)
	}
	s.peers = &peerDialer{listeners: s.listeners}
	return s, nil
}

// storedLogins looks logins up in the node's state. It implements auth.Credentials.
type storedLogins struct{ *Node }

func (c storedLogins) Loaded() bool { return c.Controller.Loaded() }

func (c storedLogins) ScramCredential(user string, mechanism credentials.ScramMechanism) (credentials.ScramCredential, bool) {
	r := c.FSM.Image().ScramCredential(user, int8(mechanism))
	if r == nil {
		return credentials.ScramCredential{}, false
	}
	return credentials.ScramCredential{Salt: r.Salt, StoredKey: r.StoredKey, ServerKey: r.ServerKey, Iterations: r.Iterations}, true
}

func (c storedLogins) DelegationToken(id string) (auth.Token, bool) {
	r := c.FSM.Image().DelegationToken(id)
	if r == nil {
		return auth.Token{}, false
	}
	owner, err := acl.ParsePrincipal(r.Owner)
	return auth.Token{Owner: owner, Expires: time.UnixMilli(r.ExpirationTimestamp)}, err == nil
}
