package limits

import (
	"net/http"
	"time"
)

// Meter has each request to a handler take a page of the budget until it has been answered.
func (b *Budget) Meter(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lease := b.NewLease(func() {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // it fails only if the connection is closed
		})
		defer lease.Release()
		if err := lease.TakePage(r.Context()); err != nil {
			return // the client has gone
		}
		next.ServeHTTP(meteredWriter{w, lease}, r)
	})
}

type meteredWriter struct {
	http.ResponseWriter
	lease *Lease
}

func (w meteredWriter) Write(p []byte) (int, error) {
	return w.lease.Transfer(w.ResponseWriter.Write, p)
}
