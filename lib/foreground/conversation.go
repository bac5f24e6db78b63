package foreground

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	xterm "golang.org/x/term"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/thread"
)

const (
	idlePrompt = "› "
	busyPrompt = "… "
	// shownOnResume is how many of a session's last cards are printed on returning to it.
	shownOnResume = 12
)

// Conversation is a session held at a terminal, with line editing.
type Conversation struct {
	Source config.Source
	// Setup is for each new session.
	Setup event.Setup
	// Session, if it has an ID, is resumed with Requests. Otherwise one is made at the first message.
	Session  store.Session
	Requests []store.Request
	Signals  <-chan os.Signal

	*link
	editor  *editor
	printer *console.Printer
	// answered is the question that has been replied to, until the log shows it.
	answered *thread.Card
	// typed holds messages that are on the screen already.
	typed []string
}

var errExit = errors.New("exit")

// Run holds the conversation until the person leaves.
func (c *Conversation) Run() (err error) {
	modes, err := xterm.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer xterm.Restore(int(os.Stdin.Fd()), modes)
	c.editor, c.printer = newEditor(), console.NewPrinter(os.Stderr)
	c.printer.Out, c.printer.Hide = c.editor, c.alreadyTyped
	c.editor.SetBracketedPasteMode(true)
	defer fmt.Fprint(os.Stderr, "\r\x1b[K")
	defer c.editor.SetBracketedPasteMode(false)
	defer func() { err = errors.Join(err, c.leave()) }()
	c.say("Type a task, or !command. /help lists the rest.")
	if c.Session.ID != "" {
		if err := c.resume(c.Session, c.Requests...); err != nil {
			return err
		}
	}
	if err = errors.Join(c.refresh(), c.loop()); errors.Is(err, errExit) {
		return nil
	}
	return err
}

func (c *Conversation) loop() error {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		var changed <-chan struct{}
		var served <-chan error
		if c.link != nil {
			changed, served = c.changed, c.served
		}
		var err error
		select {
		case <-changed:
		case <-resized:
			c.editor.resize()
		case <-c.Signals:
			return errExit
		case <-c.editor.interrupts:
			err = c.interrupt()
		case line, open := <-c.editor.lines:
			if c.printer.Interrupt(line.rows); !open {
				return errExit
			}
			err = c.take(line)
		case err := <-served:
			return errors.Join(err, c.refresh())
		}
		if errors.Is(err, errExit) {
			return err
		} else if err != nil {
			c.say(err.Error())
		}
		if err := c.refresh(); err != nil {
			return err
		}
	}
}

func (c *Conversation) say(text string) { c.printer.Say(text) }

func (c *Conversation) interrupt() error {
	if c.link != nil && c.thread.Status.Unsettled() {
		return c.post(store.Request{Type: store.AskStop})
	}
	c.say("Nothing is running. Leave with Ctrl-D or /exit.")
	return nil
}

func (c *Conversation) take(typed typedLine) error {
	line := typed.text
	card, borrowed := typed.to.(*thread.Card)
	if borrowed && c.link != nil && card.Live() && card.State != thread.Running {
		return c.typeInto(card, line+"\n")
	}
	if handled, err := c.slash(strings.TrimSpace(line)); handled {
		return err
	}
	if borrowed && c.link != nil && (card.State == thread.Asking || card.State == thread.Listening) {
		c.answered = card
		return c.post(answerOf(card.Call, card.Kind, line))
	}
	if borrowed || strings.TrimSpace(line) == "" { // what it was for has ended, and it may be a password
		return nil
	}
	message := store.Request{Type: store.AskMessage, Text: line}
	if c.link == nil || !c.thread.Status.TurnOpen {
		c.typed = append(c.typed, line)
	}
	if c.link != nil {
		return c.post(message)
	}
	cfg, err := c.Source.Load()
	if err != nil {
		return err
	}
	session, err := agent.Create(cfg, c.Setup)
	if err != nil {
		return err
	}
	return c.resume(session, message)
}

func (c *Conversation) alreadyTyped(card *thread.Card) bool {
	if card.Kind != thread.User || len(c.typed) == 0 {
		return false
	}
	typed := c.typed[0]
	c.typed = c.typed[1:]
	return card.Text == typed
}

func (c *Conversation) resume(session store.Session, requests ...store.Request) (err error) {
	if err := c.leave(); err != nil {
		return err
	}
	if c.link, err = openLink(c.Source, session, agent.Until{}, requests...); err == nil {
		c.printer.StartAt(max(0, len(c.thread.Cards)-shownOnResume))
	}
	return err
}

// leave lets go of the session. A turn that this process is running is interrupted; agentd's go on.
func (c *Conversation) leave() error {
	if c.link == nil {
		return nil
	}
	err := errors.Join(c.close(), c.read(nil), c.printer.Finish(c.thread))
	c.say("Session " + c.session.ID)
	c.link = nil
	return err
}

func (c *Conversation) refresh() error {
	if c.link == nil {
		return c.editor.offer(idlePrompt, nil, false)
	}
	if err := errors.Join(c.read(nil), c.printer.Update(c.thread)); err != nil {
		return err
	}
	c.printer.Forget(c.thread, false)
	switch question, command := c.question(), c.prompting(); {
	case question != nil && question != c.answered:
		return c.editor.offer(plain.Inert(questionPrompt(question)), question, false)
	case command != nil && (command.AsksSecret || !c.thread.Status.TurnOpen):
		return c.editor.offer("Type into the command, or Ctrl-C to end it: ", command, command.AsksSecret)
	case c.thread.Status.TurnOpen:
		return c.editor.offer(busyPrompt, nil, false)
	}
	return c.editor.offer(idlePrompt, nil, false)
}
