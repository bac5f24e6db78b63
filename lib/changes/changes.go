// Package changes adds up a session's edits into one diff for each file.
//
// It works from the diffs in the log alone, because the undo copies may hold secrets.
package changes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// File is the net effect of a run of edits. If something else changed the file in between, there are two.
type File struct {
	thread.Change
	Edits int
	// Seq is that of the last edit.
	Seq int64
}

// sketch is a file as far as diffs have shown it.
type sketch struct {
	first, last *event.Event
	edits       int
	// old holds the lines of the file as it first was, and now those of it at present.
	old, now []line
	// whole is false if an edit could not be read line by line, so that it must stand alone.
	whole bool
}

// line is a line that no diff has shown yet if known is false. origin is its place in old, or -1.
type line struct {
	text   string
	known  bool
	origin int
}

// Of returns what a session's edits come to, in the order that the files were first touched.
func Of(session store.Session, home string) ([]File, error) {
	var sketches []*sketch
	open := map[string]*sketch{}
	err := session.Reader(0).Skim(func(e *event.Event) error {
		if e.Type != event.FileEdit {
			return nil
		}
		hunks, readable := parse(e.Diff)
		readable = readable && e.Blob == ""
		s := open[e.Path]
		if s == nil || !s.whole || !readable || s.last.After != e.Before {
			s = &sketch{first: e, whole: readable}
			open[e.Path], sketches = s, append(sketches, s)
		}
		if s.last, s.edits = e, s.edits+1; s.whole {
			s.apply(hunks)
		}
		return nil
	})
	var files []File
	for _, s := range sketches {
		net := event.Event{Path: s.last.Path, Before: s.first.Before, After: s.last.After, Diff: s.last.Diff, Blob: s.last.Blob}
		if s.edits > 1 {
			net.Diff = s.diff()
		}
		if net.Before != net.After || (net.Before == "" && s.edits == 1) {
			files = append(files, File{thread.ChangeOf(&net, home), s.edits, s.last.Seq})
		}
	}
	return files, err
}

type hunk struct {
	// start counts the lines of the old file before it.
	start int
	lines []string
}

// maxLines bounds the memory that a hunk's header can ask for.
const maxLines = 2_000_000

func parse(diff string) (hunks []hunk, ok bool) {
	for text := range strings.Lines(diff) {
		last := len(hunks) - 1
		switch {
		case strings.HasPrefix(text, "@@"):
			start, count := 0, 1
			if n, _ := fmt.Sscanf(text, "@@ -%d,%d", &start, &count); n == 0 || start < 0 || start > maxLines {
				return nil, false
			}
			hunks = append(hunks, hunk{start: max(0, start-min(count, 1))})
		case last < 0:
		case text[0] == '\\' && len(hunks[last].lines) > 0:
			previous := &hunks[last].lines[len(hunks[last].lines)-1]
			*previous = strings.TrimSuffix(*previous, "\n")
		case text != "\n":
			hunks[last].lines = append(hunks[last].lines, text)
		}
	}
	return hunks, !strings.HasPrefix(diff, "Binary")
}

func (s *sketch) apply(hunks []hunk) {
	var next []line
	at := 0
	reach := func(index int) {
		for len(s.now) <= index {
			s.now, s.old = append(s.now, line{origin: len(s.old)}), append(s.old, line{})
		}
	}
	for _, h := range hunks {
		reach(h.start - 1)
		next, at = append(next, s.now[at:max(at, h.start)]...), max(at, h.start)
		for _, text := range h.lines {
			if text[0] == '+' {
				next = append(next, line{text[1:], true, -1})
				continue
			}
			reach(at)
			seen := line{text[1:], true, s.now[at].origin}
			if at++; seen.origin >= 0 {
				s.old[seen.origin] = seen
			}
			if text[0] != '-' {
				next = append(next, seen)
			}
		}
	}
	s.now = append(next, s.now[at:]...)
}

// diff compares each stretch of known lines. The unknown ones between them are the same on both sides.
func (s *sketch) diff() string {
	var out strings.Builder
	for o, n := 0, 0; o < len(s.old) || n < len(s.now); o, n = o+1, n+1 {
		before, oldLines := knownRun(s.old[min(o, len(s.old)):])
		after, newLines := knownRun(s.now[min(n, len(s.now)):])
		if before != after {
			for text := range strings.Lines(strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")) {
				out.WriteString(shifted(text, o, n))
			}
		}
		o, n = o+oldLines, n+newLines
	}
	return out.String()
}

func knownRun(lines []line) (text string, count int) {
	if count = slices.IndexFunc(lines, func(l line) bool { return !l.known }); count < 0 {
		count = len(lines)
	}
	var run strings.Builder
	for _, l := range lines[:count] {
		run.WriteString(l.text)
	}
	return run.String(), count
}

// shifted moves a hunk's header to where its stretch begins.
func shifted(text string, old, now int) string {
	fields := strings.Fields(text)
	if !strings.HasPrefix(text, "@@") || len(fields) < 3 {
		return text
	}
	for i, by := range []int{old, now} {
		start, count, hasCount := strings.Cut(fields[i+1][1:], ",")
		number, _ := strconv.Atoi(start) // the library wrote it
		if fields[i+1] = fields[i+1][:1] + strconv.Itoa(number+by); hasCount {
			fields[i+1] += "," + count
		}
	}
	return strings.Join(fields, " ") + "\n"
}
