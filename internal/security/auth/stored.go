package auth

import (
	"time"

	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

// Token is what authentication needs to know of a delegation token.
type Token struct {
	Owner   acl.Principal
	Expires time.Time
}

// Credentials looks up logins in replicated state, from many goroutines at once.
type Credentials interface {
	// Loaded reports whether the node has caught up since it started. Until then
	// no lookup is made, and SCRAM admits only the node's own login.
	Loaded() bool
	ScramCredential(user string, mechanism credentials.ScramMechanism) (credentials.ScramCredential, bool)
	DelegationToken(id string) (Token, bool)
}
