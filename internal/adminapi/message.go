package adminapi

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Key is the API key of the private request, far above any of Kafka's.
const Key = 32001

// message is what the request and the response share: one version, not flexible.
type message struct{}

func (message) Key() int16        { return Key }
func (message) MaxVersion() int16 { return 0 }
func (message) SetVersion(int16)  {}
func (message) GetVersion() int16 { return 0 }
func (message) IsFlexible() bool  { return false }

// Request names a command and carries its arguments. It implements kmsg.Request.
type Request struct {
	message
	Name string
	Body []byte
}

// AppendTo implements kmsg.Request.
func (r *Request) AppendTo(dst []byte) []byte {
	return kbin.AppendBytes(kbin.AppendString(dst, r.Name), r.Body)
}

// ReadFrom implements kmsg.Request.
func (r *Request) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.Name, r.Body = reader.String(), reader.Bytes()
	return reader.Complete()
}

// ResponseKind implements kmsg.Request.
func (*Request) ResponseKind() kmsg.Response { return new(Response) }

// Response carries a command's result or its refusal. It implements kmsg.Response.
type Response struct {
	message
	ErrorCode int16
	Body      []byte // the result, or the text of the refusal
}

// SetError makes the response a refusal, unless err is nil.
func (r *Response) SetError(err error) {
	if err != nil {
		r.ErrorCode, r.Body = request.Code(err), []byte(err.Error())
	}
}

// Err is the reverse of SetError.
func (r *Response) Err() error {
	if r.ErrorCode == 0 {
		return nil
	}
	return request.Refuse(kerr.TypedErrorForCode(r.ErrorCode), "%s", r.Body)
}

// AppendTo implements kmsg.Response.
func (r *Response) AppendTo(dst []byte) []byte {
	return kbin.AppendBytes(kbin.AppendInt16(dst, r.ErrorCode), r.Body)
}

// ReadFrom implements kmsg.Response.
func (r *Response) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode, r.Body = reader.Int16(), reader.Bytes()
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*Response) RequestKind() kmsg.Request { return new(Request) }
