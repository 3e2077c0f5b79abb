package auth

import (
	"errors"
	"fmt"
	"net"
	"syscall"
)

// explainDial says in an operator's words why a dial failed, and keeps Go's error as the detail.
func explainDial(address string, err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("nothing is listening at %s (%w)", address, err)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the name in %s does not resolve (%w)", address, err)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("%s does not answer, so its host is down or a firewall is in the way (%w)", address, err)
	}
	return fmt.Errorf("%s cannot be reached (%w)", address, err)
}
