package migrate

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// liveAttempts bounds the readings of a log that keeps changing under its reader.
const liveAttempts = 20

// RehearseLive is Rehearse for the log directory of a node that may be running.
//
// Such a node appends, rolls, truncates and deletes while we read, which can look
// like damage or a missing file. Damage stays where it is, so an error counts only
// when a fresh listing of the directory leads to the same one.
func RehearseLive(dir string, now time.Time) (Rehearsal, error) {
	return untilSteady(func() (Rehearsal, error) {
		log, err := kraft.OpenLog(dir)
		if err != nil {
			return Rehearsal{}, err
		}
		return Rehearse(log, now)
	})
}

func untilSteady(read func() (Rehearsal, error)) (Rehearsal, error) {
	var last error
	for range liveAttempts {
		r, err := read()
		if err == nil || last != nil && err.Error() == last.Error() {
			return r, err
		}
		last = err
		time.Sleep(20 * time.Millisecond) // for the write that was under way
	}
	return Rehearsal{}, fmt.Errorf("the log changed during each of %d readings: %w", liveAttempts, last)
}
