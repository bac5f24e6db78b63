package page

import (
	"html/template"
	"strings"

	"agentd/lib/plain"
	"agentd/lib/thread"
)

const maxRowWidth = 4000

// diff is a change as a card shows it.
type diff struct {
	thread.Change
	Base           string
	Added, Removed int
	Rows, MoreRows []diffRow
}

type diffRow struct {
	Class, Mark string
	Number      int
	Code        template.HTML
}

var rowClasses = map[byte]string{'+': "added", '-': "removed", ' ': "same", '@': "remark"}

// diffIn draws a change of the session at base, with so many rows showing without a click.
func diffIn(base string, change thread.Change, previewRows int) diff {
	lines, added, removed := change.Lines()
	var code strings.Builder
	for _, line := range lines {
		if line.Mark != '@' {
			code.WriteString(plain.Inert(plain.Shorten(line.Text, maxRowWidth)))
		}
		code.WriteByte('\n')
	}
	coloured := strings.Split(string(highlight(languageOf(change.Path), code.String())), "\n")
	rows := make([]diffRow, len(lines))
	for i, line := range lines {
		rows[i] = diffRow{rowClasses[line.Mark], string(line.Mark), line.Number, template.HTML(coloured[i])}
		if line.Mark == '@' {
			rows[i].Mark, rows[i].Code = "", template.HTML(template.HTMLEscapeString(plain.Inert(line.Text)))
		}
	}
	split := len(rows)
	if split > previewRows+4 {
		split = previewRows
	}
	return diff{change, base, added, removed, rows[:split], rows[split:]}
}
