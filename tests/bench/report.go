package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

// metric is what a row measures. Less is better, except of a rate.
type metric struct {
	Name   string   `json:"name"`
	Unit   string   `json:"unit"`
	Goal   float64  `json:"goal_ratio,omitempty"` // how many times better than KRaft
	AtMost *float64 `json:"goal_at_most,omitempty"`
}

const perSecond = "/s"

// advantage is how many times better a is than b.
func (m metric) advantage(a, b float64) float64 {
	if m.Unit == perSecond {
		return a / b
	}
	return b / a
}

type row struct {
	metric
	Samples   map[system][]float64 `json:"samples"`
	Medians   map[system]float64   `json:"medians"`
	BestKRaft system               `json:"best_kraft,omitempty"`
	Ratio     float64              `json:"ratio,omitempty"` // of the medians; 0 if there is none
}

type report struct {
	Command  string    `json:"command"`
	Started  time.Time `json:"started"`
	Machine  string    `json:"machine"`
	Kafka    string    `json:"kafka"`
	Base     string    `json:"base,omitempty"` // the revision that stands in for KRaft
	Rows     []*row    `json:"rows"`
	Failures []string  `json:"failures,omitempty"`
}

func newReport(args []string) *report {
	return &report{
		Command: strings.Join(append([]string{"go run ./tests/bench"}, args...), " "),
		Started: time.Now().UTC().Truncate(time.Second),
		Machine: fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		Kafka:   harness.LatestKafka,
	}
}

func (r *report) add(m metric, s system, value float64) {
	i := slices.IndexFunc(r.Rows, func(row *row) bool { return row.Name == m.Name })
	if i < 0 {
		i = len(r.Rows)
		r.Rows = append(r.Rows, &row{metric: m, Samples: map[system][]float64{}, Medians: map[system]float64{}})
	}
	r.Rows[i].add(s, value)
}

func (r *row) add(s system, value float64) {
	r.Samples[s] = append(r.Samples[s], value)
	r.Medians[s] = median(r.Samples[s])
	r.BestKRaft, r.Ratio = "", 0
	for _, variant := range []system{kraftDefault, kraftNoLinger, base} {
		if value, ok := r.Medians[variant]; ok && (r.BestKRaft == "" || r.advantage(value, r.Medians[r.BestKRaft]) > 1) {
			r.BestKRaft = variant
		}
	}
	if ours, theirs := r.Medians[controllerd], r.Medians[r.BestKRaft]; ours > 0 && theirs > 0 {
		r.Ratio = r.advantage(ours, theirs)
	}
}

// tolerance is how much worse than the base the checkout's best sample may be. The best is
// the steadiest figure of a short run, since all that disturbs a sample makes it worse.
const tolerance = 1.25

// regressions names the rows in which the checkout is far worse than the base.
func (r *report) regressions() (failures error) {
	for _, row := range r.Rows {
		if len(row.Samples[base]) == 0 || len(row.Samples[controllerd]) == 0 {
			continue
		}
		if ours, theirs := row.best(controllerd), row.best(base); row.advantage(theirs, ours) > tolerance {
			worse := fmt.Errorf("%s: %s %s at best, and %s had %s", row.Name, number(ours), row.Unit, r.Base, number(theirs))
			failures = errors.Join(failures, worse)
		}
	}
	return failures
}

func (r *row) best(s system) float64 {
	if r.Unit == perSecond {
		return slices.Max(r.Samples[s])
	}
	return slices.Min(r.Samples[s])
}

func (r *report) save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

func (r *report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "| Workload | controllerd | %s | Ratio | Goal |\n|---|---|---|---|---|\n", cmp.Or(r.Base, "KRaft "+r.Kafka))
	for _, row := range r.Rows {
		theirs, ratio := row.cell(row.BestKRaft), "-"
		if row.BestKRaft == kraftNoLinger {
			theirs += " \\*"
		}
		if row.Ratio > 0 {
			ratio = number(row.Ratio) + "x"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", row.Name, row.cell(controllerd), theirs, ratio, row.verdict())
	}
	fmt.Fprintf(&text, "\nMedians, with the lowest and highest sample. \\* With `controller.quorum.append.linger.ms=0`.\n`%s` on %s.\n",
		r.Command, r.Machine)
	for _, failure := range r.Failures {
		firstLine, _, _ := strings.Cut(failure, "\n")
		fmt.Fprintf(&text, "\nFailed: %s\n", firstLine)
	}
	return text.String()
}

func (r *row) cell(s system) string {
	samples := r.Samples[s]
	if len(samples) == 0 {
		return "-"
	}
	text := strings.TrimSpace(number(r.Medians[s]) + " " + r.Unit)
	if len(samples) > 1 {
		text += fmt.Sprintf(" (%s to %s)", number(slices.Min(samples)), number(slices.Max(samples)))
	}
	return text
}

// verdict holds a ratio to the medians, and a limit to the worst sample.
func (r *row) verdict() string {
	outcome := func(known, met bool) string {
		switch {
		case !known:
			return ""
		case met:
			return ", met"
		}
		return ", **missed**"
	}
	ours := r.Samples[controllerd]
	switch {
	case r.AtMost != nil:
		met := !slices.ContainsFunc(ours, func(sample float64) bool { return sample > *r.AtMost })
		return strings.TrimSpace("at most "+number(*r.AtMost)+" "+r.Unit) + outcome(len(ours) > 0, met)
	case r.Goal > 0:
		return number(r.Goal) + "x" + outcome(r.Ratio > 0, r.Ratio >= r.Goal)
	}
	return "-"
}

// number keeps three digits of a small value, and groups those of a large one.
func number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	text := strconv.FormatFloat(value, 'f', 0, 64)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is the smallest sample that the given share does not exceed.
func percentile(samples []float64, share float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(share*float64(len(samples))))-1]
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
