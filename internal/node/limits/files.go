package limits

import (
	"math"
	"syscall"
)

// Files is how the process's file handles are divided.
type Files struct {
	// Own is kept for the node's files, and for the connections that it opens.
	Own int
	// HTTP and Controller are for the connections that the two ports accept.
	HTTP, Controller int
}

// FileHandles divides RLIMIT_NOFILE as it is now. Go raises it to the hard limit at start.
func FileHandles() Files {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return divide(math.MaxInt32)
	}
	return divide(int(min(limit.Cur, math.MaxInt32)))
}

func divide(handles int) Files {
	own, http := min(max(handles/4, 32), 2048), min(handles/8, 1024)
	return Files{Own: own, HTTP: http, Controller: handles - own - http}
}
