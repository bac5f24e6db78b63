package browser

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// changes returns the lines that are new or different, and those that have gone.
func changes(before, after *outline) (added, gone []string) {
	only := func(o, other *outline) (lines []string) {
		known := map[string]bool{}
		for _, line := range other.lines {
			known[strings.TrimLeft(line, " ")] = true
		}
		shared := -1
		for _, line := range o.lines {
			if known[strings.TrimLeft(line, " ")] {
				shared = len(lines)
			} else {
				lines = append(lines, line)
			}
		}
		if other.cut && shared >= 0 { // the rest may only have moved across the cut
			return lines[:shared]
		}
		return lines
	}
	added = append(only(after, before), after.beyond...)
	replaced := map[string]bool{}
	for _, line := range added {
		_, ref, _ := cutRef(line)
		replaced[ref], replaced[strings.TrimLeft(withoutRef(line), " ")] = true, true
	}
	for _, line := range only(before, after) {
		_, ref, _ := cutRef(line)
		if line = strings.TrimLeft(withoutRef(line), " "); !replaced[ref] && !replaced[line] {
			gone = append(gone, line)
		}
	}
	return added, gone
}

// whatChanged outlines a new page, or says how a known one differs.
func (b *browser) whatChanged(ctx context.Context, a *action, t *tab) (string, error) {
	o, err := b.outlinePage(ctx, t, look{Budget: usualBudget, Changes: true})
	if err != nil {
		return "", err
	}
	before := t.seen
	if t.seen = o; before == nil || before.document != o.document || t != a.tab || a.showAll {
		return b.present(t, o.lines, o.cut, 0, maxArrival), nil
	}
	added, gone := changes(before, o)
	if len(added) > len(o.lines)/2 && len(added) > 20 {
		return b.present(t, o.lines, o.cut, 0, maxArrival), nil
	}
	added = slices.DeleteFunc(added, func(line string) bool { _, ref, _ := cutRef(line); return slices.Contains(a.reported, ref) })
	var parts []string
	if get(b, func() bool { return t.url != a.url }) {
		parts = append(parts, "Now at "+b.heading(t))
	}
	list := func(title string, lines []string, size int) {
		if shown := fit(lines, size); len(shown) < len(lines) {
			parts = append(parts, title, strings.Join(shown, "\n"), fmt.Sprintf("(and %d more lines)", len(lines)-len(shown)))
		} else if len(lines) > 0 {
			parts = append(parts, title, strings.Join(lines, "\n"))
		}
	}
	list("New or changed:", foldRepeats(withParents(o.lines, added)), maxChanges)
	list("Gone:", foldRepeats(gone), maxChanges/10)
	if len(parts) == 0 {
		return "Nothing else in the outline changed.", nil
	}
	return asData(strings.Join(parts, "\n")), nil
}

// withParents puts before each changed line the one that it is under, in brackets unless that changed too.
func withParents(all, changed []string) (lines []string) {
	var above []int
	shown := map[int]bool{}
	for i, line := range all {
		above = descend(all, above, i)
		if len(changed) == 0 || changed[0] != line {
			continue
		}
		if len(above) > 1 && !shown[above[len(above)-2]] {
			parent := above[len(above)-2]
			label := all[parent]
			if !strings.Contains(label, `"`) { // a row is known by its first words
				for j := parent + 1; j < min(parent+4, i); j++ {
					if _, words, ok := strings.Cut(all[j], "]: "); ok {
						label += " with " + clip(words, 60)
						break
					}
				}
			}
			lines, shown[parent] = append(lines, strings.Replace(label, "- ", "(in ", 1)+")"), true
		}
		lines, changed, shown[i] = append(lines, line), changed[1:], true
	}
	return append(lines, changed...)
}

// foldRepeats shortens a run of lines that differ only in their refs.
func foldRepeats(all []string) (lines []string) {
	for len(all) > 0 {
		run := 1
		for run < len(all) && withoutRef(all[run]) == withoutRef(all[0]) {
			run++
		}
		if run > 4 {
			lines = append(lines, all[0], fmt.Sprintf("(and %d more like it)", run-1))
		} else {
			lines = append(lines, all[:run]...)
		}
		all = all[run:]
	}
	return lines
}
