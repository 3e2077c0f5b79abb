package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/controllerd/controllerd/internal/security/acl"
)

// plainServer checks passwords against the user_<name> options of a login.
type plainServer struct{ users login }

func (p plainServer) begin() exchange { return p }

func (p plainServer) step(message []byte) ([]byte, *grant, error) {
	parts := strings.SplitN(string(message), "\x00", 4)
	if len(parts) != 3 {
		return nil, nil, fmt.Errorf("%w: malformed PLAIN message", ErrAuthentication)
	}
	actAs, user, password := parts[0], parts[1], parts[2]
	// Comparing digests hides the password's length as well.
	want, got := sha256.Sum256([]byte(p.users["user_"+user])), sha256.Sum256([]byte(password))
	if subtle.ConstantTimeCompare(want[:], got[:]) != 1 || user == "" || password == "" {
		return nil, nil, badLogin(user)
	}
	if actAs != "" && actAs != user {
		return nil, nil, errActAs
	}
	return nil, &grant{Identity: Identity{Principal: acl.User(user)}}, nil
}
