package console

import (
	"bufio"
	"io"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/term"
	"agentd/lib/thread"
)

// WriteOutput writes all that the log holds of a card's terminal output, as plain lines.
func WriteOutput(out io.Writer, session store.Session, card *thread.Card) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	var lines term.Lines
	write := func(line string) { buffered.WriteString(line + "\n") } // Flush reports a failure
	err := session.Reader(card.Offset).Read(func(e *event.Event) error {
		switch {
		case e.Call != card.Call:
		case e.Type == event.TermOutput:
			lines.Write(e.Text, write)
		case e.Type == event.TermGap:
			lines.Flush(write)
			write("[a gap: output past the limit was not recorded]")
		case e.Type == event.JobEnd, e.Type == event.ToolResult && !e.Running:
			return store.Enough
		}
		return nil
	})
	if lines.Flush(write); err != nil {
		return err
	}
	return buffered.Flush()
}
