package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/lib/event"
)

// carried is what outlives a summary, word for word.
type carried struct {
	Said []words
	// Task is the index in Said of the message that began the latest turn, which is InTurn until it ends.
	Task   int
	InTurn bool
	// Dropped counts the messages for which a summary's note had no room.
	Dropped int
	// Changed maps each file that a tool has edited to the number of its latest edit.
	Changed map[string]int
	Edits   int
	// Plan is this turn's, and Left the latest one, until a turn ends done.
	Plan, Left []event.Step
	Question   string
}

// words are one message of the user's.
type words struct {
	Text, Context string
	Images        []string
	// Answers is the question that it answered, if any.
	Answers string
	// Fresh says that the model has yet to read it.
	Fresh bool
	// Unfinished says that no turn has ended done since, so it may be the task that a "continue" means.
	Unfinished bool
}

func (h *History) noteChange(path string) {
	h.Edits++
	put(&h.Changed, path, h.Edits)
}

func (h *History) answered() {
	for i := len(h.Said) - 1; i >= 0 && h.Said[i].Fresh; i-- {
		h.Said[i].Fresh = false
	}
	h.FreshBytes = 0
}

// compact replaces the conversation with one note. Nothing older is replayed after it, because
// signed thinking is bound to all that came before. keep is the bytes that carried words may take.
func (h *History) compact(summary string, keep int) {
	var note strings.Builder
	fmt.Fprintf(&note, "[To fit the context window, this note replaces the conversation so far.]\n\n<summary>\n%s\n</summary>\n", summary)
	if files := h.changedFiles(keep / 2); files != "" {
		fmt.Fprintf(&note, "\nFiles that you have changed:\n%s", files)
		keep -= len(files)
	}
	h.trimSaid(keep)
	note.WriteString("\nThe user's messages, word for word and oldest first. They still hold:\n")
	if h.Dropped > 0 {
		fmt.Fprintf(&note, "[%d more did not fit; the summary covers them]\n", h.Dropped)
	}
	for _, said := range h.Said {
		if said.Answers != "" {
			fmt.Fprintf(&note, "You asked: %s\n", said.Answers)
		}
		fmt.Fprintf(&note, "<message>\n%s\n</message>\n", WithContext(said.Text, said.Context))
	}
	if text, _ := planText(h.Plan); text != "" {
		fmt.Fprintf(&note, "\n%s\n", text)
	} else if h.Plan == nil && h.Left != nil {
		fmt.Fprintf(&note, "\nThe plan, as an earlier turn left it:\n%s", listOf(h.Left))
	}
	note.WriteString("\n[Go on with the latest request from where the summary leaves off. Do not repeat finished work, and read large things in small pieces.]")
	h.conversation = conversation{Described: h.Described}
	h.tell(note.String())
	h.NoteBytes = h.Bytes
	for i, said := range h.Said {
		if said.Fresh || i == h.Task {
			h.show(said.Images...)
		}
	}
	h.NotePictures = h.Pictures
	maps.DeleteFunc(h.Described, func(blob, _ string) bool { return !slices.Contains(h.Images, blob) })
}

// changedFiles lists as many as there is room for, the latest first.
func (h *History) changedFiles(room int) string {
	var list strings.Builder
	paths := slices.SortedFunc(maps.Keys(h.Changed), func(a, b string) int { return cmp.Compare(h.Changed[b], h.Changed[a]) })
	for i, path := range paths {
		if list.Len()+len(path) > room {
			fmt.Fprintf(&list, "- and %d more\n", len(paths)-i)
			break
		}
		fmt.Fprintf(&list, "- %s\n", path)
	}
	return list.String()
}

const contextLeftOut = "[left out, being too long to keep; the summary covers it]"

// trimSaid always keeps the live task and what is fresh. Unfinished messages come next, and may take
// twice the room. What is left goes to the session's first message, then to the others from the
// newest back, and last to what was piped in with them.
func (h *History) trimSaid(room int) {
	if len(h.Said) == 0 {
		return
	}
	order := []int{0}
	for i := len(h.Said) - 1; i > 0; i-- {
		order = append(order, i)
	}
	fits := func(size int) bool {
		if size > room {
			return false
		}
		room -= size
		return true
	}
	const framing = len("<message>\n\n</message>\n")
	kept, extra := make([]bool, len(h.Said)), room
	room += extra
	for i, said := range slices.Backward(h.Said) {
		kept[i] = said.Fresh || i == h.Task || (said.Unfinished && fits(framing+len(said.Text)))
	}
	room -= extra
	for _, i := range order {
		said := h.Said[i]
		kept[i] = kept[i] || fits(framing+len(said.Text)+len(said.Answers))
	}
	for _, i := range order {
		if said := &h.Said[i]; kept[i] && !said.Fresh && len(said.Context) > len(contextLeftOut) && !fits(len(said.Context)) {
			said.Context = contextLeftOut
		}
	}
	var rest []words
	task := h.Task
	for i, said := range h.Said {
		if i == task {
			h.Task = len(rest)
		}
		if kept[i] {
			rest = append(rest, said)
		}
	}
	h.Said, h.Dropped = rest, h.Dropped+len(h.Said)-len(rest)
}
