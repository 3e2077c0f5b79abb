package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/tests/chaos/check"
	"github.com/controllerd/controllerd/tests/chaos/experiment"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/host"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestMain(m *testing.M) {
	subject.Main()
	host.UsePrivateMounts()
	os.Exit(m.Run())
}

// slowKinds each take many seconds, so they are left to make chaos-ci.
var slowKinds = []string{"clock-jump", "flood", "long-pause", "slow-follower", "slow-leader", "slow-link", "slow-syncs"}

// TestEachFaultOnce also plants each checker's bugs in the history of that run,
// where they have to be found among all that a real cluster does.
func TestEachFaultOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	h, err := experiment.Run(t.Context(), experiment.Options{Seed: 2, Nodes: 3, Except: slowKinds, Dir: dir, Progress: io.Discard})
	harness.Check(t, err)
	h.Command = "<script>"
	var report strings.Builder
	if err := judge(h, dir, &report); err != nil {
		t.Fatalf("%v\n%s\nTo keep a history: go run ./tests/chaos -seed 2 -except %s", err, &report, strings.Join(slowKinds, ","))
	}
	t.Log(report.String())
	page, err := os.ReadFile(filepath.Join(dir, "timeline.html"))
	harness.Check(t, err)
	for _, want := range []string{"broker-kill", "node 3001", "<polyline", "&lt;script&gt;", string(check.Recovers)} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the timeline lacks %q", want)
		}
	}

	path := filepath.Join(dir, "history.json.gz")
	harness.Check(t, h.Save(path))
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			h, err := history.Load(path)
			harness.Check(t, err)
			bug.plant(t, h)
			verdicts, err := check.All(h)
			harness.Check(t, err)
			for _, v := range verdicts {
				if v.Guarantee == bug.breaks && v.Violation != nil && strings.Contains(v.Violation.Error(), bug.report) {
					return
				}
			}
			t.Errorf("the checker of %q does not report %q: %+v", bug.breaks, bug.report, verdicts)
		})
	}
}

func TestSecuredQuorumOfTwoReleases(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	args := strings.Fields("-secure -released 1 -seed 3 -faults switch-release,wipe,cut-leader,kill-all -out")
	if err := run(t.Context(), append(args, t.TempDir()), &out); err != nil || !strings.Contains(out.String(), string(check.Guarded)) {
		t.Errorf("%v\n%s", err, &out)
	}
}

// TestBugsOfTheFirstReleaseAreFound has real bugs found in real runs.
func TestBugsOfTheFirstReleaseAreFound(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string][]check.Guarantee{
		"blocked-log": {check.Commits, check.TrulyReady},
		"low-disk":    {check.TrulyReady},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			o := experiment.Options{Seed: 1, Nodes: 3, Released: 3, Kinds: []string{kind}, Dir: t.TempDir(), Progress: io.Discard}
			h, err := experiment.Run(t.Context(), o)
			if errors.Is(err, experiment.ErrNoFault) {
				t.Skip(err)
			}
			harness.Check(t, err)
			verdicts, err := check.All(h)
			harness.Check(t, err)
			for _, v := range verdicts {
				if slices.Contains(want, v.Guarantee) && v.Violation == nil {
					t.Errorf("%q held: %s", v.Guarantee, v.Evidence)
				}
			}
		})
	}
}

func TestSimulationLevel(t *testing.T) {
	var out strings.Builder
	harness.Check(t, run(t.Context(), strings.Fields("-level simulation -seed 7 -steps 300"), &out))
	if !strings.Contains(out.String(), "from 1 seeds") || !strings.Contains(out.String(), "ok    no live broker is fenced") {
		t.Errorf("the report is:\n%s", &out)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-level all":                   "want simulation, processes or kafka",
		"-nodes 4":                     "want 3 or 5",
		"-faults kill,fire":            `"fire" is no kind of fault`,
		"-faults switch-release":       "it needs -released",
		"-released 4":                  "want 0 to 3",
		"-soak":                        "needs -duration",
		"-level simulation -count 3":   "chooses its own faults",
		"-count -1":                    "above zero",
		"processes":                    "not a flag",
		"-judge chaos_test.go -seed 1": "read the history",
	} {
		err := run(t.Context(), append([]string{"-out", t.TempDir()}, strings.Fields(args)...), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
