// Package child runs a server as a child process that can be stopped, killed,
// frozen and started again, with its output in a file. On Linux a child dies
// with its parent.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
)

// Program is a command line and its latest run. Change the fields only while
// it is not running.
type Program struct {
	Name    string   // for messages
	Args    []string // starting with the executable
	Env     []string // added to the parent's
	OnlyEnv bool     // the parent's is left out
	LogPath string   // every run appends its output here

	latest atomic.Pointer[run]
}

type run struct {
	process *os.Process
	frozen  atomic.Bool
	done    chan struct{}
	err     error // valid once done is closed
}

// Start begins a run and returns at once.
func (p *Program) Start() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.Name)
	}
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Env = append([]string{}, p.Env...)
	if !p.OnlyEnv {
		cmd.Env = append(os.Environ(), p.Env...)
	}
	cmd.Stdout, cmd.Stderr = log, log
	r := &run{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(r.done)
		r.err = runTied(cmd, started)
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	r.process = cmd.Process
	p.latest.Store(r)
	return nil
}

// Run is cmd.Run for a short-lived child that must not outlive its parent.
func Run(cmd *exec.Cmd) error { return runTied(cmd, make(chan error, 1)) }

// runTied stays on one thread, because Linux signals a child when the thread
// that started it ends.
func runTied(cmd *exec.Cmd, started chan<- error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dieWithParent(cmd)
	err := cmd.Start()
	started <- err
	if err != nil {
		return err
	}
	return cmd.Wait()
}

// Running reports whether the process exists, frozen or not.
func (p *Program) Running() bool {
	r := p.latest.Load()
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

// Frozen reports whether the process is between Freeze and Thaw.
func (p *Program) Frozen() bool { return p.Running() && p.latest.Load().frozen.Load() }

// PID returns the process id of the latest run, or 0 if there was none.
func (p *Program) PID() int {
	if r := p.latest.Load(); r != nil {
		return r.process.Pid
	}
	return 0
}

// Signal sends sig, and does not wait for its effect.
func (p *Program) Signal(sig syscall.Signal) error {
	if !p.Running() {
		return fmt.Errorf("signal %s: %w", p.Name, os.ErrProcessDone)
	}
	r := p.latest.Load()
	if sig == syscall.SIGSTOP || sig == syscall.SIGCONT {
		r.frozen.Store(sig == syscall.SIGSTOP)
	}
	return r.process.Signal(sig)
}

// Freeze sends SIGSTOP: the process goes silent and its sockets stay open.
func (p *Program) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Thaw sends SIGCONT.
func (p *Program) Thaw() error { return p.Signal(syscall.SIGCONT) }

// Wait returns when the latest run has ended, with an *exec.ExitError unless
// its status was 0.
func (p *Program) Wait(ctx context.Context) error {
	r := p.latest.Load()
	if r == nil {
		return nil
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return fmt.Errorf("%s is still running: %w", p.Name, context.Cause(ctx))
	}
}

// Stop sends SIGTERM and waits. It is an error if the process then fails, or
// outlasts ctx and has to be killed.
func (p *Program) Stop(ctx context.Context) error {
	if p.Signal(syscall.SIGTERM) != nil {
		return nil // it had ended already
	}
	_ = p.Thaw()
	err := p.Wait(ctx)
	p.Kill()
	const jvmAfterSIGTERM = 128 + int(syscall.SIGTERM)
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == jvmAfterSIGTERM {
		return nil
	}
	return fmt.Errorf("stop %s: %w", p.Name, err)
}

// Kill sends SIGKILL, if there is a process, and waits until it is gone.
func (p *Program) Kill() {
	_ = p.Signal(syscall.SIGKILL)
	_ = p.Wait(context.Background())
}

// Log returns the output of all runs so far.
func (p *Program) Log() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// LogTail returns the last lines of Log.
func (p *Program) LogTail(lines int) string {
	const window = 256 << 10 // KRaft can log gigabytes
	log, err := os.Open(p.LogPath)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = log.Close() }()
	_, _ = log.Seek(-window, io.SeekEnd) // a shorter file stays at its start
	tail, _ := io.ReadAll(log)
	all := strings.Split(strings.TrimRight(string(tail), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// Exited returns nil while the process runs, and otherwise how it ended and
// its last words.
func (p *Program) Exited() error {
	if p.Running() {
		return nil
	}
	how := "exit status 0"
	if err := p.Wait(context.Background()); err != nil {
		how = err.Error()
	}
	return fmt.Errorf("%s is not running (%s); %s ends:\n%s", p.Name, how, p.LogPath, p.LogTail(15))
}
