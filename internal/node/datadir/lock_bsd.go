//go:build darwin || freebsd || netbsd || openbsd

package datadir

import (
	"os"
	"syscall"
)

// tryLock uses flock, which on these systems also excludes the POSIX lock that
// Kafka takes.
func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
