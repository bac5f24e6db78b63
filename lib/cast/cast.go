// Package cast writes a session as an asciicast.
package cast

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"time"

	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/term"
	"agentd/lib/thread"
)

// Options says what to write.
type Options struct {
	// Version is 2 or 3.
	Version int
	// MaxIdle asks players to shorten longer pauses. The times themselves are kept.
	MaxIdle  time.Duration
	OnDamage func(store.Damage)
}

type writer struct {
	Options
	out    *bufio.Writer
	thread thread.Thread
	start  time.Time
	// elapsed is the time of the last line, which never goes back even if the clock did.
	elapsed, now time.Duration
	midLine      bool
	// shown counts what has been written of each open card: a reply's bytes, or a call's lines.
	shown map[*thread.Card]int
	// raw says that a program has been drawing, and may have left the terminal in any state.
	raw, alternate bool
}

// Write writes the whole session, with a marker at each call.
func Write(out io.Writer, session store.Session, options Options) error {
	w := &writer{Options: options, out: bufio.NewWriterSize(out, 64<<10), shown: map[*thread.Card]int{}}
	if err := w.header(session); err != nil {
		return err
	}
	reader := session.Reader(0)
	reader.OnDamage = options.OnDamage
	err := reader.Read(func(e *event.Event) error {
		w.now = max(w.now, e.Time.Sub(w.start))
		if card := w.thread.Apply(e, 0); card != nil {
			w.draw(e, card)
		}
		w.thread.Cards = nil // written, and so not needed again
		return nil
	})
	if w.printLines(nil); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *writer) header(session store.Session) error {
	err := session.Reader(0).Read(func(e *event.Event) error {
		if w.thread.Status.Apply(e); e.Type == event.UserMessage {
			return store.Enough
		}
		return nil
	})
	standing := w.thread.Status
	w.start, w.thread = standing.Started.Time, thread.Thread{}
	header := struct {
		Version   int            `json:"version"`
		Width     int            `json:"width,omitzero"`
		Height    int            `json:"height,omitzero"`
		Term      map[string]any `json:"term,omitzero"`
		Timestamp int64          `json:"timestamp,omitzero"`
		MaxIdle   float64        `json:"idle_time_limit,omitzero"`
		Title     string         `json:"title,omitzero"`
	}{Version: w.Version, Timestamp: max(0, w.start.Unix()), MaxIdle: w.MaxIdle.Seconds(), Title: plain.Inert(standing.Title)}
	if w.Version == 2 {
		header.Width, header.Height = term.Columns, term.Rows
	} else {
		header.Term = map[string]any{"cols": term.Columns, "rows": term.Rows, "type": "xterm-256color"}
	}
	w.out.Write(append(event.JSON(header), '\n')) // Flush reports a failure
	return err
}

func (w *writer) draw(e *event.Event, card *thread.Card) {
	switch {
	case e.Type == event.TermOutput:
		w.printOutput(e.Text)
	case e.Type == event.TermGap:
		w.printLines(term.Styled("[a gap: output past the limit was not recorded]", term.Style{Faint: true}))
	case card.Kind == thread.Assistant:
		w.drawReply(card)
	case e.Type == event.ToolCall, e.Type == event.ApprovalRequest, e.Type == event.ApprovalAnswer:
		if e.Type == event.ToolCall {
			w.emit("m", plain.Inert(plain.OneLine(card.Tool+": "+card.Subject, 80)))
			w.blankLine()
		}
		heading := console.Heading(card)
		w.printLines(heading[min(w.shown[card], len(heading)):])
		w.shown[card] = len(heading)
	case e.Type == event.QuestionAsk:
		w.printLines(console.Heading(card))
		w.shown[card] = len(console.Heading(card))
	case e.Type == event.ToolResult, e.Type == event.JobEnd:
		card.Output = term.Capture{} // it has been written as it came
		if lines := console.Draw(card); !e.Running {
			w.printLines(lines[min(w.shown[card], len(lines)):])
			delete(w.shown, card)
		}
	case card.Call == "":
		if lines := console.Draw(card); len(lines) > 0 {
			w.blankLine()
			w.printLines(lines)
		}
	}
}

func (w *writer) drawReply(card *thread.Card) {
	shown := min(w.shown[card], len(card.Text))
	if shown == 0 && card.Text != "" {
		w.blankLine()
	}
	w.print(strings.ReplaceAll(plain.Inert(card.Text[shown:]), "\n", "\r\n"))
	if w.shown[card] = len(card.Text); !card.Busy() {
		w.printLines(nil)
		delete(w.shown, card)
	}
}

// sequence matches anything that a terminal would act on, whole or cut short, and drawing those that
// only draw. The rest can reach the clipboard, change the keyboard, or be answered at the viewer's shell.
var (
	sequence = regexp.MustCompile(`\x1b[\]PX^_][^\a\x1b]*(\a|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]?|\x1b[ -/]*[0-~]?|[\x05\x{80}-\x{9f}]`)
	drawing  = regexp.MustCompile(`^\x1b(\[[0-9;:]*[@A-HJ-MPSTXZbdfmrsu]|\[\?(7|25|47|1047|1049)[hl]|[78DEM]|[()][0B])$`)
)

func (w *writer) printOutput(text string) {
	w.print(sequence.ReplaceAllStringFunc(text, func(found string) string {
		if !drawing.MatchString(found) {
			return ""
		}
		if w.raw = true; strings.Contains(found, "?4") || strings.Contains(found, "?104") {
			w.alternate = strings.HasSuffix(found, "h")
		}
		return found
	}))
}

func (w *writer) blankLine() {
	if w.printLines(nil); w.elapsed > 0 {
		w.print("\r\n")
	}
}

func (w *writer) printLines(lines []term.Line) {
	var text strings.Builder
	if w.alternate {
		text.WriteString("\x1b[?1049l")
	}
	if w.midLine {
		text.WriteString("\r\n")
	}
	if w.raw {
		text.WriteString("\x1b[m\x1b(B\x1b[?7h\x1b[?25h\x1b7\x1b[r\x1b8") // colour, character set, wrapping, cursor, margins
	}
	for _, line := range lines {
		text.WriteString(line.ANSI() + "\r\n")
	}
	w.print(text.String())
	w.midLine, w.raw, w.alternate = false, false, false
}

func (w *writer) print(text string) {
	if text != "" {
		w.emit("o", text)
		w.midLine = !strings.HasSuffix(text, "\n")
	}
}

// emit works in whole microseconds, as the log does, so that version 3's intervals add up exactly.
func (w *writer) emit(code, data string) {
	at := w.now
	if w.Version == 3 {
		at -= w.elapsed
	}
	w.elapsed = w.now
	w.out.Write(append(event.JSON([]any{float64(at.Microseconds()) / 1e6, code, data}), '\n')) // Flush reports a failure
}
