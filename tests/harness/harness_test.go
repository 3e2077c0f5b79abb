package harness

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestUntil(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if err := Until(t.Context(), func(context.Context) error { return Fatal(io.EOF) }); !errors.Is(err, io.EOF) || time.Since(start) > 0 {
			t.Errorf("a fatal failure: %v after %v", err, time.Since(start))
		}
		if err := Until(t.Context(), func(context.Context) error { return io.EOF }); !errors.Is(err, io.EOF) || time.Since(start) != Patience {
			t.Errorf("a lasting failure: %v after %v", err, time.Since(start))
		}
	})
}

func TestAnAddressIsGivenOutOnce(t *testing.T) {
	address, err := FreeAddress()
	Check(t, err)
	if claim(address) == nil {
		t.Errorf("%s was claimed twice", address)
	}
}
