package history

import "time"

// Means is what keeps a topic from being removed.
type Means string

// The means.
const (
	Grace      Means = "its grace"
	Undelete   Means = "an undelete"
	Protection Means = "protection"
)

// Kept is the quorum's promise that a topic stays. No name is used twice.
type Kept struct {
	Topic    string
	By       Means
	Until    time.Duration // zero if to the end of the run
	Refusals int           // of attempts to remove it
	Messages *Messages     `json:",omitempty"` // under stock brokers
}
