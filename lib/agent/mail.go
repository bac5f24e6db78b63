package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"agentd/lib/event"
	"agentd/lib/store"
)

// errStopped is why a turn's context ends when a person stops it.
var errStopped = errors.New("stopped")

// mail holds the requests that wait for the loop. Approvals and typed input do not wait, and a stop
// both waits its turn and cancels the work before it.
type mail struct {
	box     *store.Mailbox
	arrived chan struct{}

	mu       sync.Mutex
	queue    []store.Request
	stopTurn context.CancelCauseFunc
	// questions has a channel for each call that waits for approval.
	questions map[string]chan store.Request
}

// readMail takes in the inbox, now and as it grows, until stop is called.
func (r *Runner) readMail(ctx context.Context) (stop func()) {
	changed, unwatch := store.Watch(r.session.Inbox())
	r.collect(ctx)
	quit := make(chan struct{})
	var reading sync.WaitGroup
	reading.Go(func() {
		for {
			select {
			case <-quit:
				return
			case <-changed:
			}
			if !r.session.Exists() {
				r.abort(store.ErrRemoved)
			}
			r.collect(ctx)
		}
	})
	return func() {
		unwatch()
		close(quit)
		reading.Wait()
	}
}

func (r *Runner) collect(ctx context.Context) {
	requests, _ := r.mail.box.Read() // what was not read is tried again within a second
	for _, request := range requests {
		switch {
		case r.handled(request.ID):
		case request.Invalid != nil:
			r.decline(request, event.CodeBadRequest, "A line in the inbox was skipped: "+request.Invalid.Error()+".")
		case request.Type == store.AskApproval:
			r.deliverAnswer(request)
		case request.Type == store.AskInput:
			r.deliverInput(request)
		case request.Type == store.AskTakeover:
			r.takeOver(ctx, request)
		case request.Type == store.AskRelease:
			r.release(request)
		case request.Type == store.AskCancel:
			r.withdraw(request)
		default:
			r.mail.add(request)
		}
	}
}

// decline logs a request that has no effect, so that it is not taken up again.
func (r *Runner) decline(request store.Request, code event.Code, why string) {
	r.record(event.Event{Type: event.Notice, Request: request.ID, Actor: request.Actor, Code: code, Text: why})
}

// deliverInput logs only that something was typed. The terminal's echo shows the rest, if it is meant to be seen.
func (r *Runner) deliverInput(request store.Request) {
	keys, err := r.opener.Open(request.Sealed)
	if err == nil && !r.isLive(request.Call) {
		err = errors.New("its command has ended")
	}
	if err != nil {
		r.decline(request, event.CodeIgnored, fmt.Sprintf("Input for %s was dropped: %v.", request.Call, err))
		return
	}
	r.record(event.Event{Type: event.UserInput, Request: request.ID, Actor: request.Actor, Call: request.Call})
	if r.failure() == nil {
		r.host.Type(request.Call, keys)
	}
}

func (m *mail) add(request store.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(m.queue, func(queued store.Request) bool { return queued.ID == request.ID }) {
		return
	}
	m.queue = append(m.queue, request)
	if request.Type == store.AskStop && m.stopTurn != nil {
		m.stopTurn(errStopped)
	}
	store.Signal(m.arrived)
}

// take removes and returns the first request if it is of one of these types.
func (m *mail) take(types ...store.Ask) (request store.Request, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.queue) == 0 || !slices.Contains(types, m.queue[0].Type) {
		return request, false
	}
	request, m.queue = m.queue[0], m.queue[1:]
	return request, true
}

func (m *mail) waiting() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.queue) > 0
}

// stoppable returns a context that a stop cancels, including one that is already queued.
func (m *mail) stoppable(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, m.stopTurn = context.WithCancelCause(ctx)
	if slices.ContainsFunc(m.queue, func(queued store.Request) bool { return queued.Type == store.AskStop }) {
		m.stopTurn(errStopped)
	}
	return ctx, m.stopTurn
}
