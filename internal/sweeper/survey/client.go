package survey

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
)

const (
	prefix       = "inactive.topics.client."
	listenerKey  = "listener.name"
	principalKey = "principal"
)

// protocols are in the order of their codes in a broker's registration.
var protocols = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

// Client takes surveys. It keeps no connection between them, and is safe for
// concurrent use.
type Client struct {
	dial     client.DialFunc
	listener string // empty: the first with the protocol
	protocol string

	authorizer acl.Authorizer
	principal  acl.Principal // zero if it cannot be told

	// retryBackoff is the wait before groups that were rebalancing are asked again.
	retryBackoff time.Duration
	requests     atomic.Int64
}

// New reads a node's properties: the authorizer's, and inactive.topics.client.*.
func New(properties map[string]string, log hclog.Logger) (*Client, error) {
	own := make(map[string]string)
	for key, value := range properties {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			own[name] = value
		}
	}
	secure, err := auth.NewClient(own, log)
	if err != nil {
		return nil, fmt.Errorf("%s*: %w", prefix, err)
	}
	get := func(key string) string { return strings.TrimSpace(own[key]) }
	c := &Client{
		dial: secure.Dial, listener: get(listenerKey), retryBackoff: time.Second,
		protocol: strings.ToUpper(cmp.Or(get("security.protocol"), "PLAINTEXT")),
	}
	switch {
	case get(principalKey) != "":
		if c.principal, err = acl.ParsePrincipal(get(principalKey)); err != nil {
			return nil, fmt.Errorf("%s: %w", prefix+principalKey, err)
		}
	case c.protocol == "PLAINTEXT":
		c.principal = acl.Anonymous()
	case secure.Username() != "":
		c.principal = acl.User(secure.Username())
	}
	c.authorizer, err = acl.NewAuthorizer(properties)
	return c, err
}

func (c *Client) address(b *metadata.Broker) (string, error) {
	code := int16(slices.Index(protocols, c.protocol))
	for _, e := range b.Endpoints {
		if e.SecurityProtocol == code && e.Host != "" && e.Port != 0 && (c.listener == "" || strings.EqualFold(e.Name, c.listener)) {
			return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))), nil
		}
	}
	return "", fmt.Errorf("it advertises no %s listener that fits %s and %s", c.protocol, prefix+listenerKey, prefix+"security.protocol")
}

// checkRights fails unless the ACLs let us describe everything, since brokers
// leave out of their answers, with no error, what a client may not see.
func (c *Client) checkRights(s *metadata.State, from netip.Addr) error {
	if !c.authorizer.Enabled() {
		return nil
	}
	if c.principal == (acl.Principal{}) {
		return errors.New("ACLs are on, so " + prefix + principalKey + " must say whom the brokers take us for")
	}
	for _, kind := range []kmsg.ACLResourceType{kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTopic} {
		if c.authorizer.CheckAll(&s.ACLs, acl.Caller{Principal: c.principal, Addr: from}, kmsg.ACLOperationDescribe, kind) != acl.Allowed {
			return fmt.Errorf("ACLs do not let %s from %s describe every %s, so some could be hidden",
				c.principal, from, strings.ToLower(kind.String()))
		}
	}
	return nil
}
