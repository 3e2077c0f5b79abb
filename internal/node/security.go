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
	listeners  []*auth.Server // one for each listener
	peers      *auth.Client
	warnings   []string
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
	s.listeners = make([]*auth.Server, len(listeners))
	for i, l := range listeners {
		if s.listeners[i], err = auth.NewServer(cfg.Properties, l, stored, log); err != nil {
			return s, err
		}
	}
	s.peers, err = auth.NewPeerClient(cfg.Properties, listeners[0], log)
	return s, err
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
