package foreground

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	xterm "golang.org/x/term"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// Goal is one message, run until its turn ends.
type Goal struct {
	Source  config.Source
	Session store.Session
	// Requests are posted in order. The last is the message.
	Requests []store.Request
	// JSON prints the events on stdout, in place of the cards and the answer.
	JSON bool
	// Signals asks for a stop, and the second time for an exit without waiting.
	Signals <-chan os.Signal
}

type goalRun struct {
	Goal
	*link
	printer *console.Printer
	message string
	// firstCard is where the turn begins in the thread, once the message has been taken.
	firstCard int
	taken     bool
	end       *event.Event
	// leftWaiting says that the turn ended with its last command waiting for input.
	leftWaiting bool
	// asked is the card whose question has been put, at keyboard if there is one.
	asked    *thread.Card
	keyboard *os.File
	answers  chan store.Request
}

// Run prints the work on stderr and the answer on stdout, and returns why the turn ended.
func (g Goal) Run() (event.Reason, error) {
	r := &goalRun{Goal: g, printer: console.NewPrinter(os.Stderr), message: store.NewRequestID(), answers: make(chan store.Request, 1)}
	g.Requests[len(g.Requests)-1].ID = r.message
	var err error
	if r.link, err = openLink(g.Source, g.Session, agent.Until{Request: r.message}, g.Requests...); err != nil {
		return event.Failed, err
	}
	r.printer.StartAt(len(r.thread.Cards))
	r.printer.HoldAnswer = true
	r.printer.Hide = func(card *thread.Card) bool {
		return g.JSON && card.Kind != thread.End && card.Approval == nil && card.Kind != thread.Question
	}
	err = r.follow()
	r.withdrawQuestion()
	if closeErr := r.close(); err == nil {
		err = closeErr
	}
	if g.JSON && err == nil {
		err = r.read(r.note) // what detaching logged
	}
	if r.end == nil {
		return event.Failed, errors.Join(err, r.printer.Finish(r.thread))
	}
	if _, unwritable := errors.AsType[*store.WriteError](err); unwritable && r.end.Reason == event.Failed {
		err = nil // the thread says so
	}
	if _, isCommand := event.Command(g.Requests[len(g.Requests)-1].Text); isCommand && err == nil && r.leftWaiting {
		err = errors.New("the command wanted input, so it was not run to its end; run it in a conversation or the viewer, or redirect its input")
	}
	return r.end.Reason, errors.Join(err, r.printer.Finish(r.thread), r.printAnswer())
}

func (r *goalRun) follow() error {
	stopping := false
	for {
		select {
		case <-r.changed:
		case answer := <-r.answers:
			if err := r.post(answer); err != nil {
				return err
			}
		case <-r.Signals:
			if stopping || r.post(store.Request{Type: store.AskStop}) != nil {
				r.end = &event.Event{Reason: event.Stopped}
				return nil
			}
			stopping = true
		case err := <-r.served:
			if err = errors.Join(err, r.read(r.note)); err == nil && r.end == nil {
				err = errors.New("the runner left before the turn ended")
			}
			return err
		}
		if err := r.read(r.note); err != nil || r.end != nil {
			return err
		}
		if !r.session.Exists() {
			return store.ErrRemoved
		}
		if err := r.show(); err != nil {
			return err
		}
		r.firstCard = max(0, r.firstCard-r.printer.Forget(r.thread, r.JSON))
	}
}

func (r *goalRun) note(e *event.Event) error {
	if r.JSON {
		if err := writeLine(os.Stdout, r.reader.Line.Data); err != nil {
			return err
		}
	}
	if e.Request == r.message {
		r.taken, r.firstCard = true, len(r.thread.Cards)
	}
	if e.Type == event.TurnEnd && r.taken && r.end == nil {
		r.end, r.leftWaiting = e, r.prompting() != nil
		return store.Enough
	}
	return nil
}

func (r *goalRun) show() error {
	card := r.question()
	if card != r.asked {
		r.withdrawQuestion()
	}
	if !r.JSON || card != nil {
		if err := r.printer.Update(r.thread); err != nil {
			return err
		}
	}
	// A question in an earlier turn is for whoever began that turn.
	if card == nil || card == r.asked || (!r.taken && !isTerminal(os.Stderr)) {
		return nil
	}
	r.asked = card
	var err error
	if r.keyboard, err = os.Open("/dev/tty"); err != nil || !isTerminal(os.Stderr) {
		return r.post(unattended(card))
	}
	// What was typed before the question was seen is no answer to it.
	if err := flushInput(int(os.Stderr.Fd())); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, plain.Inert(questionPrompt(card)))
	go func(keyboard io.Reader, call string, kind thread.Kind) {
		if typed, err := bufio.NewReader(keyboard).ReadString('\n'); !errors.Is(err, os.ErrClosed) {
			r.answers <- answerOf(call, kind, typed)
		}
	}(r.keyboard, card.Call, card.Kind)
	return nil
}

// unattended answers for a person who is not there.
func unattended(card *thread.Card) store.Request {
	request := answerOf(card.Call, card.Kind, "")
	request.Actor, request.Text = "no terminal to ask at", "It needs a person's approval, and this run has no terminal to ask at."
	if card.Kind == thread.Question {
		request.Text = "Nobody can answer, because this run has no terminal. Go on with your best judgement, and say what you assumed."
	}
	return request
}

// withdrawQuestion stops listening for an answer, which may have come from the viewer instead.
func (r *goalRun) withdrawQuestion() {
	if r.keyboard != nil && isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	r.keyboard.Close()
	r.keyboard, r.asked = nil, nil
}

func isTerminal(file *os.File) bool { return xterm.IsTerminal(int(file.Fd())) }

// printAnswer prints the turn's last reply or, for a command, what the command printed.
func (r *goalRun) printAnswer() error {
	cards := slices.DeleteFunc(slices.Clone(r.thread.Cards[r.firstCard:]), func(card *thread.Card) bool {
		return card.Kind == thread.End || card.Kind == thread.Note
	})
	if r.JSON || !r.taken || len(cards) == 0 {
		return nil
	}
	_, isCommand := event.Command(r.Requests[len(r.Requests)-1].Text)
	switch last := cards[len(cards)-1]; {
	case last.Kind == thread.Assistant && last.State == thread.Done:
		r.printer.Separate()
		return printText(last.Text)
	case last.Kind == thread.Plan && r.end.Reason == event.Done && !sameFile(os.Stdout, os.Stderr):
		return printText(console.Checklist(last))
	case isCommand && last.Output.Bytes > 0 && !sameFile(os.Stdout, os.Stderr):
		return console.WriteOutput(os.Stdout, r.session, last)
	}
	return nil
}

func printText(text string) error {
	_, err := fmt.Println(strings.Trim(plain.Inert(text), "\n"))
	return err
}

func sameFile(a, b *os.File) bool {
	first, err := a.Stat()
	second, secondErr := b.Stat()
	return err == nil && secondErr == nil && os.SameFile(first, second)
}
