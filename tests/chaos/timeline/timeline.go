// Package timeline draws a history as one HTML file that needs nothing else.
// It imports check and history.
package timeline

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/check"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

//go:embed timeline.html
var source string

const (
	leastWidth  = 1100.0
	faultWidth  = 25.0 // the room that a fault gets, on average
	chartHeight = 56.0
)

type page struct {
	*history.History
	Verdicts []check.Verdict
	Width    float64
	Ticks    []bar
	Lanes    []lane
	Charts   []chart
}

type lane struct {
	Name string
	Bars []bar
}

type bar struct {
	X, Width    float64
	Class, Text string
}

// chart has a line for each node.
type chart struct {
	Name  string
	Top   float64
	Lines []string // of SVG points
}

// Write draws the verdicts, each node's faults and terms, and the gauges.
func Write(path string, h *history.History, verdicts []check.Verdict) error {
	terms, err := check.Terms(h)
	if err != nil {
		return err
	}
	p := &page{History: h, Verdicts: verdicts, Width: max(leastWidth, faultWidth*float64(len(h.Faults)))}
	p.drawTicks()
	p.drawLanes(terms)
	p.drawCharts()
	var html bytes.Buffer
	if err := template.Must(template.New("").Parse(source)).Execute(&html, p); err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o600)
}

func (p *page) x(at time.Duration) float64 {
	return float64(int(10*p.Width*float64(at)/float64(p.Length))) / 10
}

func (p *page) bar(from, to time.Duration, class, text string) bar {
	text = fmt.Sprintf("%s, %v to %v", text, from.Round(time.Millisecond), to.Round(time.Millisecond))
	return bar{p.x(from), max(1, p.x(to-from)), class, text}
}

func (p *page) drawTicks() {
	step := time.Second
	for p.x(step) < 60 {
		step *= 5
	}
	for at := time.Duration(0); at < p.Length; at += step {
		p.Ticks = append(p.Ticks, bar{X: p.x(at), Text: at.String()})
	}
}

func (p *page) drawLanes(terms []check.Term) {
	bars := map[int32][]bar{}
	for _, r := range terms {
		bars[r.Node] = append(bars[r.Node], p.bar(r.From, r.To, "term", "leader"))
	}
	for _, f := range p.Faults {
		for _, target := range f.Targets {
			b := p.bar(f.From, f.To, "fault", f.Kind)
			bars[target] = append(bars[target], b)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(bars)) {
		role := "node"
		if id < harness.FirstControllerID {
			role = "broker"
		}
		p.Lanes = append(p.Lanes, lane{fmt.Sprint(role, " ", id), bars[id]})
	}
	unanswered := lane{Name: "no answer"}
	for _, op := range p.Operations {
		if op.Outcome == history.Unknown {
			unanswered.Bars = append(unanswered.Bars, p.bar(op.Call, op.Return, "unanswered", fmt.Sprint(op.Verb, " ", op.Topic)))
		}
	}
	p.Lanes = append(p.Lanes, unanswered)
}

func (p *page) drawCharts() {
	gauge := func(name string, of func(history.Gauges) int) {
		p.drawChart(name, func(s history.Sample) float64 { return float64(of(s.Gauges)) })
	}
	gauge("topics to delete", func(g history.Gauges) int { return g.TopicsToDelete })
	gauge("replicas to delete", func(g history.Gauges) int { return g.ReplicasToDelete })
	gauge("ineligible topics", func(g history.Gauges) int { return g.IneligibleTopics })
	gauge("ineligible replicas", func(g history.Gauges) int { return g.IneligibleReplicas })
	gauge("fenced brokers", func(g history.Gauges) int { return g.FencedBrokers })
	for _, r := range check.Resources() {
		p.drawChart(r.Name, func(s history.Sample) float64 { return r.Of(s.Usage) })
	}
}

func (p *page) drawChart(name string, value func(history.Sample) float64) {
	c, points := chart{Name: name}, map[int32][]string{}
	for _, s := range p.Samples {
		c.Top = max(c.Top, value(s))
	}
	for _, s := range p.Samples {
		points[s.Node] = append(points[s.Node], fmt.Sprintf("%.1f,%.1f", p.x(s.At), 2+chartHeight*(1-value(s)/cmp.Or(c.Top, 1))))
	}
	for _, node := range slices.Sorted(maps.Keys(points)) {
		c.Lines = append(c.Lines, strings.Join(points[node], " "))
	}
	p.Charts = append(p.Charts, c)
}
