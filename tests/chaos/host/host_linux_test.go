package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	UsePrivateMounts()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPowerLossKeepsOnlyWhatWasSynced(t *testing.T) {
	if err := CanMountDisks(); err != nil {
		t.Skip(err)
	}
	disk, err := NewDisk(filepath.Join(t.TempDir(), "disk"))
	check(t, err)
	defer func() { check(t, disk.Unmount()) }()
	synced, unsynced := filepath.Join(disk.Dir, "synced"), filepath.Join(disk.Dir, "unsynced")
	check(t, errors.Join(os.WriteFile(synced, []byte("kept"), 0o600), disk.Sync(), os.WriteFile(unsynced, []byte("lost"), 0o600)))
	check(t, errors.Join(disk.CutPower(), disk.Unmount(), disk.Mount()))
	if got, err := os.ReadFile(synced); string(got) != "kept" {
		t.Errorf("the synced file has %q, %v", got, err)
	}
	if got, _ := os.ReadFile(unsynced); len(got) > 0 {
		t.Errorf("the unsynced file has %q", got)
	}
}

func TestOnlyTheChosenProcessSyncsSlowly(t *testing.T) {
	if err := InterceptSyncs(); err != nil {
		t.Skip(err)
	}
	const slowness = 200 * time.Millisecond
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	check(t, err)
	defer func() { check(t, file.Close()) }()

	defer DelaySyncs(os.Getppid(), time.Hour)()
	check(t, file.Sync())
	defer DelaySyncs(os.Getpid(), slowness)()
	began := time.Now()
	check(t, file.Sync())
	if took := time.Since(began); took < slowness {
		t.Errorf("a sync took %v", took)
	}
}

func TestBlockedLogHoldsItsWriterAndLosesNothing(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	pipe, err := NewLogPipe(log)
	check(t, err)
	check(t, os.WriteFile(pipe.Path, []byte("one\n"), 0))
	pipe.Block()
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(pipe.Path, []byte("two\n"), 0) }()
	select {
	case err := <-written:
		t.Fatalf("a write to the blocked pipe ended with %v", err)
	case <-time.After(100 * time.Millisecond):
	}
	pipe.Unblock()
	check(t, errors.Join(<-written, pipe.Close()))
	if got, err := os.ReadFile(log); string(got) != "one\ntwo\n" {
		t.Errorf("the log has %q, %v", got, err)
	}
}

// clockReader prints the time of day and its own age, for each byte that it reads.
const clockReader = `package main

import ("syscall"; "time")

func main() {
	for began := time.Now(); ; syscall.Read(0, []byte{0}) {
		now := time.Now()
		println(now.Unix(), now.Sub(began))
	}
}`

func TestClockShiftsOnlyTheTimeOfDay(t *testing.T) {
	const shift = -1000 * time.Hour
	dir := t.TempDir()
	source, program := filepath.Join(dir, "reader.go"), filepath.Join(dir, "reader")
	overlay, err := ClockOverlay(dir)
	check(t, errors.Join(err, os.WriteFile(source, []byte(clockReader), 0o600)))
	check(t, run("go", "build", "-overlay", overlay, "-o", program, source))
	clock, err := NewClock(filepath.Join(dir, "clock"))
	check(t, err)

	ctx, stop := context.WithCancel(t.Context())
	reader := exec.CommandContext(ctx, program)
	reader.Env = []string{clock.Env}
	ask, askErr := reader.StdinPipe()
	output, outputErr := reader.StderrPipe()
	check(t, errors.Join(askErr, outputErr, reader.Start()))
	defer func() { _ = reader.Wait() }()
	defer stop()

	var before, after int64
	var age time.Duration
	answers := bufio.NewReader(output)
	_, err = fmt.Fscanln(answers, &before, &age)
	check(t, err)
	clock.Shift(shift)
	fmt.Fprintln(ask)
	_, err = fmt.Fscanln(answers, &after, &age)
	check(t, err)
	if jump := time.Duration(after-before) * time.Second; jump.Round(time.Hour) != shift || age.Round(time.Hour) != 0 {
		t.Errorf("the time of day moved by %v, and monotonic time by %v", jump, age)
	}
}
