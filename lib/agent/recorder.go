package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/model"
	"agentd/lib/secret"
	"agentd/lib/status"
	"agentd/lib/store"
)

// recorder appends to the log and keeps the folds up to date with it.
//
// A failed write is sticky and aborts the runner, so callers need not check each one. What must not
// happen unrecorded calls commit first.
type recorder struct {
	log   *store.Log
	abort context.CancelCauseFunc

	mu       sync.Mutex
	redactor *secret.Redactor
	status   status.Status
	history  *history.History
	film     film
	done     map[string]bool // ids of the requests that have been carried out
	lastCall int
	outputs  map[string]*output
	err      error
	failed   bool
}

func openRecorder(session store.Session, redactor *secret.Redactor) (_ *recorder, err error) {
	r := &recorder{redactor: redactor, history: history.New(), done: map[string]bool{}, outputs: map[string]*output{}}
	r.log, err = session.Attach(r.apply)
	return r, err
}

func (r *recorder) apply(e *event.Event) {
	r.status.Apply(e)
	r.history.Apply(e)
	r.film.apply(e)
	if e.Request != "" {
		r.done[e.Request] = true
	}
	r.noteCall(e.Call)
	for _, call := range e.Calls {
		r.noteCall(call.Call)
	}
}

func (r *recorder) noteCall(id string) {
	if id == "" {
		return
	}
	if number, err := strconv.Atoi(strings.TrimPrefix(id, "c")); err == nil {
		r.lastCall = max(r.lastCall, number)
	}
}

func (r *recorder) newCallID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastCall++
	return "c" + strconv.Itoa(r.lastCall)
}

func (r *recorder) record(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.append(e)
}

// append needs mu.
func (r *recorder) append(e event.Event) {
	if r.err != nil {
		return
	}
	written, err := r.log.Append(e, r.redactor)
	if err != nil {
		r.fail(err)
		return
	}
	r.apply(written)
}

// fail needs mu.
func (r *recorder) fail(err error) {
	if _, ok := errors.AsType[*store.WriteError](err); !ok {
		err = &store.WriteError{Cause: err}
	}
	r.err, r.failed = err, true
	r.abort(err)
}

// commit returns nil only if everything recorded so far is on disk.
func (r *recorder) commit() error {
	err := r.log.Sync()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.fail(err)
	}
	return r.err
}

func (r *recorder) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// tryAgain lets the log take a turn's last words, in the space that the failure released.
func (r *recorder) tryAgain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = nil
}

func (r *recorder) everFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}

func (r *recorder) standing() status.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

func (r *recorder) neverStarted(call string) bool { return slices.Contains(r.standing().Asking, call) }

func (r *recorder) handled(request string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.done[request]
}

func (r *recorder) awaitsModel() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.AwaitsModel()
}

func (r *recorder) request(image func(string) ([]byte, error)) model.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Request(image)
}

func (r *recorder) secrets() *secret.Redactor {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.redactor
}

func (r *recorder) setSecrets(redactor *secret.Redactor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.redactor = redactor
}
