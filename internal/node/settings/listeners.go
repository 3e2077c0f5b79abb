package settings

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

const (
	listenersKey   = "listeners"
	namesKey       = "controller.listener.names"
	advertisedKey  = "advertised.listeners"
	protocolsKey   = "listener.security.protocol.map"
	listenerPrefix = "listener.name."
	plaintext      = "PLAINTEXT"
)

// endpoint is one item of listeners or advertised.listeners.
type endpoint struct {
	name string
	Address
}

var listenerNamePattern = regexp.MustCompile(`^[\w.-]+$`)

func parseListenerName(text string) (string, bool) {
	return strings.ToUpper(text), listenerNamePattern.MatchString(text)
}

func parseEndpoint(text string) (endpoint, bool) {
	nameText, addressText, _ := strings.Cut(text, "://")
	name, nameOK := parseListenerName(nameText)
	address, addressOK := parseAddress(addressText)
	return endpoint{name, address}, nameOK && addressOK
}

func secured(protocol string) bool {
	return protocol == "SSL" || protocol == "SASL_PLAINTEXT" || protocol == "SASL_SSL"
}

func parseProtocolMap(text string) (map[string]string, bool) {
	protocols := map[string]string{}
	for _, item := range configdef.SplitList(strings.ToUpper(strings.TrimSuffix(text, ","))) {
		name, protocol, _ := strings.Cut(item, ":")
		name, protocol = configdef.Trim(name), configdef.Trim(protocol)
		if protocols[name] != "" || protocol != plaintext && !secured(protocol) {
			return nil, false
		}
		protocols[name] = protocol
	}
	return protocols, true
}

func find(endpoints []endpoint, name string) (Address, bool) {
	i := slices.IndexFunc(endpoints, func(e endpoint) bool { return e.name == name })
	if i < 0 {
		return Address{}, false
	}
	return endpoints[i].Address, true
}

// resolveListeners builds the listeners, in the order of controller.listener.names.
func (d *draft) resolveListeners(r *report) {
	// A broker's listeners would only repeat that it must be split.
	if !r.sound("process.roles", listenersKey, namesKey) {
		return
	}
	d.checkBound(r)
	d.checkAdvertised(r)
	for i, name := range d.listenerNames {
		bind, bound := find(d.bound, name)
		if !bound || slices.Index(d.listenerNames, name) < i {
			continue
		}
		listener := Listener{Name: name, Protocol: d.protocol(r, name), Bind: bind}
		listener.Advertised = d.advertise(r, listener)
		d.Listeners = append(d.Listeners, listener)
	}
}

func (d *draft) checkBound(r *report) {
	for i, e := range d.bound {
		clashes := func(other endpoint) bool { return other.name == e.name || other.Address == e.Address && e.Port != 0 }
		if slices.ContainsFunc(d.bound[:i], clashes) {
			r.refuse(listenersKey, "each listener needs its own name and address")
		}
		if !slices.Contains(d.listenerNames, e.name) {
			r.refuse(listenersKey, e.name+" is not in "+namesKey+", and a controller has no other listeners")
		}
	}
	if len(d.listenerNames) == 0 {
		r.refuse(namesKey, "want at least one name")
	} else if _, bound := find(d.bound, d.listenerNames[0]); !bound {
		r.refuse(listenersKey, "want one named "+d.listenerNames[0]+", the first of "+namesKey)
	}
}

func (d *draft) checkAdvertised(r *report) {
	for i, e := range d.advertised {
		_, repeated := find(d.advertised[:i], e.name)
		switch _, bound := find(d.bound, e.name); {
		case repeated:
			r.refuse(advertisedKey, "names "+e.name+" twice")
		case !bound:
			r.warn(advertisedKey, "names "+e.name+", which is ignored because it is not in listeners")
		case e.Host != "" && e.wildcard():
			r.refuse(advertisedKey, "want a host that others can reach, not one that means all interfaces")
		}
	}
}

// protocol never guesses plaintext beside a secured listener, or where a map is given.
func (d *draft) protocol(r *report, name string) string {
	switch {
	case d.protocols[name] != "":
		return d.protocols[name]
	case d.protocols != nil || !r.sound(protocolsKey):
	case name == plaintext || secured(name):
		return name
	case !slices.ContainsFunc(d.listenerNames, secured):
		return plaintext
	}
	r.refuse(protocolsKey, "gives no protocol for listener "+name)
	return ""
}

// advertise finds the address that others should use: the advertised one, else
// the node's own among the voters, else the one that it binds.
func (d *draft) advertise(r *report, listener Listener) Address {
	var known Address // what the voters or the first listener say of this node
	if len(d.Listeners) > 0 {
		known.Host = d.Listeners[0].Advertised.Host
	} else if self, ok := d.self(); ok && !self.Address.wildcard() {
		known = self.Address
	}
	address, advertised := find(d.advertised, listener.Name)
	if !advertised {
		address = listener.Bind
		if known.Port != 0 {
			address = known
		}
	}
	if !address.wildcard() {
		return address
	}
	hostname, _ := os.Hostname() // empty if it fails
	address.Host = cmp.Or(known.Host, hostname)
	if address.Host == "" {
		r.refuse(advertisedKey, "must be set, because this machine has no host name")
	}
	return address
}
