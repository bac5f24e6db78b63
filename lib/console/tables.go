package console

import (
	"strings"
	"text/tabwriter"

	"agentd/lib/plain"
	"agentd/lib/status"
	"agentd/lib/toolhost"
)

// Table lines up rows of untrusted text.
func Table(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(plain.Inert(cell))
		}
		table.Write([]byte(strings.TrimRight(strings.Join(row, "\t"), "\t") + "\n")) // a Builder never fails
	}
	table.Flush()
	return strings.TrimSuffix(out.String(), "\n")
}

// SessionTable lists sessions.
func SessionTable(summaries []status.Summary) string {
	if len(summaries) == 0 {
		return "There are no sessions yet."
	}
	rows := make([][]string, len(summaries))
	for i, s := range summaries {
		rows[i] = []string{s.ID, string(s.State), s.Updated.Local().Format("2006-01-02 15:04"), s.Title}
	}
	return Table(rows)
}

// ToolTable lists the tool groups, and the truth about each.
func ToolTable(catalog toolhost.Catalog) string {
	var rows [][]string
	for _, group := range catalog {
		var names []string
		for _, spec := range group.Tools {
			names = append(names, spec.Name)
		}
		rows = append(rows, []string{group.Name, strings.TrimSuffix(group.Standing()+": "+strings.Join(names, " "), ": ")})
	}
	return Table(rows)
}
