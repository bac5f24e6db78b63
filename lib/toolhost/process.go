package toolhost

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentd/lib/event"
	"agentd/lib/internal/proc"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/tool"
)

const (
	maxComplaint = 2 << 10
	// patience is how long a tool gets to obey a cancel, or to exit at the end of its input.
	patience = 3 * time.Second
)

// lastBytes is a writer that keeps only the end of what it is given.
type lastBytes struct {
	size int
	mu   sync.Mutex
	data []byte
}

func (l *lastBytes) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.data = append(l.data, data...)
	l.data = l.data[max(0, len(l.data)-l.size):]
	return len(data), nil
}

func (l *lastBytes) complaint() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := strings.TrimSpace(string(l.data)); text != "" {
		return ": " + text
	}
	return ""
}

// startError explains the two ways in which a script that is plainly there fails to start.
func startError(err error) error {
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("%w; a script needs a first line such as #!/bin/sh, with no byte order mark and LF line ends", err)
	}
	return err
}

// process is a running tool.
type process struct {
	group  *Group
	family *proc.Family
	stdin  *os.File
	// complaints holds the end of its stderr, and any stdout that was not an event.
	complaints *lastBytes
	sending    sync.Mutex
	// ended holds when its latest calls did. Only the goroutine that passes on its events touches it.
	ended map[string]time.Time
	// done is closed when it has exited and all that it wrote has been passed on.
	done chan struct{}
}

// startProcess runs a tool. onEvent gets its events in order, and then onExit a sentence on how it ended.
func startProcess(group *Group, cwd string, environment []string, onEvent func(*process, *event.Event), onExit func(*process, string)) (*process, error) {
	toolIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer toolIn.Close()
	stdout, toolOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer toolOut.Close()
	p := &process{group: group, family: proc.NewFamily(), stdin: stdin, complaints: &lastBytes{size: maxComplaint}, ended: map[string]time.Time{}, done: make(chan struct{})}
	cmd := &exec.Cmd{Path: group.Path, Dir: cwd, Env: environment, Stdin: toolIn, Stdout: toolOut, Stderr: p.complaints, WaitDelay: 100 * time.Millisecond}
	if err := p.family.Start(cmd); err != nil {
		return nil, errors.Join(startError(err), stdin.Close(), stdout.Close())
	}
	read := make(chan struct{})
	go func() {
		defer close(read)
		p.readEvents(stdout, onEvent)
	}()
	go func() {
		defer close(p.done)
		status := p.family.Wait(cmd)
		p.family.Kill()
		_ = stdout.SetReadDeadline(time.Now().Add(patience)) // in case something beyond our reach holds the pipe
		<-read
		stdout.Close()
		stdin.Close()
		onExit(p, fmt.Sprintf("%s%s exited with status %d%s", tool.Prefix, group.Name, status, p.complaints.complaint()))
	}()
	return p, nil
}

func (p *process) readEvents(stdout io.Reader, onEvent func(*process, *event.Event)) {
	reader := bufio.NewReaderSize(stdout, 128<<10)
	for {
		line, size, readErr := store.ReadLine(reader)
		if line = store.TrimLine(line); size > event.MaxLine {
			fmt.Fprintf(p.complaints, "it wrote a line of over %d MiB\n", event.MaxLine>>20)
		} else if e, err := event.Parse(line); err == nil {
			onEvent(p, e)
		} else if len(line) > 0 {
			fmt.Fprintf(p.complaints, "it wrote a line that is %v: %s\n", err, plain.Shorten(string(line), 200))
		}
		if readErr != nil {
			return
		}
	}
}

// send writes a line. If the tool is not there to read it, its exit will say why.
func (p *process) send(request tool.Request) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_, _ = p.stdin.Write(append(event.JSON(request), '\n'))
}

// end closes the tool's input, and kills it if that is not enough.
func (p *process) end(wait time.Duration) {
	p.stdin.Close()
	select {
	case <-p.done:
	case <-time.After(wait):
		p.family.Kill()
		<-p.done
	}
}
