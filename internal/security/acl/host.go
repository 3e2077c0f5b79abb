package acl

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

func validateHost(host string, cidr bool) error {
	switch {
	case host == "":
		return fmt.Errorf("the host is empty: use %q for every host", Wildcard)
	case !strings.Contains(host, "/"):
		return nil
	case !cidr:
		return ErrCIDRUnsupported
	}
	if !parseRange(host).IsValid() {
		return fmt.Errorf("host %q is not a CIDR range like 10.0.0.0/8 or 2001:db8::/32", host)
	}
	return nil
}

var leadingZeros = regexp.MustCompile(`\b0{1,2}(\d)`)

// parseRange returns the zero Prefix, which contains nothing, if host is no
// range. Kafka allows leading zeros, so an ACL that it wrote may have them.
func parseRange(host string) netip.Prefix {
	network, err := netip.ParsePrefix(host)
	if err != nil {
		network, err = netip.ParsePrefix(leadingZeros.ReplaceAllString(host, "$1"))
	}
	if err != nil || network.Addr().Is4In6() {
		return netip.Prefix{}
	}
	return network
}

func hostMatches(host string, addr netip.Addr) bool {
	if host == Wildcard {
		return true
	}
	addr = addr.Unmap().WithZone("")
	if strings.Contains(host, "/") {
		return parseRange(host).Contains(addr)
	}
	return addr.IsValid() && host == javaText(addr)
}

// javaText writes an address as Java does, with no "::". Brokers compare a
// single host as text, and an ACL must mean the same here as there.
func javaText(addr netip.Addr) string {
	if addr.Is4() {
		return addr.String()
	}
	raw := addr.As16()
	groups := make([]string, 8)
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(raw[2*i])<<8|uint64(raw[2*i+1]), 16)
	}
	return strings.Join(groups, ":")
}
