package datadir

import (
	"os"

	"golang.org/x/sys/unix"
)

// tryLock takes an open file description lock. Unlike flock, that excludes the
// POSIX lock which Kafka takes; unlike a POSIX lock, it excludes a second node
// in this process.
func tryLock(file *os.File) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
}
