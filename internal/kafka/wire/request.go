package wire

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	// ErrMalformed means that bytes are not the message that they claim to be.
	ErrMalformed = errors.New("malformed message")
	// ErrUnknownAPI means that one side does not know a request's key.
	ErrUnknownAPI = errors.New("unknown API")
	// ErrUnsupportedVersion means that one side does not know a request's version.
	ErrUnsupportedVersion = errors.New("unsupported API version")
	// ErrTooLong means that a field is longer than its encoding can express.
	ErrTooLong = errors.New("a field is too long for its encoding")
)

// Header is what precedes the body of a request.
type Header struct {
	Key           kmsg.Key
	Version       int16
	CorrelationID int32
	ClientID      string
}

func (h Header) String() string {
	return fmt.Sprintf("%s (key %d) v%d", h.Key.Name(), h.Key, h.Version)
}

// ParseRequest decodes a frame, or the data of an Envelope, which has the same
// form. The header is valid with ErrUnknownAPI and ErrUnsupportedVersion too.
func ParseRequest(frame []byte) (Header, kmsg.Request, error) {
	header, rest, err := ParseHeader(frame)
	if err != nil {
		return header, nil, err
	}
	req := header.Key.Request()
	if req == nil {
		return header, nil, fmt.Errorf("%w: key %d", ErrUnknownAPI, header.Key)
	}
	if err := ParseBody(header, rest, req); err != nil {
		return header, nil, err
	}
	return header, req, nil
}

// ParseHeader is the first half of ParseRequest, for a server that looks at the
// key before it decodes, or has requests of its own. The rest is for ParseBody.
func ParseHeader(frame []byte) (header Header, rest []byte, err error) {
	r := kbin.Reader{Src: frame}
	header = Header{Key: kmsg.Key(r.Int16()), Version: r.Int16(), CorrelationID: r.Int32()}
	if length := r.Int16(); length > 0 {
		header.ClientID = string(r.Span(int(length)))
	}
	if !r.Ok() {
		return Header{}, nil, fmt.Errorf("%w: the request header is cut short", ErrMalformed)
	}
	return header, r.Src, nil
}

// FixedHeaderBytes is how much of a frame PeekHeader needs.
const FixedHeaderBytes = 10

// PeekHeader is ParseHeader for a frame of a size of which only the start has come. It
// leaves out the client id, and returns the size of what ParseHeader will leave over.
func PeekHeader(start []byte, size int) (header Header, rest int) {
	r := kbin.Reader{Src: start}
	header = Header{Key: kmsg.Key(r.Int16()), Version: r.Int16(), CorrelationID: r.Int32()}
	return header, size - FixedHeaderBytes - max(int(r.Int16()), 0)
}

// ParseBody decodes what ParseHeader left over into req.
func ParseBody(header Header, rest []byte, req kmsg.Request) error {
	if header.Version < 0 || header.Version > req.MaxVersion() {
		return fmt.Errorf("%w: %s", ErrUnsupportedVersion, header)
	}
	req.SetVersion(header.Version)
	r := kbin.Reader{Src: rest}
	if req.IsFlexible() {
		skipTags(&r)
	}
	if !r.Ok() {
		return fmt.Errorf("%w: %s: the header's tags are cut short", ErrMalformed, header)
	}
	if err := req.ReadFrom(r.Src); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrMalformed, header, err)
	}
	return nil
}

// AppendRequest appends req as a frame, at the version that it is set to.
func AppendRequest(dst []byte, correlationID int32, clientID string, req kmsg.Request) ([]byte, error) {
	out, err := AppendBareRequest(openFrame(dst), correlationID, clientID, req)
	if err != nil {
		return dst, err
	}
	return closeFrame(out, len(dst)), nil
}

// AppendBareRequest is AppendRequest without the size, as an Envelope carries it.
func AppendBareRequest(dst []byte, correlationID int32, clientID string, req kmsg.Request) ([]byte, error) {
	dst = kbin.AppendInt16(dst, req.Key())
	dst = kbin.AppendInt16(dst, req.GetVersion())
	dst = kbin.AppendInt32(dst, correlationID)
	dst = kbin.AppendString(dst, clientID)
	if req.IsFlexible() {
		dst = append(dst, noTags)
	}
	if dst = req.AppendTo(dst); dst == nil {
		return nil, fmt.Errorf("encode a %s request: %w", kmsg.NameForKey(req.Key()), ErrTooLong)
	}
	return dst, nil
}

const noTags = 0

// skipTags is kmsg.SkipTags without the interface that moves r to the heap. It returns how many were announced.
func skipTags(r *kbin.Reader) int {
	count := r.Uvarint()
	for left := count; left > 0 && r.Ok(); left-- {
		r.Uvarint()
		r.Span(int(r.Uvarint()))
	}
	return int(count)
}

// MetadataTopic is the name of the log that controllers keep.
const MetadataTopic = "__cluster_metadata"
