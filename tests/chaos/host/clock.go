package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const clockVariable = "CONTROLLERD_CHAOS_CLOCK"

// shiftSource joins package time. It maps the file that a Clock writes.
const shiftSource = `package time

import (
	"sync/atomic"
	"syscall"
	"unsafe"
)

var wallShift = new(atomic.Int64)

func init() {
	path, set := syscall.Getenv("` + clockVariable + `")
	if !set {
		return
	}
	fd, _ := syscall.Open(path, syscall.O_RDONLY, 0)
	shared, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic("map the clock in " + path + ": " + err.Error())
	}
	syscall.Close(fd)
	wallShift = (*atomic.Int64)(unsafe.Pointer(&shared[0]))
}
`

// ClockOverlay writes files to dir, and returns the value for go build -overlay
// that makes a program follow a Clock. It changes time.Now itself, so no caller
// escapes it. As when a machine's clock is set, monotonic readings are untouched.
func ClockOverlay(dir string) (string, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("find Go's source: %w", err)
	}
	original := filepath.Join(strings.TrimSpace(string(root)), "src", "time", "time.go")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	const reading = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	if !bytes.Contains(source, []byte(reading)) {
		return "", fmt.Errorf("%s no longer has %q", original, reading)
	}
	source = bytes.Replace(source, []byte(reading), []byte(reading+"\tsec += wallShift.Load()\n"), 1)

	changed, added, overlay := filepath.Join(dir, "time.txt"), filepath.Join(dir, "shift.txt"), filepath.Join(dir, "overlay.json")
	index, err := json.Marshal(map[string]map[string]string{
		"Replace": {original: changed, filepath.Join(filepath.Dir(original), "shift.go"): added},
	})
	return overlay, errors.Join(
		err, os.WriteFile(changed, source, 0o600), os.WriteFile(added, []byte(shiftSource), 0o600), os.WriteFile(overlay, index, 0o600),
	)
}

// Clock is the time of day of the programs that are built with ClockOverlay, and
// started with its Env.
type Clock struct {
	Env     string
	seconds *atomic.Int64
}

// NewClock returns a true clock, which is kept in a new file.
func NewClock(path string) (*Clock, error) {
	const size = 8
	if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	shared, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return &Clock{Env: clockVariable + "=" + path, seconds: (*atomic.Int64)(unsafe.Pointer(&shared[0]))}, nil
}

// Shift sets the clock so far ahead of the machine's, in whole seconds.
func (c *Clock) Shift(by time.Duration) { c.seconds.Store(int64(by / time.Second)) }
