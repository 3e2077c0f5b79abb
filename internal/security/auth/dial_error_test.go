package auth

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestADialErrorIsOnlyTheDetail(t *testing.T) {
	for want, cause := range map[string]error{
		"nothing is listening at c:9093":      syscall.ECONNREFUSED,
		"the name in c:9093 does not resolve": &net.DNSError{Name: "c", IsNotFound: true},
		"c:9093 does not answer":              os.ErrDeadlineExceeded,
		"c:9093 cannot be reached":            syscall.ENETUNREACH,
	} {
		if got := explainDial("c:9093", &net.OpError{Op: "dial", Err: cause}); !strings.HasPrefix(got.Error(), want) || !errors.Is(got, cause) {
			t.Errorf("got %q, want %q with its cause", got, want)
		}
	}
}
