package security

import (
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

// TokenSettings are a node's delegation.token.* settings.
type TokenSettings struct {
	SecretKey           string // empty: tokens are disabled
	MaxLifetime         time.Duration
	ExpiryTime          time.Duration
	ExpiryCheckInterval time.Duration
}

// Tokens are the rules of delegation tokens. They last as long as one
// leadership, and belong to the writer's goroutine. A caller's name is its principal.
type Tokens struct {
	settings TokenSettings
	random   *rand.ChaCha8
	// ids finds a token by its HMAC, which no record holds. The key is a digest,
	// so that the time of a lookup tells nothing. It is built on first use.
	ids     map[[sha256.Size]byte]string
	sweptAt int64
}

// NewTokens returns the rules for a new leader, whose first sweep is due at once.
func NewTokens(settings TokenSettings, random *rand.ChaCha8) *Tokens {
	return &Tokens{settings: settings, random: random}
}

// Owner returns whom a token is asked for: the requester, unless another is named.
func Owner(req *kmsg.CreateDelegationTokenRequest, requester acl.Principal) acl.Principal {
	if req.OwnerPrincipalName == nil || *req.OwnerPrincipalName == "" {
		return requester
	}
	owner := acl.Principal{Name: *req.OwnerPrincipalName}
	if req.OwnerPrincipalType != nil {
		owner.Type = *req.OwnerPrincipalType
	}
	return owner
}

// Create decides a request, and fills in the token's part of the response.
func (t *Tokens) Create(d *metadata.Draft, caller request.Caller,
	req *kmsg.CreateDelegationTokenRequest, resp *kmsg.CreateDelegationTokenResponse,
) error {
	token, err := t.principals(caller, req)
	if err != nil {
		return err
	}
	token.TokenID, token.IssueTimestamp = uuid.From(t.random).String(), d.Time
	token.MaxTimestamp = after(d.Time, capped(req.MaxLifetimeMillis, t.settings.MaxLifetime))
	token.ExpirationTimestamp = min(token.MaxTimestamp, after(d.Time, t.settings.ExpiryTime.Milliseconds()))
	var change metadata.Change
	if err := change.Add(token); err != nil {
		return err
	}
	change.Write(d)
	resp.TokenID, resp.HMAC = token.TokenID, credentials.TokenHMAC(t.settings.SecretKey, token.TokenID)
	resp.IssueTimestamp, resp.ExpiryTimestamp, resp.MaxTimestamp = token.IssueTimestamp, token.ExpirationTimestamp, token.MaxTimestamp
	if t.ids != nil {
		t.ids[t.digest(token.TokenID)] = token.TokenID
	}
	return nil
}

// principals starts a token with those who may use and renew it.
func (t *Tokens) principals(caller request.Caller, req *kmsg.CreateDelegationTokenRequest) (*kraft.DelegationToken, error) {
	requester, err := acl.ParsePrincipal(caller.Name())
	if err != nil {
		return nil, kerr.InvalidPrincipalType
	}
	owner := Owner(req, requester)
	switch {
	case owner != requester && !caller.May(kmsg.ACLOperationCreateTokens, kmsg.ACLResourceTypeUser, owner.String()):
		return nil, kerr.DelegationTokenAuthorizationFailed
	case t.settings.SecretKey == "":
		return nil, kerr.DelegationTokenAuthDisabled
	case owner.Type == "":
		return nil, kerr.InvalidPrincipalType
	}
	token := &kraft.DelegationToken{Owner: owner.String(), Requester: requester.String()}
	for _, ask := range req.Renewers {
		renewer := acl.User(ask.PrincipalName)
		if ask.PrincipalType != renewer.Type {
			return nil, kerr.InvalidPrincipalType
		}
		token.Renewers = append(token.Renewers, renewer.String())
	}
	return token, nil
}

// Renew decides a request, and returns when the token now expires.
func (t *Tokens) Renew(d *metadata.Draft, caller request.Caller, req *kmsg.RenewDelegationTokenRequest) (expiry int64, err error) {
	switch token, err := t.find(&d.State, req.HMAC); {
	case err != nil:
		return 0, err
	case expired(token, d.Time):
		return 0, kerr.DelegationTokenExpired
	case !mayRenew(caller, token):
		return 0, kerr.DelegationTokenOwnerMismatch
	default:
		return expireIn(d, *token, capped(req.RenewTimeMillis, t.settings.ExpiryTime)), nil
	}
}

// Expire decides a request, and returns when the token now expires. A negative
// period removes the token.
func (t *Tokens) Expire(d *metadata.Draft, caller request.Caller, req *kmsg.ExpireDelegationTokenRequest) (expiry int64, err error) {
	switch token, err := t.find(&d.State, req.HMAC); {
	case err != nil:
		return 0, err
	case !mayRenew(caller, token):
		return 0, kerr.DelegationTokenOwnerMismatch
	case req.ExpiryPeriodMillis < 0:
		t.remove(d, token.TokenID)
		return d.Time, nil
	case expired(token, d.Time):
		return 0, kerr.DelegationTokenExpired
	default:
		return expireIn(d, *token, req.ExpiryPeriodMillis), nil
	}
}

// RemoveExpired removes expired tokens once in each interval, and reports whether
// some are left for a later draft.
func (t *Tokens) RemoveExpired(d *metadata.Draft) (more bool) {
	if t.settings.SecretKey == "" || d.Time-t.sweptAt < t.settings.ExpiryCheckInterval.Milliseconds() {
		return false
	}
	for _, token := range slices.Collect(d.DelegationTokens()) {
		if !expired(token, d.Time) {
			continue
		}
		if d.Full() {
			return true
		}
		t.remove(d, token.TokenID)
	}
	t.sweptAt = d.Time
	return false
}

// ID returns the id of the token that has an HMAC, or "".
func (t *Tokens) ID(s *metadata.State, hmac []byte) string {
	if t.settings.SecretKey == "" {
		return ""
	}
	if t.ids == nil {
		t.ids = map[[sha256.Size]byte]string{}
		for token := range s.DelegationTokens() {
			t.ids[t.digest(token.TokenID)] = token.TokenID
		}
	}
	return t.ids[sha256.Sum256(hmac)]
}

func (t *Tokens) find(s *metadata.State, hmac []byte) (*kraft.DelegationToken, error) {
	if t.settings.SecretKey == "" {
		return nil, kerr.DelegationTokenAuthDisabled
	}
	if token := s.DelegationToken(t.ID(s, hmac)); token != nil {
		return token, nil
	}
	return nil, kerr.DelegationTokenNotFound
}

func (t *Tokens) digest(id string) [sha256.Size]byte {
	return sha256.Sum256(credentials.TokenHMAC(t.settings.SecretKey, id))
}

func (t *Tokens) remove(d *metadata.Draft, id string) {
	d.Publish(&kraft.RemoveDelegationToken{TokenID: id})
	delete(t.ids, t.digest(id))
}

func expireIn(d *metadata.Draft, token kraft.DelegationToken, millis int64) int64 {
	token.ExpirationTimestamp = min(token.MaxTimestamp, after(d.Time, millis))
	d.Publish(&token)
	return token.ExpirationTimestamp
}

func expired(token *kraft.DelegationToken, now int64) bool {
	return min(token.MaxTimestamp, token.ExpirationTimestamp) < now
}

func mayRenew(caller request.Caller, token *kraft.DelegationToken) bool {
	return token.Owner == caller.Name() || slices.Contains(token.Renewers, caller.Name())
}

// capped returns the period that is asked for, if any, within a limit.
func capped(millis int64, limit time.Duration) int64 {
	if millis <= 0 {
		return limit.Milliseconds()
	}
	return min(millis, limit.Milliseconds())
}

func after(now, millis int64) int64 { return now + min(millis, math.MaxInt64-now) }
