package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/check"
	"github.com/controllerd/controllerd/tests/chaos/experiment"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/timeline"
)

// runProcesses leaves a timeline and the history, and after a failure also the
// nodes' logs and data.
func runProcesses(ctx context.Context, o options, out io.Writer) error {
	dir, err := makeRunDir(o)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, o.command)
	o.Dir = filepath.Join(dir, "cluster")
	h, err := experiment.Run(ctx, o.Options)
	if h == nil {
		return errors.Join(err, removeIfEmpty(dir))
	}
	h.Command = o.command
	if err == nil {
		err = judge(h, dir, out)
	}
	err = errors.Join(err, h.Save(filepath.Join(dir, "history.json.gz")))
	if err == nil {
		return os.RemoveAll(o.Dir)
	}
	fmt.Fprintln(out, "The history, and the nodes' logs and data, are in", dir)
	return err
}

func makeRunDir(o options) (string, error) {
	parent, err := filepath.Abs(o.Dir)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, fmt.Sprintf("%s-seed%d-", o.level, o.Seed))
}

func removeIfEmpty(dir string) error {
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		return err
	}
	return os.Remove(dir)
}

func judgeAgain(path string, out io.Writer) error {
	h, err := history.Load(path)
	if err != nil {
		return err
	}
	return judge(h, filepath.Dir(path), out)
}

func judge(h *history.History, dir string, out io.Writer) error {
	verdicts, err := check.All(h)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d faults in %v: %s\n", len(h.Faults), h.Length.Round(time.Second), tally(h.Faults))
	for _, reason := range h.Skipped {
		fmt.Fprintln(out, "skip ", reason)
	}
	for _, v := range verdicts {
		if v.Violation != nil {
			fmt.Fprintf(out, "FAIL  %s\n      %v\n", v.Guarantee, v.Violation)
		} else {
			fmt.Fprintf(out, "ok    %s\n      %s\n", v.Guarantee, v.Evidence)
		}
	}
	path := filepath.Join(dir, "timeline.html")
	if err := timeline.Write(path, h, verdicts); err != nil {
		return err
	}
	fmt.Fprintln(out, "Timeline:", path)
	if !check.Passed(verdicts) {
		return errViolated
	}
	return nil
}

func tally(faults []history.Fault) string {
	counts := map[string]int{}
	for _, fault := range faults {
		counts[fault.Kind]++
	}
	var items []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprint(counts[kind], " ", kind))
	}
	return strings.Join(items, ", ")
}
