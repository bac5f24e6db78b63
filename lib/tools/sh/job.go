package sh

import (
	"context"
	"io"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"agentd/lib/event"
	"agentd/lib/internal/batch"
	"agentd/lib/plain"
	"agentd/lib/term"
	"agentd/lib/tool"
)

const (
	outputInterval = 8 * time.Millisecond
	// drain is how long output is waited for after the shell has exited, if something holds the terminal.
	drain        = 50 * time.Millisecond
	pollInterval = 100 * time.Millisecond
)

// job is a command and all that it starts, until the last of them ends.
type job struct {
	call    *tool.Call
	shell   *shell
	batcher *batch.Writer
	killed  atomic.Bool
	// returned is closed when the command has, and ended when nothing of it is left.
	returned, ended chan struct{}
	// lingers and final are set before returned is closed.
	lingers  bool
	final    place
	hasFinal bool

	mu          sync.Mutex
	all, unread term.Capture
	spool       spool
	lastOutput  time.Time
	lastText    string
	// A job.end is written once the job is both announced, by a result that says running, and over.
	announced, over bool
}

func startJob(call *tool.Call, shell *shell, command string) (*job, error) {
	j := &job{call: call, shell: shell, returned: make(chan struct{}), ended: make(chan struct{})}
	j.batcher = batch.NewWriter(outputInterval, j.record)
	if err := shell.run(command); err != nil {
		shell.release()
		return nil, err
	}
	go j.supervise()
	return j, nil
}

func (j *job) record(text string) {
	j.mu.Lock()
	j.all.Write(text)
	j.unread.Write(text)
	j.spool.write(text)
	j.lastOutput, j.lastText = time.Now(), text
	j.mu.Unlock()
	j.call.Emit(event.Event{Type: event.TermOutput, Text: text})
	j.shell.terminal.answerQueries(text)
}

var readBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// pump copies output until the terminal's last holder closes it.
func (j *job) pump(done chan<- struct{}) {
	defer close(done)
	buffer := readBuffers.Get().(*[16 << 10]byte)
	defer readBuffers.Put(buffer)
	_, _ = io.CopyBuffer(j.batcher, struct{ io.Reader }{j.shell.terminal.master}, buffer[:]) // a pty ends with EIO
}

func (j *job) supervise() {
	drained := make(chan struct{})
	go j.pump(drained)
	<-j.shell.exited
	j.final, j.hasFinal = j.shell.finalPlace()
	if j.lingers = j.shell.family.Alive(); j.lingers {
		waitFor(drained, drain)
		j.batcher.Flush()
		close(j.returned)
		for j.shell.family.Alive() {
			time.Sleep(pollInterval)
		}
	}
	// A stranger, such as an ssh master, can hold the terminal for ever. Flush waits out a slow reader
	// of our own, which must lose nothing, and what a pty still holds after that is read in a moment.
	if !waitFor(drained, drain) {
		j.batcher.Flush()
		waitFor(drained, 10*drain)
		j.batcher.Flush()
		waitFor(drained, drain)
	}
	j.shell.terminal.master.Close()
	<-drained
	j.batcher.Close()
	j.mark(&j.over)
	close(j.ended)
	if !j.lingers {
		close(j.returned)
	}
	j.shell.release()
}

func waitFor(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// mark sets announced or over, and writes job.end if that was the second of them.
func (j *job) mark(flag *bool) {
	j.mu.Lock()
	*flag = true
	due := j.announced && j.over
	j.mu.Unlock()
	if !due {
		return
	}
	end := event.Event{Type: event.JobEnd, OK: new(j.shell.status == 0), Data: event.JSON(resultData{Exit: &j.shell.status})}
	if j.killed.Load() {
		end.OK, end.Code = new(false), event.CodeCancelled
	}
	j.call.Emit(end)
}

func (j *job) kill() {
	if !closed(j.ended) {
		j.killed.Store(true)
		j.shell.family.Kill()
		waitFor(j.ended, time.Second)
	}
}

// await returns when done is closed, the job wants input, or the time is up. A cancel kills the job.
func (j *job) await(ctx context.Context, done <-chan struct{}, limit time.Duration) (wantsInput bool) {
	start, deadline := time.Now(), time.After(limit)
	defer j.batcher.Flush()
	for {
		select {
		case <-done:
			return false
		case <-deadline:
			return false
		case <-ctx.Done():
			j.kill()
			return false
		case <-time.After(pollInterval):
			if !closed(j.shell.exited) && j.wantsInput(start) {
				return true
			}
		}
	}
}

var (
	promptEnd    = regexp.MustCompile(`[?:>\])$#] ?(\x1b\[[0-9;?]*[a-zA-Z] ?)*$`)
	paintsScreen = regexp.MustCompile(`\x1b\[[0-9;]*[Hd]`)
)

// How long a job must have been silent before each sign counts.
const (
	quietForRead  = 200 * time.Millisecond
	quietForKeys  = 600 * time.Millisecond
	quietForGuess = 2 * time.Second
)

// wantsInput is sure of a blocked read. A program that polls the terminal can only be guessed at, and
// a guess needs fresh output, so that waiting again after a wrong one really waits.
func (j *job) wantsInput(since time.Time) bool {
	j.mu.Lock()
	spoke, text := j.lastOutput.After(since), plain.Tail(j.lastText, 4096)
	quiet := min(time.Since(j.lastOutput), time.Since(since))
	j.mu.Unlock()
	switch terminal := j.shell.terminal; {
	case quiet >= quietForRead && terminal.hasReader():
		return true
	case terminal.readsKeys():
		repainting := time.Since(since) >= quietForGuess && paintsScreen.MatchString(text)
		return spoke && (quiet >= quietForKeys || repainting)
	default:
		return spoke && quiet >= quietForGuess && promptEnd.MatchString(text)
	}
}
