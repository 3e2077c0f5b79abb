package harness

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestConnectionsShareTheBandwidthOfTheirLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line Line
		line.Set(Trouble{BytesPerSecond: 10_000})
		began := time.Now()
		Check(t, each([]int{20_000, 30_000}, func(size int) error {
			far, server := net.Pipe()
			conn, err := line.Dial(t.Context(), func(context.Context, string) (net.Conn, error) { return far, nil }, "")
			if err != nil {
				return err
			}
			defer conn.Close()
			go func() { _, _ = conn.Write(make([]byte, size)) }()
			_, err = io.ReadFull(server, make([]byte, size))
			return err
		}))
		if took := time.Since(began).Round(time.Millisecond); took != 5*time.Second {
			t.Errorf("50,000 bytes took %v", took)
		}
	})
}
