package agent

import (
	"slices"

	"agentd/lib/event"
	"agentd/lib/store"
)

// withdraw takes a message out of the queue, if the loop has not taken it first.
func (r *Runner) withdraw(request store.Request) {
	r.mail.mu.Lock()
	queued := len(r.mail.queue)
	r.mail.queue = slices.DeleteFunc(r.mail.queue, func(q store.Request) bool { return q.ID == request.Target && q.Type == store.AskMessage })
	found := len(r.mail.queue) < queued
	r.mail.mu.Unlock()
	if !found {
		r.decline(request, event.CodeIgnored, "It was too late to cancel that message.")
		return
	}
	// The message first, so that a crash between the two cannot bring it back.
	r.record(event.Event{Type: event.UserCancel, Request: request.Target, Actor: request.Actor})
	r.record(event.Event{Type: event.UserCancel, Request: request.ID, Actor: request.Actor})
}
