package wire

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AppendResponse appends resp as a frame that answers the request with the
// given header, and sets its version to match.
func AppendResponse(dst []byte, to Header, resp kmsg.Response) ([]byte, error) {
	out, err := AppendBareResponse(openFrame(dst), to, resp)
	if err != nil {
		return dst, err
	}
	return closeFrame(out, len(dst)), nil
}

// AppendBareResponse is AppendResponse without the size prefix: the data of an
// Envelope's response, given the header of the inner request.
func AppendBareResponse(dst []byte, to Header, resp kmsg.Response) ([]byte, error) {
	resp.SetVersion(to.Version)
	if refusesAPIVersions(resp) {
		resp.SetVersion(0)
	}
	out := kbin.AppendInt32(dst, to.CorrelationID)
	if hasHeaderTags(resp) {
		out = append(out, noTags)
	}
	if out = resp.AppendTo(out); out == nil {
		return dst, fmt.Errorf("encode the response to %s: %w", to, ErrTooLong)
	}
	return out, nil
}

// ParseResponse decodes a frame, or the data of an Envelope's response, into
// resp, which must be set to the version of its request.
func ParseResponse(frame []byte, resp kmsg.Response) (correlationID int32, err error) {
	r := kbin.Reader{Src: frame}
	correlationID = r.Int32()
	if hasHeaderTags(resp) {
		skipTags(&r)
	}
	if !r.Ok() {
		return 0, fmt.Errorf("%w: the response header is cut short", ErrMalformed)
	}
	if body := r; resp.Key() == kmsg.ApiVersions.Int16() && body.Int16() == kerr.UnsupportedVersion.Code {
		resp.SetVersion(0)
	}
	if err := resp.ReadFrom(r.Src); err != nil {
		return 0, fmt.Errorf("%w: %s v%d response: %w", ErrMalformed, kmsg.NameForKey(resp.Key()), resp.GetVersion(), err)
	}
	return correlationID, nil
}

// A client reads ApiVersions before it knows what the server speaks. So that
// response never has header tags, and a refusal of its version is in version 0.
func hasHeaderTags(resp kmsg.Response) bool {
	return resp.IsFlexible() && resp.Key() != kmsg.ApiVersions.Int16()
}

func refusesAPIVersions(resp kmsg.Response) bool {
	versions, ok := resp.(*kmsg.ApiVersionsResponse)
	return ok && versions.ErrorCode == kerr.UnsupportedVersion.Code
}
