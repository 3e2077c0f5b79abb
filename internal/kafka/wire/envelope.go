package wire

import (
	"fmt"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Principal is who a client is, as a broker tells it to the controller.
type Principal struct {
	Type, Name         string
	TokenAuthenticated bool
}

// Origin is the client on whose behalf an Envelope is sent.
type Origin struct {
	Principal Principal
	Address   netip.Addr
}

// Anonymous is the origin of a client that did not authenticate.
func Anonymous(address netip.Addr) Origin {
	return Origin{Principal: Principal{Type: "User", Name: "ANONYMOUS"}, Address: address}
}

// principalVersion is that of DefaultPrincipalData, which Kafka's default
// principal builder writes.
const principalVersion = 0

// Seal puts a request that is already encoded, as ReadFrame returns it, in an Envelope.
func Seal(frame []byte, from Origin) *kmsg.EnvelopeRequest {
	principal := kbin.AppendInt16(nil, principalVersion)
	principal = kbin.AppendCompactString(principal, from.Principal.Type)
	principal = kbin.AppendCompactString(principal, from.Principal.Name)
	principal = kbin.AppendBool(principal, from.Principal.TokenAuthenticated)
	return &kmsg.EnvelopeRequest{
		RequestData:       frame,
		RequestPrincipal:  append(principal, noTags),
		ClientHostAddress: from.Address.Unmap().AsSlice(),
	}
}

// ParseOrigin reads who an Envelope was sent for. The error wraps the kerr
// value that the Envelope should be answered with.
func ParseOrigin(envelope *kmsg.EnvelopeRequest) (Origin, error) {
	address, ok := netip.AddrFromSlice(envelope.ClientHostAddress)
	if !ok {
		return Origin{}, fmt.Errorf("client address of %d bytes: %w", len(envelope.ClientHostAddress), kerr.InvalidRequest)
	}
	r := kbin.Reader{Src: envelope.RequestPrincipal}
	version := r.Int16()
	principal := Principal{Type: r.CompactString(), Name: r.CompactString(), TokenAuthenticated: r.Bool()}
	skipTags(&r)
	if !r.Ok() || version != principalVersion {
		return Origin{}, kerr.PrincipalDeserializationFailure
	}
	return Origin{Principal: principal, Address: address.Unmap()}, nil
}
