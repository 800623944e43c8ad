package main

import (
	"flag"
	"fmt"
	"html"
	"math"
	"os"
	"strings"
)

var chartFile = flag.String("chart", "", "write the reconcile benchmark's chart to this SVG file")

// bar is the CPU that one contender spends on a reconcile.
type bar struct {
	name    string
	seconds float64
}

// writeChart plots the costs as dots on a logarithmic axis, from 0.1 ms to 10 s.
func writeChart(bars []bar) error {
	if *chartFile == "" {
		return nil
	}
	const left, decade, top, row = 140, 100, 56, 34
	x := func(seconds float64) float64 { return left + decade*(math.Log10(seconds)+4) }
	bottom := top + row*len(bars) - row/2
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="730" height="%d" font-family="sans-serif" font-size="13" fill="#24292f">`+"\n", bottom+32)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	svg.WriteString(
		`<text x="12" y="22" font-weight="bold">CPU for one reconcile that changes nothing (logarithmic scale)</text>` + "\n")
	for i, label := range []string{"0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s"} {
		fmt.Fprintf(&svg,
			`<path d="M%d %dV%d" stroke="#d8dee4"/><text x="%[1]d" y="%[4]d" text-anchor="middle" fill="#57606a">%s</text>`+"\n",
			left+decade*i, top-row/2, bottom, bottom+18, label)
	}
	for i, b := range bars {
		y, colour := top+row*i, "#8c959f"
		if b.name == "reeve" {
			colour = "#0969da"
		}
		fmt.Fprintf(&svg,
			`<text x="12" y="%d">%s</text><circle cx="%.1f" cy="%d" r="7" fill="%s"/><text x="%.1f" y="%[1]d">%[7]s ms</text>`+
				"\n",
			y+4, html.EscapeString(b.name), x(b.seconds), y, colour, x(b.seconds)+13, figure(b.seconds*1000))
	}
	return os.WriteFile(*chartFile, []byte(svg.String()+"</svg>\n"), 0o600)
}
