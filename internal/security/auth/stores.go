package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/security/auth/keystore"
)

// material is what a handshake needs from the key store and the trust store.
type material struct {
	identity []tls.Certificate // none or one
	trusted  *x509.CertPool    // nil stands for the system's roots
}

// stores keeps material in step with the files and the dynamic configs that it came from.
type stores struct {
	static settings
	log    hclog.Logger

	mu       sync.Mutex
	dynamic  DynamicConfigs    // nil if none are followed
	tried    map[string]string // the dynamic configs at the last attempt
	versions [2]os.FileInfo    // of the two files at the last attempt; nil if absent
	material material
}

func openStores(s settings, log hclog.Logger) (*stores, error) {
	st := &stores{static: s, log: log, versions: storeVersions(s)}
	var err error
	st.material, err = loadMaterial(s)
	return st, err
}

// current returns the material, read again if a file or a dynamic config has changed.
// A renewal that is broken or half written leaves the last good material in use.
func (st *stores) current() material {
	st.mu.Lock()
	defer st.mu.Unlock()
	var dynamic map[string]string
	if st.dynamic != nil {
		dynamic = st.static.storeConfigs(st.dynamic())
	}
	s := st.static.with(dynamic)
	versions := storeVersions(s)
	if maps.Equal(dynamic, st.tried) && slices.EqualFunc(versions[:], st.versions[:], sameVersion) {
		return st.material
	}
	st.tried, st.versions = dynamic, versions
	if renewed, err := st.material.renewed(s); err != nil {
		st.log.Warn("a TLS store changed and cannot be read, so the previous one stays in use", "error", err)
	} else {
		st.material = renewed
		st.log.Info("reloaded the TLS stores", "dynamic_configs", slices.Sorted(maps.Keys(dynamic)))
	}
	return st.material
}

// renewed loads the material that is to replace m. It may not leave a listener
// without a key, nor fall back on the system's roots.
func (m material) renewed(s settings) (material, error) {
	next, err := loadMaterial(s)
	switch {
	case err != nil:
		return next, err
	case len(next.identity) < len(m.identity):
		return next, s.errorf("ssl.keystore.location", "the listener would have no key")
	case next.trusted == nil && m.trusted != nil:
		return next, s.errorf("ssl.truststore.location", "the listener would have no trust store, and trust the system's roots")
	}
	return next, nil
}

func storeVersions(s settings) (versions [2]os.FileInfo) {
	for i, name := range []string{"ssl.keystore.location", "ssl.truststore.location"} {
		if info, err := os.Stat(s.get(name)); err == nil {
			versions[i] = info
		}
	}
	return versions
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

func loadMaterial(s settings) (material, error) {
	identity, identityErr := loadIdentity(s)
	trusted, trustErr := loadTrust(s)
	return material{identity, trusted}, errors.Join(identityErr, trustErr)
}

func loadIdentity(s settings) ([]tls.Certificate, error) {
	st, err := readStore(s, "ssl.keystore", "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if st == nil {
		return nil, err
	}
	var identity tls.Certificate
	if st.pem {
		identity, err = keystore.PEMIdentity(st.data, s.get("ssl.key.password"))
	} else {
		identity, err = keystore.JavaIdentity(st.data, s.get("ssl.keystore.password"), s.get("ssl.key.password"))
	}
	if err != nil {
		return nil, s.errorf(st.setting, "%w", err)
	}
	return []tls.Certificate{identity}, nil
}

func loadTrust(s settings) (*x509.CertPool, error) {
	st, err := readStore(s, "ssl.truststore", "ssl.truststore.certificates")
	if st == nil {
		return nil, err
	}
	var certs []*x509.Certificate
	if st.pem {
		certs, err = keystore.PEMCertificates(st.data)
	} else {
		certs, err = keystore.JavaTrust(st.data, s.get("ssl.truststore.password"))
	}
	if err != nil {
		return nil, s.errorf(st.setting, "%w", err)
	}
	if len(certs) == 0 {
		return nil, s.errorf(st.setting, "the store holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool, nil
}

type store struct {
	setting string // the one that an error should name
	data    []byte
	pem     bool
}

// readStore fetches a store from its file or its inline PEM settings. It
// returns nil if there is neither.
func readStore(s settings, kind string, inline ...string) (*store, error) {
	location, format := kind+".location", strings.ToUpper(s.getOr(kind+".type", "JKS"))
	var text string
	for _, name := range inline {
		text += s.get(name)
	}
	switch path := s.get(location); {
	case text != "" && path != "":
		return nil, s.errorf(location, "cannot be set together with %s", s.key(inline[0]))
	case text != "":
		return &store{inline[0], []byte(text), true}, nil
	case path == "":
		return nil, nil
	case !slices.Contains([]string{"JKS", "PKCS12", "PEM"}, format):
		return nil, s.errorf(kind+".type", "%s is not supported: use JKS, PKCS12 or PEM", format)
	default:
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, s.errorf(location, "%w", err)
		}
		return &store{location, data, format == "PEM"}, nil
	}
}
