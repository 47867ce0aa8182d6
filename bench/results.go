package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

type metric struct{ name, unit string }

// order has the metrics as they were first recorded.
var order []metric

type samples map[metric][]float64

func (s samples) add(name, unit string, value float64) {
	m := metric{name, unit}
	if !slices.Contains(order, m) {
		order = append(order, m)
	}
	s[m] = append(s[m], value)
}

// median is NaN without samples.
func (s samples) median(m metric) float64 {
	sorted := slices.Sorted(slices.Values(s[m]))
	if len(sorted) == 0 {
		return math.NaN()
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

type results map[string]samples

func (r results) of(name string) samples {
	if r[name] == nil {
		r[name] = samples{}
	}
	return r[name]
}

func cell(format string, value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// print writes a Markdown table for each door.
func (r results) print(out io.Writer, entrants []contender) {
	for _, doors := range []string{"MCP CDP", "extension tunnel", "CLI", "port", "HTTP", "live", "scale", "soak"} {
		columns := slices.DeleteFunc(slices.Clone(entrants), func(c contender) bool { return !strings.Contains(doors, c.door) })
		if len(columns) == 0 {
			continue
		}
		head := []string{"Median"}
		for _, c := range columns {
			head = append(head, c.name)
		}
		if slices.ContainsFunc(columns, func(c contender) bool { return !c.ours }) {
			head = append(head, "÷ best peer")
		}
		if doors == "MCP CDP" {
			head = append(head, "÷ bare CDP")
		}
		fmt.Fprintf(out, "\n| %s |\n|---%s|\n", strings.Join(head, " | "), strings.Repeat("|--:", len(head)-1))
		for _, m := range order {
			row := []string{m.name + " (" + m.unit + ")"}
			ours, best, floor := math.NaN(), math.Inf(1), math.NaN()
			for _, c := range columns {
				value := r[c.name].median(m)
				row = append(row, cell("%.0f", value))
				switch {
				case c.ours:
					ours = value
				case c.door == "CDP":
					floor = value
				case value < best:
					best = value
				}
			}
			if math.IsInf(best, 0) {
				best = math.NaN()
			}
			if row = append(row, cell("%.2g", ours/best), cell("%.2f", ours/floor)); strings.Join(row[1:], "") != "" {
				fmt.Fprintf(out, "| %s |\n", strings.Join(row[:len(head)], " | "))
			}
		}
	}
}
