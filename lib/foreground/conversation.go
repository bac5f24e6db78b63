package foreground

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	editor  *xterm.Terminal
	printer *console.Printer
	prompt  string
	// answered is the question that has been replied to, until the log shows it.
	answered *thread.Card
	// typed holds messages that are on the screen already.
	typed []string
}

var errExit = errors.New("exit")

// keyboard reports Ctrl-C by itself, since the line editor would take it for Ctrl-D.
type keyboard struct{ interrupts chan struct{} }

func (k keyboard) Read(buffer []byte) (int, error) {
	n, err := os.Stdin.Read(buffer)
	if bytes.IndexByte(buffer[:n], 3) >= 0 {
		store.Signal(k.interrupts)
		n = copy(buffer, "\x05\x15") // end of line, then erase it
	}
	return n, err
}

func (keyboard) Write(data []byte) (int, error) { return os.Stderr.Write(data) }

// Run holds the conversation until the person leaves.
func (c *Conversation) Run() (err error) {
	modes, err := xterm.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer xterm.Restore(int(os.Stdin.Fd()), modes)
	keys := keyboard{make(chan struct{}, 1)}
	c.editor, c.printer = xterm.NewTerminal(keys, idlePrompt), console.NewPrinter(os.Stderr)
	c.printer.Out, c.printer.Hide = c.editor, c.alreadyTyped
	c.resize()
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
	if err = c.loop(c.readLines(), keys.interrupts); errors.Is(err, errExit) {
		return nil
	}
	return err
}

func (c *Conversation) loop(lines <-chan string, interrupts <-chan struct{}) error {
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
			c.resize()
		case <-c.Signals:
			return errExit
		case <-interrupts:
			err = c.interrupt()
		case line, open := <-lines:
			if c.printer.Interrupt(strings.Count(line, "\n") + 1); !open {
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

// readLines joins the lines of a paste into one message.
func (c *Conversation) readLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		pasted := ""
		for {
			line, err := c.editor.ReadLine()
			if errors.Is(err, xterm.ErrPasteIndicator) {
				pasted += line + "\n"
			} else if err != nil {
				return
			} else {
				lines <- pasted + line
				pasted = ""
			}
		}
	}()
	return lines
}

func (c *Conversation) resize() {
	if width, height, err := xterm.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = c.editor.SetSize(width, height) // a broken terminal shows at the next read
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

func (c *Conversation) take(line string) error {
	if c.link != nil {
		if card := c.question(); card != nil && card != c.answered {
			c.answered = card
			return c.post(answerOf(card.Call, line))
		}
	}
	if handled, err := c.slash(strings.TrimSpace(line)); handled || strings.TrimSpace(line) == "" {
		return err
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
	err := errors.Join(c.close(), c.read(nil), c.printer.Finish(&c.thread))
	c.say("Session " + c.session.ID)
	c.link = nil
	return err
}

func (c *Conversation) refresh() error {
	prompt := idlePrompt
	if c.link != nil {
		if err := c.read(nil); err != nil {
			return err
		}
		if err := c.printer.Update(&c.thread); err != nil {
			return err
		}
		if card := c.question(); card != nil && card != c.answered {
			prompt = plain.Inert(questionPrompt(card))
		} else if c.thread.Status.TurnOpen {
			prompt = busyPrompt
		}
	}
	if prompt == c.prompt {
		return nil
	}
	c.prompt = prompt
	c.editor.SetPrompt(prompt)
	_, err := io.WriteString(c.editor, "") // draws it
	return err
}
