package tool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/store"
)

// ErrCallFailed is what Serve returns if any result was not ok.
var ErrCallFailed = errors.New("a call failed")

// output serialises a group's events. A failed write means that the reader is gone, which ends Serve.
type output struct {
	mu     sync.Mutex
	writer io.Writer
	buffer []byte
	abort  context.CancelCauseFunc
}

func (o *output) write(e *event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line, err := event.AppendLine(o.buffer[:0], e)
	if err == nil {
		o.buffer = line
		_, err = o.writer.Write(line)
	}
	if err != nil {
		o.abort(err)
	}
}

// pending is a call that has been read and has no result yet.
type pending struct {
	call       *Call
	unreadable error
	ctx        context.Context
	cancel     context.CancelFunc
}

type server struct {
	group *Group
	out   *output
	open  sync.Map // call id to *pending
}

// Serve carries out the calls on in, one at a time and in order, until in ends or ctx does. Only
// neighbours that are marked parallel, and that the group can run so, overlap.
func Serve(ctx context.Context, group *Group, in io.Reader, out io.Writer) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if group.Close != nil {
		defer group.Close()
	}
	for i := range group.Tools {
		if err := group.Tools[i].Prepare(); err != nil {
			return err
		}
	}
	s := &server{group: group, out: &output{writer: out, abort: abort}}
	queue := make(chan *pending, 64)
	go s.read(ctx, in, queue)
	failed := s.work(ctx, queue)
	if err := context.Cause(ctx); err != nil || !failed {
		return err
	}
	return ErrCallFailed
}

// work returns when no call is left running, and reports whether any failed.
func (s *server) work(ctx context.Context, queue <-chan *pending) bool {
	var failed atomic.Bool
	var reading sync.WaitGroup
	for {
		var next *pending
		select {
		case <-ctx.Done():
		case next = <-queue:
		}
		carryOut := func() {
			if !s.carryOut(next) {
				failed.Store(true)
			}
		}
		if next != nil && s.mayOverlap(next.call) {
			reading.Go(carryOut)
			continue
		}
		if reading.Wait(); next == nil {
			return failed.Load()
		}
		carryOut()
	}
}

func (s *server) mayOverlap(call *Call) bool {
	return call.Parallel && s.group.Parallel && slices.ContainsFunc(s.group.Tools, func(t Tool) bool { return t.Name == call.Tool && t.ReadOnly })
}

// read queues calls, and acts on control lines at once.
func (s *server) read(ctx context.Context, in io.Reader, queue chan<- *pending) {
	defer close(queue)
	reader := bufio.NewReader(in)
	for calls, atEnd := 0, false; !atEnd; {
		line, size, err := store.ReadLine(reader)
		atEnd = err != nil
		if line = store.TrimLine(line); len(line) == 0 && size <= event.MaxLine {
			continue
		}
		next := &pending{call: &Call{out: s.out}}
		request := &next.call.Request
		if size > event.MaxLine {
			next.unreadable = fmt.Errorf("the line is over the limit of %d MiB", event.MaxLine>>20)
		} else if json.Unmarshal(line, request, event.Lenient) != nil {
			next.unreadable = errors.New(`the line is not a JSON object such as {"tool":"NAME","args":{}}`)
		} else if request.Type == Cancel || request.Type == Input || request.Type == Release {
			s.control(*request)
			continue
		}
		if calls++; request.Call == "" {
			request.Call = fmt.Sprint("c", calls)
		}
		next.ctx, next.cancel = context.WithCancel(ctx)
		s.open.Store(request.Call, next)
		select {
		case queue <- next:
		case <-ctx.Done():
			return
		}
	}
}

func (s *server) control(request Request) {
	if open, ok := s.open.Load(request.Call); ok && request.Type == Cancel {
		open.(*pending).cancel()
	}
	if s.group.OnControl != nil {
		s.group.OnControl(request)
	}
}

func (s *server) carryOut(next *pending) (ok bool) {
	defer next.cancel()
	defer s.open.CompareAndDelete(next.call.Call, next)
	result, err := s.run(next)
	if err != nil {
		result = Result{Failed: true, Text: err.Error()}
	}
	e := event.Event{Type: event.ToolResult, OK: new(!result.Failed), Text: result.Text, Blob: result.Blob, Running: result.Running}
	e.Cwd = result.Cwd
	if result.Failed && next.ctx.Err() != nil {
		e.Code = event.CodeCancelled
	}
	if result.Data != nil {
		e.Data = event.JSON(result.Data)
	}
	next.call.Emit(e)
	if result.Then != nil {
		result.Then()
	}
	return !result.Failed
}

func (s *server) run(next *pending) (Result, error) {
	if err := errors.Join(next.unreadable, s.group.Unusable, next.ctx.Err()); err != nil {
		return Result{}, err
	}
	call := next.call
	if len(call.Args) == 0 {
		call.Args = jsontext.Value("{}")
	}
	var names []string
	for _, t := range s.group.Tools {
		if names = append(names, t.Name); t.Name != call.Tool {
			continue
		}
		if err := t.Admit(call.Args); err != nil {
			return Result{}, err
		}
		return t.run(next.ctx, call)
	}
	return Result{}, fmt.Errorf("there is no tool %q here; there are: %s", call.Tool, strings.Join(names, ", "))
}

// Admit is Check, and also refuses a change that holds a redaction marker.
func (s *Spec) Admit(args jsontext.Value) error {
	if err := s.Check(args); err != nil {
		return err
	}
	if !s.ReadOnly && secret.HasMarker(string(event.JSON(args))) {
		return secret.ErrMarker
	}
	return nil
}
