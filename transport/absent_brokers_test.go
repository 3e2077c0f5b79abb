package transport

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyABrokerThatDoesNothingButFetchIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const silent, registers, hangsUp, reconnects = 1, 2, 3, 4
		var a absentees
		first, hangUp := context.WithCancel(t.Context())
		a.expect(t.Context(), silent, time.Now())
		a.expect(t.Context(), registers, time.Now())
		a.expect(first, hangsUp, time.Now())
		a.expect(first, reconnects, time.Now())

		time.Sleep(absencePatience)
		if a.overdue(silent, time.Now()) {
			t.Error("a broker is given no time to register")
		}
		a.heard(registers)
		a.expect(t.Context(), reconnects, time.Now())
		hangUp()

		time.Sleep(2 * absencePatience)
		for broker, want := range map[int32]bool{silent: true, registers: false, hangsUp: false, reconnects: true} {
			if got := a.overdue(broker, time.Now()); got != want {
				t.Errorf("broker %d is overdue: %v", broker, got)
			}
		}
	})
}
