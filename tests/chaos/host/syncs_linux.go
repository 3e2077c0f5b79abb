package host

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// InterceptSyncs has the kernel ask this process before each fsync or fdatasync
// of its own or of a later child, which DelaySyncs needs. It takes no root, and
// lasts until the process ends. See seccomp_unotify(2).
func InterceptSyncs() error { return interceptOnce() }

var interceptOnce = sync.OnceValue(func() error {
	listener, err := installFilter()
	if err != nil {
		return fmt.Errorf("it needs seccomp notifications, as of Linux 5.19: %w", err)
	}
	go answerSyncs(listener)
	return nil
})

// delays holds each delay that is in force, as a key.
var delays sync.Map

type delay struct {
	process int
	length  time.Duration
	lifted  chan struct{}
}

// DelaySyncs makes each sync of a child take longer, until lift is called.
func DelaySyncs(process int, by time.Duration) (lift func()) {
	d := &delay{process: process, length: by, lifted: make(chan struct{})}
	delays.Store(d, nil)
	return func() {
		delays.Delete(d)
		close(d.lifted)
	}
}

func installFilter() (listener uintptr, err error) {
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	// The filter is for all threads. As on a real disk, only SIGKILL ends the wait for a sync.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
		unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW

	runtime.LockOSThread() // the thread that gives up privileges must be the one that installs
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return 0, errno
	}
	return listener, nil
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      [68]byte
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     [12]byte
	flags uint32
}

func answerSyncs(listener uintptr) {
	for {
		var n notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		if errors.Is(errno, unix.EINTR) || errors.Is(errno, unix.ENOENT) { // ENOENT: the caller has been killed
			continue
		}
		if errno != 0 {
			panic(fmt.Sprint("receive a sync, without which every node would hang: ", errno))
		}
		if d := delayOf(n.thread); d != nil {
			go func() {
				d.wait()
				letThrough(listener, n)
			}()
		} else {
			letThrough(listener, n)
		}
	}
}

func delayOf(thread uint32) *delay {
	for key := range delays.Range {
		d := key.(*delay)
		if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%d", d.process, thread)); err == nil {
			return d
		}
	}
	return nil
}

func (d *delay) wait() {
	select {
	case <-time.After(d.length):
	case <-d.lifted:
	}
}

func letThrough(listener uintptr, n notification) {
	r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	for { // any other error means that the caller has been killed
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
		if !errors.Is(errno, unix.EINTR) {
			return
		}
	}
}
