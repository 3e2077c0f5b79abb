package console

import (
	"io"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/cli"
)

func TestInternalTopicsAreConfirmed(t *testing.T) {
	for _, c := range []struct {
		topic, typed string
		given, goes  bool
	}{
		{topic: "orders", goes: true},
		{topic: "__consumer_offsets", typed: "no\n"},
		{topic: "__consumer_offsets", typed: "yes\n", goes: true},
		{topic: "__consumer_offsets", given: true, goes: true},
	} {
		s := cli.Session{Printer: &cli.Printer{Err: io.Discard}, Args: []string{c.topic}}
		if err := ConfirmInternal(s, Consent{Given: c.given, In: strings.NewReader(c.typed)}); (err == nil) != c.goes {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
