// Package agent runs sessions. loop.go has the loop, and call.go the one path that every call takes.
//
// A Runner decides nothing from memory that it could not decide again from the log and the inbox, so
// it can be killed at any moment and another can go on.
package agent

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/secret"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/toolhost"
)

// Runner is the one writer of a session's log.
type Runner struct {
	source  config.Source
	session store.Session
	*recorder
	mail    mail
	control control
	host    toolhost.Host
	opener  *secret.Opener
	// crashes holds news of tools that ended unasked, until the next step.
	crashes chan string
	// usedTools says that the model may be counting on state that a tool holds.
	usedTools   atomic.Bool
	frameBudget atomic.Int64

	// config is read afresh for each turn.
	config *config.Config
	turnState
}

// turnState lasts for one turn.
type turnState struct {
	catalog  toolhost.Catalog
	prompted bool
	// shelf holds the groups that wait to be loaded, and wanted those that the model has loaded.
	shelf, wanted []string
	// refused is the size in tokens of the smallest request that overflowed, or 0.
	refused int
	// spentBefore is what the session had spent when the turn began, and spentLast at its last step.
	spentBefore, spentLast status.Spent
	repeats                repeats
	plan                   plan
}

// Attach takes a session's lock, or returns store.ErrLocked. The caller must then call Serve.
func Attach(source config.Source, session store.Session) (*Runner, error) {
	// Not Load: a bad setting is for the thread to report, at the turn that needs it.
	cfg, err := source.Read()
	if err != nil {
		return nil, err
	}
	r := &Runner{source: source, session: session, config: cfg, crashes: make(chan string, 16)}
	if r.opener, err = secret.NewOpener(); err != nil {
		return nil, err
	}
	if r.recorder, err = openRecorder(session, cfg.Redactor()); err != nil {
		return nil, err
	}
	if r.standing().Format > event.Format {
		return nil, errors.Join(ErrNewerFormat, r.log.Close())
	}
	r.frameBudget.Store(cfg.Bytes(config.FrameBudget))
	r.mail.box, r.mail.arrived = session.Mailbox(), make(chan struct{}, 1)
	r.host.Emit, r.host.OnCrash = r.recordFromTool, r.noteCrash
	return r, nil
}

// Until says when a runner leaves. With neither field set, it stays until its context ends.
type Until struct {
	// Idle is how long it waits for mail while no job is running.
	Idle time.Duration
	// Request is the id of a message. It leaves when the turn that took the message has ended.
	Request string
}

// Serve carries out the session's mail, then detaches. If ctx ends during a turn, the turn is interrupted.
func (r *Runner) Serve(ctx context.Context, until Until) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort = abort
	if err := r.begin(); err != nil {
		return errors.Join(err, r.detach())
	}
	stopReading := r.readMail(ctx)
	r.work(ctx, until)
	stopReading()
	abort(nil)
	r.control.handoffs.Wait()
	err := r.detach()
	if cause := context.Cause(ctx); isFatal(cause) {
		return cause
	}
	return err
}

func isFatal(err error) bool {
	_, unwritable := errors.AsType[*store.WriteError](err)
	return unwritable || errors.Is(err, store.ErrRemoved)
}

func (r *Runner) work(ctx context.Context, until Until) {
	idleSince := time.Now()
	for ctx.Err() == nil && !r.handled(until.Request) {
		if r.takeNext(ctx) {
			idleSince = time.Now()
			continue
		}
		var look <-chan time.Time
		if until.Idle > 0 {
			if standing := r.standing(); standing.Unsettled() {
				idleSince = time.Now()
			} else if time.Since(idleSince) >= until.Idle {
				return
			}
			look = time.After(min(until.Idle, time.Second))
		}
		select {
		case <-r.mail.arrived:
		case <-look:
		case <-ctx.Done():
		}
	}
}

// begin logs the attachment, and closes whatever the last runner left open.
func (r *Runner) begin() error {
	if err := errors.Join(os.RemoveAll(r.session.Staging()), os.Mkdir(r.session.Staging(), store.FolderMode)); err != nil {
		return &store.WriteError{Cause: err}
	}
	before := r.standing()
	if before.Seq == 0 { // a folder made by hand
		start, err := startEvent(r.config, event.Setup{})
		if err != nil {
			return err
		}
		r.record(start)
	}
	if before.TurnOpen {
		r.chargeInterrupted()
	}
	r.record(event.Event{Type: event.SessionAttach, SealKey: r.opener.PublicKey()})
	r.settle()
	if before.TurnOpen {
		r.record(event.Event{Type: event.TurnEnd, Reason: event.Interrupted, Text: "The runner ended without warning. Send a message to go on."})
	}
	if before.SealKey != "" { // it never detached
		r.record(toolsEnded(restarted))
	}
	return r.failure()
}

// settle gives a result to each open call, and an end to each job, when no tool is left to do it.
func (r *Runner) settle() {
	standing := r.standing()
	for _, call := range standing.Calls {
		text := history.Interrupted
		if r.neverStarted(call) {
			text = history.NeverStarted
		} else if call == standing.Question {
			text = unanswered
		}
		r.record(failedResult(call, event.CodeInterrupted, text))
	}
	for _, call := range standing.Held {
		r.record(event.Event{Type: event.TakeoverEnd, Call: call})
	}
	for _, call := range standing.Jobs {
		r.record(event.Event{Type: event.JobEnd, Call: call, OK: new(false), Code: event.CodeInterrupted})
	}
}

const restarted = "The tools were restarted: earlier jobs have ended, and exported variables are gone."

// toolsEnded is the one kind of notice that the model is told too.
func toolsEnded(text string) event.Event {
	return event.Event{Type: event.Notice, Code: event.CodeToolsEnded, Text: text}
}

func (r *Runner) noteCrash(how string) {
	select {
	case r.crashes <- how + ". Its jobs and state are gone, and it will be started again when needed.":
	default:
	}
}

func (r *Runner) reportCrashes() {
	for len(r.crashes) > 0 {
		r.record(toolsEnded(<-r.crashes))
	}
}

func (r *Runner) detach() error {
	r.host.Close()
	detach := event.Event{Type: event.SessionDetach}
	if r.usedTools.Load() {
		detach.Code, detach.Text = event.CodeToolsEnded, restarted
	}
	r.record(detach)
	err := errors.Join(os.RemoveAll(r.session.Staging()), r.close())
	// Mail that came before the unlock found the session attached, so nobody else will look at it.
	// After a failed write, waking agentd would only have it fail again, without end.
	if unread, _ := r.mail.box.Read(); !r.everFailed() && (len(unread) > 0 || r.mail.waiting()) {
		r.session.Wake()
	}
	return err
}
