package auth

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"
)

// storeSettings are those that a dynamic config may change in a running listener (KIP-226).
var storeSettings = []string{
	"ssl.keystore.type", "ssl.keystore.location", "ssl.keystore.password", "ssl.key.password",
	"ssl.keystore.key", "ssl.keystore.certificate.chain",
	"ssl.truststore.type", "ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.certificates",
}

// DynamicConfigs returns a node's own dynamic configs, as they are now.
type DynamicConfigs func() map[string]string

// StoreListener returns the listener, in lower case, of which a dynamic config
// changes a TLS store. It returns false for any other key.
func StoreListener(key string) (listener string, ok bool) {
	rest, prefixed := strings.CutPrefix(key, listenerPrefix)
	for _, setting := range storeSettings {
		if listener, ok := strings.CutSuffix(rest, "."+setting); ok && prefixed {
			return listener, true
		}
	}
	return "", false
}

// storeConfigs returns those dynamic configs that bear on the listener's stores.
func (s settings) storeConfigs(dynamic map[string]string) map[string]string {
	own := map[string]string{}
	for key, value := range dynamic {
		if setting, ok := strings.CutPrefix(key, s.prefix); ok && slices.Contains(storeSettings, setting) {
			own[key] = value
		}
	}
	return own
}

// UsesTLS reports whether the listener has stores at all.
func (s *Server) UsesTLS() bool { return s.tls != nil }

// Follow makes each later handshake use the stores that the dynamic configs name.
func (s *Server) Follow(dynamic DynamicConfigs) { s.tls.follow(dynamic) }

// Follow is Server.Follow for a client from NewPeerClient.
func (c *Client) Follow(dynamic DynamicConfigs) { c.tls.follow(dynamic) }

func (t *tlsSide) follow(dynamic DynamicConfigs) {
	if t == nil {
		return
	}
	t.stores.mu.Lock()
	defer t.stores.mu.Unlock()
	t.stores.dynamic = dynamic
}

// CheckStores says why the listener could not work with the stores that the given
// dynamic configs name. It changes nothing.
func (s *Server) CheckStores(dynamic map[string]string) error {
	if s.tls == nil {
		return nil
	}
	_, next, err := s.tls.stores.propose(dynamic)
	if err != nil {
		return err
	}
	chain, err := next.chain()
	if err != nil {
		return err
	}
	if leaf, now := chain[0], time.Now(); now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		return fmt.Errorf("the certificate of %q is valid only from %s to %s",
			leaf.Subject, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	return checkSignatures(chain)
}

// CheckStores says why peers would no longer accept this node at host, or this node
// its peers, with the stores that the given dynamic configs name. It takes the node's
// own stores to stand for theirs, unless the present ones show that they do not.
func (c *Client) CheckStores(dynamic map[string]string, host string) error {
	if c.tls == nil {
		return nil
	}
	present, next, err := c.tls.stores.propose(dynamic)
	if err != nil || c.accepts(present, host) != nil {
		return err
	}
	if err := c.accepts(next, host); err != nil {
		return fmt.Errorf("controllers with these stores would refuse each other: %w", nameSHA1(err))
	}
	return nil
}

// accepts checks a key store as a client with the trust store beside it would.
func (c *Client) accepts(m material, host string) error {
	chain, err := m.chain()
	if err != nil {
		return err
	}
	return verifyServer(chain, m.trusted, host, c.checkHost)
}

func (st *stores) propose(dynamic map[string]string) (present, next material, err error) {
	present = st.current()
	next, err = present.renewed(st.static.with(st.static.storeConfigs(dynamic)))
	return present, next, err
}

// chain returns the key's certificate and its issuers.
func (m material) chain() ([]*x509.Certificate, error) {
	if len(m.identity) == 0 {
		return nil, errNoKey
	}
	return x509.ParseCertificates(slices.Concat(m.identity[0].Certificate...))
}
