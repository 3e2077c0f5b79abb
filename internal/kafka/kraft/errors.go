package kraft

import "errors"

var (
	// ErrTruncated means that the data ends inside a batch, or a snapshot
	// before its footer.
	ErrTruncated = errors.New("data is cut short")
	// ErrCorrupt means that the data is not what any Kafka release writes.
	ErrCorrupt = errors.New("corrupt data")
	// ErrUnknownRecord means a type or version that Kafka 4.4 does not have.
	ErrUnknownRecord = errors.New("record is unknown to Kafka 4.4")
)
