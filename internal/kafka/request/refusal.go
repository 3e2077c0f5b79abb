// Package request holds what every rule needs in order to answer a Kafka
// request: the refusal that becomes an error code, and the caller who asks.
package request

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Refusal is a request, or one item of it, that the rules turn down.
type Refusal struct {
	Kind    *kerr.Error
	Message string
}

// Refuse returns a refusal of the given kind, which errors.Is recognises.
func Refuse(kind *kerr.Error, format string, args ...any) error {
	return &Refusal{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }
func (r *Refusal) Unwrap() error { return r.Kind }

// Code returns the wire code of an error: 0 for nil, and UNKNOWN_SERVER_ERROR
// for one that is no refusal.
func Code(err error) int16 {
	if err == nil {
		return 0
	}
	if kind, ok := errors.AsType[*kerr.Error](err); ok {
		return kind.Code
	}
	return kerr.UnknownServerError.Code
}

// Outcome returns the code and message with which a reply reports an error.
func Outcome(err error) (code int16, message *string) {
	if err == nil {
		return 0, nil
	}
	return Code(err), new(err.Error())
}
