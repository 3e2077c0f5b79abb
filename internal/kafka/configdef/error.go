package configdef

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Error is a refused config. It wraps its Code, so errors.Is tells the kinds apart.
type Error struct {
	Code    *kerr.Error // kerr.InvalidConfig or kerr.InvalidRequest
	Key     string      // the key at fault, if there is one
	Message string      // for the client, close to Kafka's wording
	Reason  string      // the Message without the value that it quotes
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Code }

// Split returns the errors that one joins. Those of an extension become an INVALID_CONFIG.
func Split(err error) (errs []*Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			errs = append(errs, Split(err)...)
		}
		return errs
	}
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		fault = &Error{Code: kerr.InvalidConfig, Message: err.Error(), Reason: err.Error()}
	}
	return []*Error{fault}
}

func invalidConfig(key, message string) error {
	return &Error{Code: kerr.InvalidConfig, Key: key, Message: message, Reason: message}
}

func invalidRequest(key, message string) error {
	return &Error{Code: kerr.InvalidRequest, Key: key, Message: message, Reason: message}
}

func invalidValue(key, value, reason string) error {
	message := fmt.Sprintf("Invalid value %s for configuration %s: %s", excerpt(value), key, reason)
	return &Error{Code: kerr.InvalidConfig, Key: key, Message: message, Reason: reason}
}

// excerpt shortens a client's text, so that a message quoting it fits in a reply.
func excerpt(text string) string {
	const limit = 256
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
