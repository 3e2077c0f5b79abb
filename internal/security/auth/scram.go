package auth

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

// scramServer serves one SCRAM mechanism of a listener.
type scramServer struct {
	mechanism credentials.ScramMechanism
	stored    Credentials
	tokenKey  string // empty if delegation tokens are off
	own       *ownLogin
}

// ownLogin is the name and password with which this node reaches its peers. It
// is accepted from them in turn, because they must get in before there is any
// replicated state to look them up in.
type ownLogin struct {
	user, password string

	mu      sync.Mutex
	derived credentials.ScramCredential // for the salt last used, which spares each connection a derivation
}

// credential returns the login's credential. A server names its salt before it
// sees a proof, so if stored is not nil, the result shares its salt.
func (o *ownLogin) credential(m credentials.ScramMechanism, stored *credentials.ScramCredential) (credentials.ScramCredential, error) {
	var err error
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case stored != nil && (!bytes.Equal(stored.Salt, o.derived.Salt) || stored.Iterations != o.derived.Iterations):
		o.derived, err = m.FromPassword(o.password, append([]byte{}, stored.Salt...), stored.Iterations)
	case o.derived.StoredKey == nil:
		o.derived, err = m.FromPassword(o.password, nil, credentials.MinScramIterations)
	}
	return o.derived, err
}

// userCredentials returns the credentials that user may prove: the stored one,
// the node's own, or both in that order and with one salt.
func (s *scramServer) userCredentials(user string) ([]credentials.ScramCredential, error) {
	var found []credentials.ScramCredential
	var stored *credentials.ScramCredential
	if s.stored.Loaded() {
		if c, ok := s.stored.ScramCredential(user, s.mechanism); ok {
			found, stored = append(found, c), &c
		}
	}
	if !s.isOwn(user) {
		return found, nil
	}
	own, err := s.own.credential(s.mechanism, stored)
	return append(found, own), err
}

func (s *scramServer) isOwn(user string) bool { return s.own != nil && s.own.user == user }

// tokenCredentials returns the credential of a live token.
func (s *scramServer) tokenCredentials(id string) ([]credentials.ScramCredential, error) {
	if s.tokenKey == "" || !s.stored.Loaded() || s.tokenGrant(id) == nil {
		return nil, nil
	}
	password := base64.StdEncoding.EncodeToString(credentials.TokenHMAC(s.tokenKey, id))
	c, err := s.mechanism.FromPassword(password, nil, credentials.MinScramIterations)
	return []credentials.ScramCredential{c}, err
}

// tokenGrant returns what a token grants now, or nil.
func (s *scramServer) tokenGrant(id string) *grant {
	token, ok := s.stored.DelegationToken(id)
	if !ok || !time.Now().Before(token.Expires) {
		return nil
	}
	return &grant{
		Identity: Identity{Principal: acl.User(token.Owner.Name), ByToken: true},
		expires:  token.Expires, recheck: func() *grant { return s.tokenGrant(id) },
	}
}

// userGrant returns what the proof of one of userCredentials grants.
func (s *scramServer) userGrant(user string, known []credentials.ScramCredential, proven credentials.ScramCredential) *grant {
	granted := &grant{Identity: Identity{Principal: acl.User(user)}}
	if s.isOwn(user) && bytes.Equal(known[len(known)-1].StoredKey, proven.StoredKey) {
		return granted // the node's own password holds whatever is stored
	}
	granted.recheck = func() *grant {
		if now, ok := s.stored.ScramCredential(user, s.mechanism); !ok || !bytes.Equal(now.StoredKey, proven.StoredKey) {
			return nil
		}
		return granted
	}
	return granted
}

func (s *scramServer) begin() exchange { return &scramExchange{server: s} }

// scramExchange holds a conversation for each credential that the client may
// prove. They share salt and nonce, so the client sees only one.
type scramExchange struct {
	server        *scramServer
	loaded        bool   // whether replicated state was there when the exchange began
	user          string // or the id of a token
	byToken       bool
	known         []credentials.ScramCredential
	conversations []*scram.ServerConversation // one for each of known
}

var errMalformedScram = fmt.Errorf("%w: malformed SCRAM message", ErrAuthentication)

func (e *scramExchange) step(message []byte) ([]byte, *grant, error) {
	if e.conversations == nil {
		challenge, err := e.challenge(string(message))
		return []byte(challenge), nil, err
	}
	for i, c := range e.conversations {
		signature, err := c.Step(string(message))
		if err != nil || !c.Valid() {
			continue
		}
		if granted := e.grant(e.known[i]); granted != nil {
			return []byte(signature), granted, nil
		}
	}
	return nil, nil, e.refusal()
}

func (e *scramExchange) grant(proven credentials.ScramCredential) *grant {
	if e.byToken {
		return e.server.tokenGrant(e.user)
	}
	return e.server.userGrant(e.user, e.known, proven)
}

func (e *scramExchange) refusal() error {
	if !e.loaded {
		return fmt.Errorf("user %.100q: %w", e.user, ErrNotLoaded)
	}
	return badLogin(e.user)
}

func (e *scramExchange) challenge(first string) (challenge string, err error) {
	e.known, err = e.lookUp(first)
	if err != nil {
		return "", err
	}
	nonce := rand.Text()
	for _, credential := range e.known {
		c, err := e.server.converse(credential, nonce)
		if err != nil {
			return "", err
		}
		if challenge, err = c.Step(first); err != nil {
			return "", errMalformedScram // the library's error quotes the message
		}
		if c.AuthzID() != "" && c.AuthzID() != e.user {
			return "", errActAs
		}
		e.conversations = append(e.conversations, c)
	}
	if e.conversations == nil {
		return "", e.refusal()
	}
	return challenge, nil
}

// lookUp reads the user from the client's first message, which is
// "n,[a=user],n=user,r=nonce[,extension...]". The library hides the extensions.
func (e *scramExchange) lookUp(first string) ([]credentials.ScramCredential, error) {
	fields := strings.Split(first, ",")
	if len(fields) < 4 || !strings.HasPrefix(fields[2], "n=") {
		return nil, errMalformedScram
	}
	e.loaded = e.server.stored.Loaded()
	e.user = strings.NewReplacer("=2C", ",", "=3D", "=").Replace(fields[2][len("n="):])
	e.byToken = slices.ContainsFunc(fields[4:], func(f string) bool { return strings.EqualFold(f, "tokenauth=true") })
	if e.byToken {
		return e.server.tokenCredentials(e.user)
	}
	return e.server.userCredentials(e.user)
}

func (s *scramServer) converse(c credentials.ScramCredential, nonce string) (*scram.ServerConversation, error) {
	server, err := scram.HashGeneratorFcn(s.mechanism.NewHash).NewServer(func(string) (scram.StoredCredentials, error) {
		factors := scram.KeyFactors{Salt: string(c.Salt), Iters: int(c.Iterations)}
		return scram.StoredCredentials{KeyFactors: factors, StoredKey: c.StoredKey, ServerKey: c.ServerKey}, nil
	})
	if err != nil {
		return nil, err
	}
	return server.WithNonceGenerator(func() string { return nonce }).NewConversation(), nil
}
