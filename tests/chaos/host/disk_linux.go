package host

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// privateMounts is in the environment of a process that UsePrivateMounts started.
const privateMounts = "CONTROLLERD_CHAOS_PRIVATE_MOUNTS"

// UsePrivateMounts runs the program again in a mount namespace of its own, and
// exits with its status. However that run ends, it leaves nothing mounted. The
// call returns in that run, and where there can be no such namespace.
func UsePrivateMounts() {
	self, err := os.Executable()
	if err != nil || os.Getenv(privateMounts) != "" || os.Geteuid() != 0 {
		return
	}
	again := exec.Command(self, os.Args[1:]...)
	again.Env = append(os.Environ(), privateMounts+"=1")
	again.Stdin, again.Stdout, again.Stderr = os.Stdin, os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread
	if again.Start() != nil {
		runtime.UnlockOSThread()
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	go func() {
		for s := range signals {
			_ = again.Process.Signal(s) // it fails if the run has ended
		}
	}()
	_ = again.Wait() // the status tells
	os.Exit(again.ProcessState.ExitCode())
}

// CanMountDisks says why NewDisk would fail here, if it would.
func CanMountDisks() error { return tryDiskOnce() }

var tryDiskOnce = sync.OnceValue(func() error {
	if os.Getenv(privateMounts) == "" {
		return errors.New("it needs root, for a mount namespace and loop devices")
	}
	dir, err := os.MkdirTemp("", "chaos-disk")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	disk, err := NewDisk(filepath.Join(dir, "disk"))
	if err != nil {
		return fmt.Errorf("it needs ext4 on a loop device: %w", err)
	}
	return disk.Unmount()
})

// Disk is an ext4 file system in the image file Dir.img.
type Disk struct{ Dir string }

// NewDisk makes a disk, and mounts it at dir.
func NewDisk(dir string) (*Disk, error) {
	d := &Disk{Dir: dir}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	// The image is sparse, so it reads as zeros without having them written.
	if err := run("mkfs.ext4", "-q", "-b4096", "-m0", "-Elazy_journal_init=1", d.image(), "512M"); err != nil {
		return nil, err
	}
	return d, d.Mount()
}

func (d *Disk) image() string { return d.Dir + ".img" }

// Mount replays the journal, as after a boot.
func (d *Disk) Mount() error { return run("mount", "-o", "loop,noinit_itable", d.image(), d.Dir) }

// Unmount waits a while for those who only look at the files.
func (d *Disk) Unmount() (err error) {
	for range 1000 {
		if err = unix.Unmount(d.Dir, 0); !errors.Is(err, unix.EBUSY) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return os.NewSyscallError("unmount "+d.Dir, err)
}

// CutPower drops all that has not been synced, and fails every later write.
// The disk works again after Unmount and Mount.
func (d *Disk) CutPower() error {
	const shutDown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	return d.withRoot(func(fd int) error { return unix.IoctlSetPointerInt(fd, shutDown, withoutFlushing) })
}

// Sync makes all that has been written so far outlast CutPower.
func (d *Disk) Sync() error { return d.withRoot(unix.Syncfs) }

func (d *Disk) withRoot(use func(fd int) error) error {
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	return errors.Join(use(int(root.Fd())), root.Close())
}

// Fill takes all of the free space but so many bytes, until Empty.
func (d *Disk) Fill(leave int64) error {
	var space unix.Statfs_t
	if err := unix.Statfs(d.Dir, &space); err != nil {
		return err
	}
	filler, err := os.Create(d.filler())
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(filler.Fd()), 0, 0, int64(space.Bavail)*space.Frsize-leave), filler.Close())
}

// Empty undoes Fill.
func (d *Disk) Empty() error { return errors.Join(os.Remove(d.filler()), d.Sync()) }

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

func run(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output))
	}
	return nil
}
