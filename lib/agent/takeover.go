package agent

import (
	"context"
	"slices"
	"sync"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/toolhost"
)

// control says who has the keyboard. While a person does, the loop neither asks the model nor starts a call.
type control struct {
	mu sync.Mutex
	// held maps each call that a person holds to a channel that closes when they hand it back.
	held map[string]chan struct{}
	// handoffs are the calls that a person began, which run beside the loop.
	handoffs sync.WaitGroup
}

// awaitControl returns when no person holds anything, or ctx ends.
func (r *Runner) awaitControl(ctx context.Context) {
	for ctx.Err() == nil {
		var handedBack chan struct{}
		r.control.mu.Lock()
		for _, handedBack = range r.control.held {
			break
		}
		r.control.mu.Unlock()
		if handedBack == nil {
			return
		}
		select {
		case <-handedBack:
		case <-ctx.Done():
		}
	}
}

// hold logs that a person has a call. It reports false if they had it already.
func (r *Runner) hold(call string, request store.Request) bool {
	r.control.mu.Lock()
	defer r.control.mu.Unlock()
	if r.control.held[call] != nil {
		return false
	}
	if r.control.held == nil {
		r.control.held = map[string]chan struct{}{}
	}
	r.control.held[call] = make(chan struct{})
	r.record(event.Event{Type: event.TakeoverStart, Request: request.ID, Actor: request.Actor, Call: call})
	return true
}

// handBack logs that a person no longer has a call. It reports false if they did not.
func (r *Runner) handBack(call string, request store.Request) bool {
	r.control.mu.Lock()
	defer r.control.mu.Unlock()
	handedBack := r.control.held[call]
	if handedBack == nil {
		return false
	}
	r.record(event.Event{Type: event.TakeoverEnd, Request: request.ID, Actor: request.Actor, Call: call})
	delete(r.control.held, call)
	close(handedBack)
	return true
}

// takeOver gives a person a running terminal, by its call, or a screen, by its group's handoff tool.
func (r *Runner) takeOver(ctx context.Context, request store.Request) {
	if request.Call != "" {
		if !r.isLive(request.Call) || !r.hold(request.Call, request) {
			r.decline(request, event.CodeIgnored, "There is nothing to take over in "+request.Call+".")
		} else if !r.isLive(request.Call) { // it ended meanwhile
			r.handBack(request.Call, store.Request{})
		}
		return
	}
	cfg, err := r.source.Load()
	if err != nil {
		r.decline(request, event.CodeBadRequest, sentence(err.Error()))
		return
	}
	group, spec := toolhost.Discover(ctx, cfg, r.standing().Cwd).Handoff(request.Group)
	if spec == nil || len(r.standing().Held) > 0 {
		r.decline(request, event.CodeIgnored, "The "+request.Group+" cannot be taken over now: it is unusable, or a person has control already.")
		return
	}
	call := event.Call{Call: r.newCallID(), Tool: spec.Name, Args: event.JSON(struct{}{})}
	r.record(event.Event{Type: event.ToolCall, Actor: request.Actor, Call: call.Call, Tool: call.Tool, Args: call.Args})
	r.hold(call.Call, request)
	r.control.handoffs.Go(func() { r.run(ctx, cfg, call, group, spec) })
}

// release asks a handoff's tool to finish, whose result then hands back. A terminal is handed back at once.
func (r *Runner) release(request store.Request) {
	for _, call := range r.standing().Held {
		if request.Call != "" && request.Call != call {
			continue
		}
		if !r.host.IsHandoff(call) {
			r.handBack(call, request)
			return
		}
		r.record(event.Event{Type: event.UserInput, Request: request.ID, Actor: request.Actor, Call: call})
		r.host.Release(call)
		return
	}
	r.decline(request, event.CodeIgnored, "There is nothing to hand back.")
}

// endTakeovers is for a stop, after which nobody holds anything.
func (r *Runner) endTakeovers() {
	for _, call := range r.standing().Held {
		if r.host.IsHandoff(call) {
			r.host.EndJobs([]string{call})
		}
		r.handBack(call, store.Request{})
	}
}

func (r *Runner) isLive(call string) bool {
	standing := r.standing()
	return (slices.Contains(standing.Calls, call) && !slices.Contains(standing.Asking, call)) || slices.Contains(standing.Jobs, call)
}
