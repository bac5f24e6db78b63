package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"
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
	folds
	outputs map[string]*output
	err     error
	failed  bool
}

func openRecorder(session store.Session, redactor *secret.Redactor) (_ *recorder, err error) {
	r := &recorder{redactor: redactor, outputs: map[string]*output{}}
	r.log, err = session.Resume(func() (seq, offset int64, err error) {
		offset, err = r.restore(session)
		return r.status.Seq, offset, err
	})
	return r, err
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
	r.log.SaveSnapshot(&r.folds, max(snapshotEvery, 4*r.log.SnapshotSize()))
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

// recall reads the history, which only a holder of mu may touch.
func recall[T any](r *Runner, read func(*history.History) T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return read(r.history)
}

// close leaves a snapshot for the next runner, and unlocks the log.
func (r *recorder) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.failed {
		r.log.SaveSnapshot(&r.folds, snapshotAtClose)
	}
	return r.log.Close()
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
