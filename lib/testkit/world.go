package testkit

import (
	"bufio"
	"bytes"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
)

// World is a home of its own, in which to run the real commands.
type World struct {
	State store.Dir
	Work  string
	Env   []string
	t     T
}

// NewWorld returns an empty world whose commands also get env.
func NewWorld(t T, env ...string) *World {
	home := t.TempDir()
	w := &World{State: store.Dir(filepath.Join(home, "state")), Work: filepath.Join(home, "work"), t: t}
	w.Env = append([]string{"PATH=" + Bin() + ":" + os.Getenv("PATH"), "HOME=" + home, "LANG=C.UTF-8", "TERM=xterm-256color", "AGENT_STATE=" + string(w.State)}, env...)
	Must(t, os.Mkdir(w.Work, 0o755))
	return w
}

// Path returns the path of a file in the working directory.
func (w *World) Path(name string) string { return filepath.Join(w.Work, name) }

// Write makes a file in the working directory.
func (w *World) Write(name, content string) {
	Must(w.t, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	Must(w.t, os.WriteFile(w.Path(name), []byte(content), 0o644))
}

// Read returns a file in the working directory, or "" if there is none.
func (w *World) Read(name string) string {
	data, _ := os.ReadFile(w.Path(name))
	return string(data)
}

// Command prepares one of the commands.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(Bin(), name), args...)
	cmd.Dir, cmd.Env = w.Work, w.Env
	return cmd
}

// Run runs a command that must succeed, and returns its stdout.
func (w *World) Run(name string, args ...string) string {
	w.t.Helper()
	output, err := w.Command(name, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		w.t.Fatalf("%s %q: %v\n%s%s", name, args, err, output, failed.Stderr)
	}
	Must(w.t, err)
	return strings.TrimSpace(string(output))
}

// Start starts a command, and ends it with the test.
func (w *World) Start(cmd *exec.Cmd) *exec.Cmd {
	Must(w.t, cmd.Start())
	w.t.Cleanup(func() { Stop(cmd, syscall.SIGTERM) })
	return cmd
}

// Stop signals a command and waits for it. It may have ended already.
func Stop(cmd *exec.Cmd, signal syscall.Signal) {
	_ = cmd.Process.Signal(signal)
	_ = cmd.Wait()
}

// Daemon starts agentd, and waits until it serves.
func (w *World) Daemon() *exec.Cmd {
	cmd := w.Start(w.Command("agentd"))
	Await(w.t, "agentd", func() bool { return store.Locked(w.State.DaemonLock()) })
	return cmd
}

// Viewer is a running agent-view.
type Viewer struct {
	Cmd *exec.Cmd
	// SignIn is the address that it printed, and Origin that without the token.
	SignIn, Origin, Address, Token string
}

// Viewer starts agent-view at an address, such as 127.0.0.1:0.
func (w *World) Viewer(listen string) Viewer {
	cmd := w.Command("agent-view", "--listen", listen)
	stdout, err := cmd.StdoutPipe()
	Must(w.t, err)
	w.Start(cmd)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	Must(w.t, err)
	printed, err := url.Parse(strings.TrimSpace(line))
	Must(w.t, err)
	return Viewer{cmd, printed.String(), "http://" + printed.Host, printed.Host, printed.Query().Get("token")}
}

// Last returns the newest session, once there is one.
func (w *World) Last() (session store.Session) {
	Await(w.t, "a session", func() bool {
		var err error
		session, err = status.Find(w.State, "last")
		return err == nil
	})
	return session
}

// Events returns a session's events of one type, or with "" all of them.
func Events(session store.Session, kind event.Type) []*event.Event {
	var events []*event.Event
	_ = session.Reader(0).Read(func(e *event.Event) error { // what is missing fails the caller's check
		if kind == "" || e.Type == kind {
			events = append(events, e)
		}
		return nil
	})
	return events
}

// AwaitEvent waits for the nth event of a type, counting from 1.
func (w *World) AwaitEvent(session store.Session, kind event.Type, nth int) *event.Event {
	w.t.Helper()
	if !Eventually(func() bool { return len(Events(session, kind)) >= nth }) {
		log, _ := os.ReadFile(session.Events)
		w.t.Fatalf("timed out waiting for %s number %d; the log ends:\n%s", kind, nth, log[max(0, len(log)-3000):])
	}
	return Events(session, kind)[nth-1]
}

// FilesHolding lists the files under a folder that contain text.
func FilesHolding(folder, text string) []string {
	var found []string
	_ = filepath.WalkDir(folder, func(path string, _ os.DirEntry, _ error) error { // never fails
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			found = append(found, path)
		}
		return nil
	})
	return found
}
