package foreground

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"

	"agentd/lib/store"
)

const (
	ctrlC     = 3
	clearLine = "\x05\x15" // end of line, then erase
)

// editor is a line editor that stays at the foot of the screen while the thread is written above it.
// A question or a password borrows it: the draft is set aside, and comes back afterwards.
type editor struct {
	*xterm.Terminal
	lines      chan typedLine
	interrupts chan struct{}
	keys       chan []byte
	unread     []byte

	mu     sync.Mutex
	width  int
	prompt string
	// borrower is what the line is being typed for, or nil for a message.
	borrower any
	hidden   bool
	secret   []byte
	// aside holds the draft while the editor is borrowed.
	aside string
}

type typedLine struct {
	text string
	// to is the borrower that it was typed for.
	to any
	// rows is how far it moved the cursor down.
	rows int
}

func newEditor() *editor {
	e := &editor{lines: make(chan typedLine), interrupts: make(chan struct{}, 1), keys: make(chan []byte, 64), width: 80}
	e.Terminal = xterm.NewTerminal(keyboard{e}, "")
	e.AutoCompleteCallback = e.swapLine
	e.resize()
	go e.readKeys()
	go e.readLines()
	return e
}

// keyboard is the line editor's view of the terminal.
type keyboard struct{ e *editor }

func (k keyboard) Read(buffer []byte) (int, error) {
	for len(k.e.unread) == 0 {
		k.e.unread = <-k.e.keys
	}
	n := copy(buffer, k.e.unread)
	k.e.unread = k.e.unread[n:]
	return n, nil
}

func (keyboard) Write(data []byte) (int, error) { return os.Stderr.Write(data) }

// readKeys reports Ctrl-C by itself, since the line editor would take it for Ctrl-D.
func (e *editor) readKeys() {
	for {
		keys := make([]byte, 256)
		n, err := os.Stdin.Read(keys)
		if err != nil {
			e.keys <- []byte(clearLine + "\x04")
			return
		}
		if keys = keys[:n]; bytes.IndexByte(keys, ctrlC) >= 0 {
			store.Signal(e.interrupts)
			keys = []byte(clearLine)
		}
		e.keys <- e.filter(keys)
	}
}

// filter keeps a password from the line editor, and so from the screen and the history.
func (e *editor) filter(keys []byte) []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.hidden {
		return keys
	}
	for _, key := range keys {
		switch key {
		case '\r', '\n':
			return []byte{'\r'}
		case 0x7f, '\b':
			typed := []rune(string(e.secret))
			e.secret = []byte(string(typed[:max(0, len(typed)-1)]))
		case clearLine[0], clearLine[1]:
			e.secret = nil
		default:
			e.secret = append(e.secret, key)
		}
	}
	return nil
}

// swapLine acts on the two keys below, and leaves all others to the line editor.
func (e *editor) swapLine(line string, at int, key rune) (string, int, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if key == setAside {
		e.aside += line
		return "", 0, true
	}
	if key == bringBack {
		line, e.aside = e.aside+line, ""
		return line, len(line), true
	}
	return line, at, false
}

// Keys that nobody can type, by which the editor is told to swap its line.
const (
	setAside  = '\U0010fffc'
	bringBack = '\U0010fffd'
)

// readLines joins the lines of a paste into one.
func (e *editor) readLines() {
	defer close(e.lines)
	var line typedLine
	for {
		text, err := e.ReadLine()
		pasted := errors.Is(err, xterm.ErrPasteIndicator)
		if err != nil && !pasted {
			return
		}
		e.mu.Lock()
		line.text, line.to = line.text+text+string(e.secret), e.borrower
		line.rows += 1 + ansi.StringWidth(e.prompt+text)/e.width
		e.secret = nil
		e.mu.Unlock()
		if pasted {
			line.text += "\n"
		} else {
			e.lines <- line
			line = typedLine{}
		}
	}
}

// offer sets the prompt, and what the next line is for.
func (e *editor) offer(prompt string, borrower any, hidden bool) error {
	e.mu.Lock()
	same, swap := prompt == e.prompt, borrower != e.borrower
	e.prompt, e.borrower, e.hidden = prompt, borrower, hidden
	if swap {
		e.secret = nil
	}
	e.mu.Unlock()
	if swap && borrower != nil {
		e.keys <- []byte(string(setAside))
	} else if swap {
		e.keys <- []byte(string(bringBack))
	}
	if same {
		return nil
	}
	e.SetPrompt(strings.ReplaceAll(prompt, "\n", " "))
	_, err := e.Write(nil) // draws it
	return err
}

func (e *editor) resize() {
	if width, height, err := xterm.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = e.SetSize(width, height) // a broken terminal shows at the next read
		e.mu.Lock()
		e.width = width
		e.mu.Unlock()
	}
}
