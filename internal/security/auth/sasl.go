package auth

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/security/credentials"
)

// mechanism is the server side of a SASL mechanism.
type mechanism interface{ begin() exchange }

// exchange is one client's way through a mechanism. The last step has a grant.
type exchange interface {
	step(message []byte) (reply []byte, granted *grant, err error)
}

type grant struct {
	Identity
	expires time.Time // with ByToken only
	// recheck judges the login again by what is stored now, and returns nil if the
	// same secret would no longer get in. It is nil where nothing stored bears on it.
	recheck func() *grant
}

var errActAs = fmt.Errorf("%w: the authorization id differs from the user name", ErrAuthentication)

func badLogin(user string) error {
	return fmt.Errorf("%w: unknown user %.100q, or wrong password", ErrAuthentication, user)
}

// saslServer holds a listener's SASL settings.
type saslServer struct {
	names        []string
	mechanisms   map[string]mechanism
	lifetimes    map[string]time.Duration // of a session, by mechanism; zero for no limit
	failureDelay time.Duration            // slows the guessing of passwords
}

func newSASLServer(s settings, stored Credentials) (*saslServer, error) {
	const delaySetting = "connection.failed.authentication.delay.ms"
	delay, err := strconv.ParseUint(s.getOr(delaySetting, "100"), 10, 31)
	if err != nil {
		return nil, s.errorf(delaySetting, "want a number of milliseconds")
	}
	server := &saslServer{
		mechanisms: map[string]mechanism{}, lifetimes: map[string]time.Duration{},
		failureDelay: min(time.Duration(delay)*time.Millisecond, authTimeout/2),
	}
	if server.names, err = enabledMechanisms(s); err != nil {
		return nil, err
	}
	for _, name := range server.names {
		if server.mechanisms[name], err = newMechanism(s, name, stored); err != nil {
			return nil, err
		}
		if server.lifetimes[name], err = sessionLifetime(s, name); err != nil {
			return nil, err
		}
	}
	return server, nil
}

// sessionLifetime reads connections.max.reauth.ms, which a listener may set for each mechanism.
func sessionLifetime(s settings, mechanism string) (time.Duration, error) {
	setting := "connections.max.reauth.ms"
	if own := strings.ToLower(mechanism) + "." + setting; s.key(own) != own {
		setting = own
	}
	millis, err := strconv.ParseInt(s.getOr(setting, "0"), 10, 64)
	if err != nil {
		return 0, s.errorf(setting, "want a number of milliseconds")
	}
	return sessionMillis(millis), nil
}

// sessionMillis converts a session's lifetime, which may be more than a Duration holds.
func sessionMillis(millis int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(millis, 0), century.Milliseconds())) * time.Millisecond
}

func newMechanism(s settings, name string, stored Credentials) (mechanism, error) {
	options, err := serverLogin(s, name)
	if err != nil {
		return nil, err
	}
	variant, isScram := credentials.ParseScramMechanism(name)
	if !isScram {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(options)), func(key string) bool { return strings.HasPrefix(key, "user_") }) {
			return nil, fmt.Errorf(`PLAIN has no users: give user_<name>="<password>" in %splain.%s or a JAAS file`, s.prefix, jaasSetting)
		}
		return plainServer{options}, nil
	}
	if stored == nil {
		return nil, errors.New("SCRAM is enabled without a source of credentials")
	}
	server := &scramServer{mechanism: variant, stored: stored, tokenKey: s.get("delegation.token.secret.key")}
	if s.get(peerMechanism) == name && options.complete() && !options.isToken() {
		server.own = &ownLogin{user: options["username"], password: options["password"]}
	}
	return server, nil
}
