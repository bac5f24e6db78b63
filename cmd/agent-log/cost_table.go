package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"agentd/lib/bill"
	"agentd/lib/console"
	"agentd/lib/plain"
)

var figureHeadings = []string{"CALLS", "INPUT", "CACHED", "OUTPUT", "REASONING", "COST "}

func figures(total bill.Total) []string {
	cost, about := total.String(), ""
	if !strings.HasSuffix(cost, "+") {
		cost += " " // so that the digits line up
	}
	if total.Estimated > 0 {
		about = "~"
	}
	return []string{humanize.Comma(int64(total.Calls)), about + tokens(total.Input), tokens(total.Cached), about + tokens(total.Output), tokens(total.Reasoning), cost}
}

func tokens(count int) string {
	switch {
	case count < 1e6:
		return humanize.Comma(int64(count))
	case count < 1e9:
		return fmt.Sprintf("%.1fM", float64(count)/1e6)
	}
	return fmt.Sprintf("%.1fB", float64(count)/1e9)
}

// marks explains the signs that a table with this total has.
func marks(total bill.Total) (text string) {
	if total.Estimated > 0 {
		text += "~ includes " + bill.Calls(total.Estimated) + " with estimated tokens.\n"
	}
	if total.Unpriced > 0 && total.Cost != nil {
		text += "+ leaves out " + bill.Calls(total.Unpriced) + " with no known price; see agent-cost(7).\n"
	} else if total.Unpriced > 0 {
		text += "No price is known for " + bill.Calls(total.Unpriced) + "; see agent-cost(7).\n"
	}
	if text != "" {
		text = "\n" + text
	}
	return text
}

// table sets the figures, which follow so many columns of names, flush right.
func table(rows [][]string, names int) string {
	for column := names; column < names+len(figureHeadings); column++ {
		width := 0
		for _, row := range rows {
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		for _, row := range rows {
			row[column] = fmt.Sprintf("%*s", width, row[column])
		}
	}
	var text strings.Builder
	for line := range strings.Lines(console.Table(rows)) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

func overviewTable(overview bill.Overview) string {
	return table([][]string{
		append([]string{""}, figureHeadings...),
		append([]string{"Today"}, figures(overview.Today)...),
		append([]string{"This month"}, figures(overview.Month)...),
		append([]string{"All time"}, figures(overview.All)...),
	}, 1)
}

// groupTable ends with the total, if it has any calls, and has a column of titles if it is given them.
func groupTable(groups []bill.Group, by bill.By, total bill.Total, titles map[string]string) string {
	if len(groups) == 0 {
		return "There are no such charges.\n"
	}
	shown := []bool{by.Month, by.Day, by.Session || groups[0].Session != "", by.Turn, by.Provider || by.Model, by.Model}
	names := func(all ...string) (cells []string) {
		for i, cell := range all {
			if shown[i] {
				cells = append(cells, cell)
			}
		}
		return cells
	}
	headings := names("MONTH", "DAY", "SESSION", "TURN", "PROVIDER", "MODEL")
	rows := [][]string{slices.Concat(headings, figureHeadings)}
	if titles != nil {
		rows[0] = append(rows[0], "TITLE")
	}
	for _, g := range groups {
		row := append(names(g.Month, g.Day, g.Session, strconv.Itoa(g.Turn), g.Provider, g.Model), figures(g.Total)...)
		if title, exists := titles[g.Session]; exists {
			row = append(row, plain.Shorten(title, 32))
		} else if titles != nil {
			row = append(row, "(removed)")
		}
		rows = append(rows, row)
	}
	if total.Calls > 0 && len(groups) > 1 {
		rows = append(rows, slices.Concat([]string{"Total"}, make([]string, len(headings)-1), figures(total)))
	}
	return table(rows, len(headings))
}
