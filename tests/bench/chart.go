package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// chart draws each ratio as a bar on a logarithmic scale, with a mark at its goal.
func (r *report) chart() string {
	const labels, decade, pitch, top = 440.0, 130.0, 26, 44
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row *row) bool { return row.Ratio == 0 || row.Goal == 0 })
	x := func(ratio float64) float64 { return labels + decade*math.Log10(max(ratio, 1)) }
	bottom := top + pitch*len(rows)

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 %d" font-family="sans-serif" font-size="13" fill="#1f2933">`, bottom+30)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="%.0f" y="24" font-weight="bold">Times better than KRaft %s (the mark is the goal)</text>`, labels, r.Kafka)
	for ratio := 1.0; ratio <= 1000; ratio *= 10 {
		draw(`<path d="M%.0f %dV%d" stroke="#d9dee5"/>`, x(ratio), top-4, bottom)
		draw(`<text x="%.0f" y="%d" text-anchor="middle" fill="#616e7c">%.0fx</text>`, x(ratio), bottom+18, ratio)
	}
	for i, row := range rows {
		y, colour := top+pitch*i, "#2f66c9"
		if row.Ratio < row.Goal {
			colour = "#d98a1f"
		}
		draw(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, labels-10, y+14, html.EscapeString(row.Name))
		draw(`<rect x="%.0f" y="%d" width="%.0f" height="18" fill="%s"/>`, labels, y, x(row.Ratio)-labels, colour)
		draw(`<path d="M%.0f %dv24" stroke="#1f2933" stroke-width="2"/>`, x(row.Goal), y-3)
		draw(`<text x="%.0f" y="%d">%sx</text>`, x(max(row.Ratio, row.Goal))+6, y+14, number(row.Ratio))
	}
	draw(`</svg>`)
	return svg.String()
}
