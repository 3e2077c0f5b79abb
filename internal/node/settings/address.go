package settings

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Address is a host and a port. An IPv6 host has no brackets.
type Address struct {
	Host string
	Port uint16
}

// String gives the form that net.Listen and net.Dial take.
func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

// wildcard reports whether the host stands for all interfaces, and so tells
// others nothing.
func (a Address) wildcard() bool {
	ip, err := netip.ParseAddr(a.Host)
	return a.Host == "" || err == nil && ip.IsUnspecified()
}

var hostPattern = regexp.MustCompile(`^[\w.:%-]*$`)

func parseAddress(text string) (Address, bool) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil || !hostPattern.MatchString(host) {
		return Address{}, false
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	return Address{host, uint16(port)}, err == nil
}

// parseRemoteAddress reads an address to dial. As in Kafka, a listener name
// before it is allowed and means nothing.
func parseRemoteAddress(text string) (Address, bool) {
	if _, rest, named := strings.Cut(text, "://"); named {
		text = rest
	}
	address, ok := parseAddress(text)
	return address, ok && address.Host != "" && address.Port != 0
}
