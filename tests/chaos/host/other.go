//go:build !linux

package host

import (
	"errors"
	"time"
)

var errNeedsLinux = errors.New("it needs Linux")

// The Linux files say what these do there.

func InterceptSyncs() error                       { return errNeedsLinux }
func DelaySyncs(int, time.Duration) (lift func()) { return func() {} }
func UsePrivateMounts()                           {}
func CanMountDisks() error                        { return errNeedsLinux }

type Disk struct{ Dir string }

func NewDisk(string) (*Disk, error) { return nil, errNeedsLinux }
func (*Disk) Mount() error          { return errNeedsLinux }
func (*Disk) Unmount() error        { return errNeedsLinux }
func (*Disk) CutPower() error       { return errNeedsLinux }
func (*Disk) Sync() error           { return errNeedsLinux }
func (*Disk) Fill(int64) error      { return errNeedsLinux }
func (*Disk) Empty() error          { return errNeedsLinux }
