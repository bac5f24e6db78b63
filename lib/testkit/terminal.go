package testkit

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/creack/pty"

	"agentd/lib/term"
)

// Terminal is a command running on a pty, as a person would run it.
type Terminal struct {
	Cmd    *exec.Cmd
	t      T
	master *os.File

	mu  sync.Mutex
	raw []byte
}

// OnTerminal starts a command on a pty, and ends it with the test.
func OnTerminal(t T, cmd *exec.Cmd) *Terminal {
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: term.Rows, Cols: term.Columns})
	Must(t, err)
	terminal := &Terminal{Cmd: cmd, t: t, master: master}
	go func() {
		buffer := make([]byte, 4096)
		for n, err := master.Read(buffer); err == nil; n, err = master.Read(buffer) {
			terminal.mu.Lock()
			terminal.raw = append(terminal.raw, buffer[:n]...)
			terminal.mu.Unlock()
		}
	}()
	t.Cleanup(func() {
		Stop(cmd, syscall.SIGKILL)
		master.Close()
	})
	return terminal
}

// Screen returns what a person would see, with what has scrolled away.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return term.Text(term.Render(strings.ToValidUTF8(string(t.raw), "")).Lines)
}

// Expect waits until the screen shows text.
func (t *Terminal) Expect(text string) {
	t.t.Helper()
	if !Eventually(func() bool { return strings.Contains(t.Screen(), text) }) {
		t.t.Fatalf("timed out waiting for %q on the screen:\n%s", text, t.Screen())
	}
}

// Type presses keys.
func (t *Terminal) Type(keys string) {
	_, err := t.master.WriteString(keys)
	Must(t.t, err)
}

// Exit waits for the command, and returns its status.
func (t *Terminal) Exit() int {
	_ = t.Cmd.Wait() // the status says the same
	return t.Cmd.ProcessState.ExitCode()
}
