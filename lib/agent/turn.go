package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/store"
)

// takeNext carries out the first request in the queue, and reports whether there was one.
func (r *Runner) takeNext(ctx context.Context) bool {
	request, ok := r.mail.take(store.AskMessage, store.AskConfigure, store.AskStop)
	switch {
	case !ok:
	case request.Type == store.AskStop:
		r.stop(request, r.standing().Jobs)
	case request.Type == store.AskConfigure:
		r.configure(request)
	default:
		r.turn(ctx, request)
	}
	return ok
}

func (r *Runner) turn(ctx context.Context, first store.Request) {
	olderJobs := r.standing().Jobs
	ctx, cancel := r.mail.stoppable(ctx)
	defer cancel(nil)
	if err := r.prepareTurn(ctx); err != nil {
		cancel(err)
	}
	err := r.recordRequest(ctx, first)
	if err == nil || ctx.Err() != nil {
		err = r.loop(ctx)
	}
	if errors.Is(err, errStopped) {
		r.finishStop(ctx, olderJobs)
	}
	r.endTurn(err)
}

// finishStop keeps the messages that were sent before the stop, and ends the jobs that the turn started.
func (r *Runner) finishStop(ctx context.Context, olderJobs []string) {
	for {
		request, ok := r.mail.take(store.AskMessage, store.AskConfigure, store.AskStop)
		if !ok {
			return
		}
		if request.Type == store.AskStop {
			r.stop(request, slices.DeleteFunc(slices.Clone(r.standing().Jobs), func(job string) bool { return slices.Contains(olderJobs, job) }))
			return
		}
		_ = r.recordRequest(ctx, request) // with ctx ended it runs nothing, so nothing can fail
	}
}

func (r *Runner) stop(request store.Request, jobs []string) {
	r.record(event.Event{Type: event.UserStop, Request: request.ID, Actor: request.Actor})
	r.endTakeovers()
	if len(jobs) > 0 {
		r.host.EndJobs(jobs)
		r.record(toolsEnded("Stop ended these jobs: " + strings.Join(jobs, ", ") + "."))
	}
}

// ending is an error that says how a turn's end is to be logged.
type ending struct {
	reason event.Reason
	code   event.Code
	text   string
}

func (e *ending) Error() string { return e.text }

func (r *Runner) endTurn(err error) {
	end := event.Event{Type: event.TurnEnd, Reason: event.Failed}
	known, isEnding := errors.AsType[*ending](err)
	failure, isFailure := errors.AsType[*model.Failure](err)
	switch unwritable := r.failure(); {
	case unwritable != nil:
		r.host.Close()
		r.tryAgain()
		r.settle()
		end.Text = sentence(unwritable.Error())
	case err == nil:
		end.Reason = event.Done
	case errors.Is(err, errStopped):
		end.Reason = event.Stopped
	case errors.Is(err, context.Canceled):
		end.Reason, end.Text = event.Interrupted, "The runner was shut down. Send a message to go on."
	case isEnding:
		end.Reason, end.Code, end.Text = known.reason, known.code, known.text
	case isFailure && failure.Kind == model.BadKey:
		end.Code, end.Text = event.CodeBadKey, sentence(err.Error())
	default:
		end.Text = sentence(err.Error())
	}
	r.record(end)
	_ = r.commit() // a failure aborts the runner, which reports it
}

// sentence dresses an error's text for the thread.
func sentence(text string) string {
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
