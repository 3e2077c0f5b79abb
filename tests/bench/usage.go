package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

func processStat(pid int) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

// memory returns a step that records the resident size of the largest node, once all are idle, and the most that any has had.
func (c *cluster) memory(m metric) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.awaitIdle(ctx); err != nil {
			return err
		}
		var largest, peak uint64
		for _, n := range c.quorum.Nodes {
			status, err := processStatus(n.PID())
			if err != nil {
				return fmt.Errorf("%s: %w", n.Name, err)
			}
			largest, peak = max(largest, status.VmRSS), max(peak, status.VmHWM)
		}
		c.record(m, float64(largest)/(1<<20))
		c.record(metric{Name: m.Name + ", at its peak", Unit: m.Unit}, float64(peak)/(1<<20))
		c.profile(ctx, m, "heap")()
		return nil
	}
}

func processStatus(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

// meterCPU returns a function that tells how many cores the nodes, and this
// process, have used since.
func (c *cluster) meterCPU() func() (nodes, own float64) {
	read := func() (nodes, own float64) {
		for _, n := range c.quorum.Live() {
			stat, _ := processStat(n.PID()) // zero if it has just gone
			nodes += stat.CPUTime()
		}
		stat, _ := processStat(os.Getpid())
		return nodes, stat.CPUTime()
	}
	start := time.Now()
	nodesBefore, ownBefore := read()
	return func() (nodes, own float64) {
		nodes, own = read()
		seconds := time.Since(start).Seconds()
		return (nodes - nodesBefore) / seconds, (own - ownBefore) / seconds
	}
}

// awaitIdle waits out replay, snapshots and compilation, which neither system
// announces. Nodes that stay busy past -settle are measured as they are.
func (c *cluster) awaitIdle(ctx context.Context) error {
	const window, idleCores = time.Second, 0.25
	for start := time.Now(); time.Since(start) < c.settle; {
		used := c.meterCPU()
		if err := sleep(ctx, window); err != nil {
			return err
		}
		if nodes, _ := used(); nodes < idleCores {
			return nil
		}
	}
	log.Printf("  the nodes did not go idle within %v", c.settle)
	return nil
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// profile starts to fetch a profile of the leader, "profile" (CPU) or "heap",
// and returns a function that waits for it. A later sample overwrites it.
func (c *cluster) profile(ctx context.Context, m metric, kind string) (wait func()) {
	if c.profileDir == "" || c.system != controllerd {
		return func() {}
	}
	path := "/debug/pprof/" + kind
	if kind == "profile" {
		path += fmt.Sprintf("?seconds=%.0f", math.Ceil(c.duration.Seconds()))
	}
	name := notInFileNames.ReplaceAllString(strings.ToLower(m.Name), "-") + "." + kind + ".prof"
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := c.download(ctx, path, filepath.Join(c.profileDir, name)); err != nil {
			log.Printf("  no profile: %v", err)
		}
	}()
	return func() { <-done }
}

func (c *cluster) download(ctx context.Context, path, file string) error {
	leader, err := c.quorum.Leader(ctx)
	if err != nil {
		return err
	}
	body, err := leader.Get(ctx, path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(body), 0o600)
}
