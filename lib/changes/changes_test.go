package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// patched applies a change as a person reads it: by its line numbers.
func patched(t *testing.T, original []string, file File) []string {
	lines, _, _ := file.Lines()
	var added [][2]any
	result := slices.Clone(original)
	for _, line := range slices.Backward(lines) {
		switch line.Mark {
		case '-':
			if result[line.Number-1] != line.Text+"\n" {
				t.Fatalf("line %d is not %q in\n%s", line.Number, line.Text, file.Diff)
			}
			result = slices.Delete(result, line.Number-1, line.Number)
		case '+':
			added = append(added, [2]any{line.Number, line.Text + "\n"})
		}
	}
	for _, line := range slices.Backward(added) {
		result = slices.Insert(result, line[0].(int)-1, line[1].(string))
	}
	return result
}

func TestEditsAddUpToTheNetChange(t *testing.T) {
	state := store.Dir(t.TempDir())
	for seed, random := range testkit.Seeded(300) {
		session, err := state.NewSession()
		testkit.Must(t, err)
		log, err := session.Attach(func(*event.Event) {})
		testkit.Must(t, err)
		var original []string
		for i := range random.IntN(60) {
			original = append(original, fmt.Sprintln("line", i))
		}
		now := original
		for edit := range 1 + random.IntN(6) {
			at := random.IntN(len(now) + 1)
			next := slices.Replace(slices.Clone(now), at, min(len(now), at+random.IntN(4)), slices.Repeat([]string{fmt.Sprintln("edit", edit)}, random.IntN(3))...)
			before, after := strings.Join(now, ""), strings.Join(next, "")
			_, err := log.Append(event.Event{
				Type: event.FileEdit, Path: "/f", Before: store.Sum([]byte(before)), After: store.Sum([]byte(after)), Diff: udiff.Unified("a", "b", before, after),
			}, new(secret.Redactor))
			testkit.Must(t, err)
			now = next
		}
		testkit.Must(t, log.Close())
		files, err := Of(session, "/")
		testkit.Must(t, err)
		if len(files) > 1 || (len(files) == 0) != slices.Equal(original, now) || (len(files) == 1 && !slices.Equal(patched(t, original, files[0]), now)) {
			t.Fatalf("case %d: got %+v for %q", seed, files, now)
		}
	}
}
