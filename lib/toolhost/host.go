package toolhost

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"agentd/lib/event"
	"agentd/lib/tool"
)

// afterglow is how long after its result a call may still send a frame, so that no result waits for a picture.
const afterglow = 3 * time.Second

// Host runs the tools of one session. It guarantees that each call ends with exactly one result, and
// each job with one job.end, whatever the tool does.
type Host struct {
	// Emit gets every event that a tool may write about its own calls. It is called from many goroutines.
	Emit func(*event.Event)
	// OnCrash hears that a persistent tool has ended unasked.
	OnCrash func(how string)

	mu         sync.Mutex
	processes  map[*process]bool
	persistent map[string]*process
	calls      map[string]*call
}

// call is kept from its request until its result, or until its job ends.
type call struct {
	process *process
	handoff bool
	result  *event.Event
	// These close in turn: the request is written, the result is emitted, nothing more will come.
	sent, answered, over chan struct{}
}

// Run carries out a call and returns its result, which has been emitted. Ending ctx cancels the call.
func (h *Host) Run(ctx context.Context, group *Group, request tool.Request, environment func() []string) *event.Event {
	c, err := h.open(group, request, environment)
	if err != nil {
		result := failure(event.ToolResult, request.Call, "", fmt.Sprintf("%s%s did not start: %v", tool.Prefix, group.Name, err))
		h.Emit(result)
		return result
	}
	defer context.AfterFunc(ctx, func() { h.cancel(request.Call, c, c.answered) })()
	c.process.send(request)
	close(c.sent)
	if !group.Persistent {
		c.process.stdin.Close()
	}
	<-c.answered
	return c.result
}

func failure(kind event.Type, call string, code event.Code, text string) *event.Event {
	return &event.Event{Type: kind, Call: call, OK: new(false), Code: code, Text: text}
}

func (h *Host) open(group *Group, request tool.Request, environment func() []string) (*call, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.processes, h.persistent, h.calls = map[*process]bool{}, map[string]*process{}, map[string]*call{}
	}
	p := h.persistent[group.Name]
	if p == nil {
		var err error
		if p, err = startProcess(group, request.Cwd, environment(), h.onEvent, h.onExit); err != nil {
			return nil, err
		}
		if h.processes[p] = true; group.Persistent {
			h.persistent[group.Name] = p
		}
	}
	c := &call{process: p, sent: make(chan struct{}), answered: make(chan struct{}), over: make(chan struct{})}
	c.handoff = slices.ContainsFunc(group.Tools, func(spec tool.Spec) bool { return spec.Name == request.Tool && spec.Handoff })
	h.calls[request.Call] = c
	return c, nil
}

// cancel asks a tool to end a call or job, and ends the tool if done is not closed soon.
func (h *Host) cancel(id string, c *call, done <-chan struct{}) {
	if c.process.group.Persistent {
		go func() {
			<-c.sent
			c.process.send(tool.Request{Type: tool.Cancel, Call: id})
		}()
		select {
		case <-done:
			return
		case <-time.After(patience):
		}
	}
	c.process.end(0)
}

func (h *Host) onEvent(p *process, e *event.Event) {
	h.mu.Lock()
	if e.Call == "" {
		if own := h.callsOf(p); len(own) == 1 {
			e.Call = own[0]
		}
	}
	c := h.calls[e.Call]
	h.mu.Unlock()
	if c == nil && e.Type == event.ScreenFrame && time.Since(p.ended[e.Call]) < afterglow {
		h.Emit(&event.Event{Type: e.Type, Call: e.Call, Blob: e.Blob, Screen: e.Screen})
	}
	if c == nil || c.process != p || !e.Type.FromTool() {
		return
	}
	// Only this process's goroutine touches c.result.
	if answered := c.result != nil; (e.Type == event.ToolResult && answered) || (e.Type == event.JobEnd && !answered) {
		return
	}
	e.Request, e.Actor, e.Setup = "", "", event.Setup{Cwd: e.Cwd}
	if e.Type == event.ToolResult {
		e.OK, e.Running = new(e.Succeeded()), e.Running && p.group.Persistent
	}
	h.Emit(e)
	if e.Type == event.JobEnd || (e.Type == event.ToolResult && !e.Running) {
		h.mu.Lock()
		delete(h.calls, e.Call)
		h.mu.Unlock()
		maps.DeleteFunc(p.ended, func(_ string, at time.Time) bool { return time.Since(at) > afterglow })
		p.ended[e.Call] = time.Now()
		close(c.over)
	}
	if e.Type == event.ToolResult {
		c.result = e
		close(c.answered)
	}
}

func (h *Host) callsOf(p *process) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.calls)), func(id string) bool { return h.calls[id].process != p })
}

func (h *Host) onExit(p *process, how string) {
	h.mu.Lock()
	crashed := h.persistent[p.group.Name] == p
	if delete(h.processes, p); crashed {
		delete(h.persistent, p.group.Name)
	}
	unfinished := h.callsOf(p)
	h.mu.Unlock()
	if crashed {
		h.OnCrash(how)
	}
	for _, id := range unfinished {
		// Of these two, the one that does not apply is dropped.
		h.onEvent(p, failure(event.ToolResult, id, event.CodeInterrupted, "[no result, and its effects are unknown: "+how+"]"))
		h.onEvent(p, failure(event.JobEnd, id, event.CodeInterrupted, ""))
	}
}

// Type passes what a person typed to a call that is running.
func (h *Host) Type(id, keys string) { h.control(tool.Request{Type: tool.Input, Call: id, Text: keys}) }

// Release tells a handoff that the person has finished.
func (h *Host) Release(id string) { h.control(tool.Request{Type: tool.Release, Call: id}) }

func (h *Host) control(line tool.Request) {
	if c := h.find(line.Call); c != nil && c.process.group.Persistent {
		<-c.sent
		c.process.send(line)
	}
}

// IsHandoff reports whether a running call is one of a handoff tool.
func (h *Host) IsHandoff(id string) bool {
	c := h.find(id)
	return c != nil && c.handoff
}

func (h *Host) find(id string) *call {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.calls[id]
}

// EndJobs ends jobs, and waits until they have.
func (h *Host) EndJobs(ids []string) {
	var ending sync.WaitGroup
	h.mu.Lock()
	for _, id := range ids {
		if c := h.calls[id]; c != nil {
			ending.Go(func() { h.cancel(id, c, c.over) })
		}
	}
	h.mu.Unlock()
	ending.Wait()
}

// Close ends every tool, and all that they started.
func (h *Host) Close() {
	var ending sync.WaitGroup
	h.mu.Lock()
	clear(h.persistent)
	for p := range h.processes {
		ending.Go(func() { p.end(patience) })
	}
	h.mu.Unlock()
	ending.Wait()
}
