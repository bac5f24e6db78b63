// Package export writes a session as one file that needs nothing else. It reads the log and
// the pictures that its cards show, and never the undo copies.
package export

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// Format is a kind of file.
type Format struct {
	MediaType string
	write     func(*bufio.Writer, *Recording) error
}

// Formats holds each format under its name, which is also its file's extension.
var Formats = map[string]Format{
	"html": {"text/html; charset=utf-8", writeHTML},
	"md":   {"text/markdown; charset=utf-8", writeMarkdown},
}

// Write writes a recording to out.
func (f Format) Write(out io.Writer, recording *Recording) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	return cmp.Or(f.write(buffered, recording), buffered.Flush())
}

// Recording is a session as it stood when it was read.
type Recording struct {
	status.Status
	State   status.State
	session store.Session
	cards   []*thread.Card
}

// Read folds a session's log. onDamage, if set, hears of each line that is skipped.
func Read(session store.Session, onDamage func(store.Damage)) (*Recording, error) {
	var t thread.Thread
	reader := session.Reader(0)
	reader.OnDamage = onDamage
	apply := func(e *event.Event) error { t.Apply(e, reader.Line.Offset); return nil }
	err := reader.Read(apply)
	attached := t.Status.Unsettled() && session.Attached()
	if !attached { // the runner may have finished between the read and the look at its lock
		err = errors.Join(err, reader.Read(apply))
	}
	for i, card := range t.Cards {
		if card.Held = false; !attached {
			t.Cards[i] = card.Orphaned()
		}
	}
	return &Recording{t.Status, t.Status.State(attached), session, t.Cards}, err
}

// Heading is the title of the file.
func (r *Recording) Heading() string { return cmp.Or(r.Title, "New session") }

// When says when the session began, the same for every reader.
func (r *Recording) When() string {
	if r.Started.IsZero() {
		return ""
	}
	return r.Started.UTC().Format("2 Jan 2006, 15:04 UTC")
}
