package console

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"

	"agentd/lib/term"
	"agentd/lib/thread"
)

// Printer writes a thread as it grows. A line is printed once, when it can no longer change. On a
// terminal, what is still changing is drawn below that, and drawn again at each update.
type Printer struct {
	Out io.Writer
	// HoldAnswer keeps a reply back until something follows it, since the last is printed elsewhere.
	HoldAnswer bool
	// Hide, if set, picks cards that the reader has seen already.
	Hide func(*thread.Card) bool

	// Orphaned says that the runner has died, so that nothing is still running.
	Orphaned bool

	screen       *os.File
	color, live  bool
	next         int // the first card that is not wholly printed
	printed      int // how many of its lines are
	liveLines    int
	wroteOneCard bool
	// jobs holds printed cards that are still running, with how much output they had then.
	jobs []printedJob
}

type printedJob struct {
	card  *thread.Card
	bytes int64
}

// NewPrinter returns a printer to a file, with colour and redrawing if that is a terminal.
func NewPrinter(file *os.File) *Printer {
	live := xterm.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Printer{Out: file, screen: file, live: live, color: live && os.Getenv("NO_COLOR") == ""}
}

// StartAt begins a thread, with the card at this index.
func (p *Printer) StartAt(index int) { p.next, p.printed, p.jobs = index, 0, nil }

// Forget drops old cards from a thread, so that a long run stays small, and returns how many.
// Those not yet printed stay, unless they never will be.
func (p *Printer) Forget(t *thread.Thread, unprinted bool) int {
	const kept = 64
	old := len(t.Cards) - kept
	if !unprinted {
		old = min(old, p.next)
	}
	if old < kept {
		return 0
	}
	t.Cards, p.next = slices.Delete(t.Cards, 0, old), max(0, p.next-old)
	return old
}

// Update prints what has settled since the last call.
func (p *Printer) Update(t *thread.Thread) error { return p.paint(t, false) }

// Finish prints the rest as it stands, except an answer that is being held.
func (p *Printer) Finish(t *thread.Thread) error { return p.paint(t, true) }

func (p *Printer) paint(t *thread.Thread, finish bool) error {
	var out strings.Builder
	out.WriteString(p.erase())
	if p.printed == 0 {
		p.reportJobs(&out)
	}
	for ; p.next < len(t.Cards); p.next, p.printed = p.next+1, 0 {
		card := t.Cards[p.next]
		if p.Orphaned {
			card = card.Orphaned()
		}
		held := p.HoldAnswer && card.Kind == thread.Assistant && card.State != thread.Abandoned && p.next == len(t.Cards)-1
		if p.Hide != nil && p.Hide(card) {
			continue
		}
		if held || (card.Busy() && !finish) {
			if !held {
				p.printNew(&out, settled(card))
			}
			if p.live && !finish {
				p.drawLive(&out, Draw(card))
			}
			break
		}
		p.printNew(&out, Draw(card))
		if card.Live() {
			p.jobs = append(p.jobs, printedJob{card, card.Output.Bytes})
		}
	}
	if out.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(p.Out, out.String())
	return err
}

// erase returns what removes the lines that are still changing.
func (p *Printer) erase() string {
	lines := p.liveLines
	if p.liveLines = 0; lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", lines)
}

// Say prints a remark that is not part of the thread.
func (p *Printer) Say(text string) {
	out := p.erase()
	for _, line := range term.Styled(text, faint) {
		out += p.format(line) + "\n"
	}
	fmt.Fprint(p.Out, out)
}

// reportJobs prints a job again when it has ended, if it had more to say.
func (p *Printer) reportJobs(out *strings.Builder) {
	p.jobs = slices.DeleteFunc(p.jobs, func(job printedJob) bool {
		if !job.card.Live() && (job.card.Output.Bytes > job.bytes || job.card.State == thread.Failed) {
			p.printNew(out, Draw(job.card))
			p.printed = 0
		}
		return !job.card.Live()
	})
}

func (p *Printer) printNew(out *strings.Builder, lines []term.Line) {
	if len(lines) <= p.printed {
		return
	}
	if p.printed == 0 && p.wroteOneCard {
		out.WriteByte('\n')
	}
	for _, line := range lines[p.printed:] {
		out.WriteString(p.format(line) + "\n")
	}
	p.printed, p.wroteOneCard = len(lines), true
}

// Separate prints the blank line that goes before an answer that was held.
func (p *Printer) Separate() {
	if p.live && p.wroteOneCard {
		fmt.Fprintln(p.Out)
	}
}

func (p *Printer) drawLive(out *strings.Builder, lines []term.Line) {
	width, height, err := xterm.GetSize(int(p.screen.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	var rows []string
	if lines = lines[min(p.printed, len(lines)):]; p.printed == 0 && p.wroteOneCard && len(lines) > 0 {
		rows = append(rows, "")
	}
	// Rows are wrapped here and fit the screen, because only then can they be counted and erased.
	for _, line := range lines[max(0, len(lines)-height):] {
		wrapped := ansi.Hardwrap(strings.ReplaceAll(p.format(line), "\t", "    "), max(width-1, 1), true)
		rows = append(rows, strings.Split(wrapped, "\n")...)
	}
	for _, row := range rows[max(0, len(rows)-max(height-3, 1)):] {
		out.WriteString(row + "\n")
		p.liveLines++
	}
}

func (p *Printer) format(line term.Line) string {
	if p.color {
		return line.ANSI()
	}
	return line.Text()
}

// Interrupt tells the printer that the cursor has moved down by lines that it did not write.
func (p *Printer) Interrupt(lines int) {
	if p.liveLines > 0 {
		p.liveLines += lines
	}
}
