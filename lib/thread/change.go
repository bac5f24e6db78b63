package thread

import (
	"fmt"
	"strings"

	"agentd/lib/event"
)

// Change is an edit to one file.
type Change struct {
	Path             string
	Diff             string
	Created, Deleted bool
	// Whole names a blob with all of a diff that was too long for the log.
	Whole string
}

// ChangeOf reads a file.edit, in a session whose directory is home.
func ChangeOf(e *event.Event, home string) Change {
	return Change{
		Path: within(home, e.Path), Diff: e.Diff, Whole: e.Blob,
		Created: e.Before == "" && e.After != "", Deleted: e.After == "" && e.Before != "",
	}
}

// DiffLine is a line of a diff. Mark is ' ', '+', '-', or '@' for a gap or a remark.
type DiffLine struct {
	Mark byte
	// Number is the line's place in the new file, or in the old one if it was removed.
	Number int
	Text   string
}

// Lines returns the diff without its headers, and counts what it adds and removes.
func (c Change) Lines() (lines []DiffLine, added, removed int) {
	inHunk := false
	var old, next int
	for line := range strings.Lines(c.Diff) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch {
		case strings.HasPrefix(line, "@@"):
			if inHunk {
				lines = append(lines, DiffLine{Mark: '@', Text: "⋯"})
			}
			inHunk = true
			_, after, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(line, "@@ -%d", &old) // without numbers, the count runs on
			_, _ = fmt.Sscanf(after, "%d", &next)
		case !inHunk && strings.HasPrefix(line, "Binary"):
			lines = append(lines, DiffLine{Mark: '@', Text: "A binary file"})
		case !inHunk:
		case strings.HasPrefix(line, "+"):
			lines, next, added = append(lines, DiffLine{'+', next, line[1:]}), next+1, added+1
		case strings.HasPrefix(line, "-"):
			lines, old, removed = append(lines, DiffLine{'-', old, line[1:]}), old+1, removed+1
		case strings.HasPrefix(line, `\`):
			lines = append(lines, DiffLine{Mark: '@', Text: strings.TrimSpace(line[1:])})
		default:
			lines, old, next = append(lines, DiffLine{' ', next, strings.TrimPrefix(line, " ")}), old+1, next+1
		}
	}
	return lines, added, removed
}

// Verb names what happened to the file.
func (c Change) Verb() string {
	switch {
	case c.Created:
		return "Created"
	case c.Deleted:
		return "Deleted"
	}
	return "Edited"
}
