package agent

import (
	"context"
	"errors"

	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/store"
)

// loop is the agent: take the mail, ask the model, run its calls, and again until it has no more.
func (r *Runner) loop(ctx context.Context) error {
	for step := 0; ; step++ {
		err := r.takeMessages(ctx)
		if ctx.Err() != nil || !recall(r, (*history.History).AwaitsModel) {
			return errors.Join(context.Cause(ctx), err)
		}
		if step == 0 {
			if err := r.makePlan(ctx); err != nil {
				return err
			}
		}
		if err := r.checkLimits(step); err != nil {
			return err
		}
		reply, err := r.askWithRoom(ctx)
		if err != nil {
			return err
		}
		if reply.CutOff && len(reply.Calls) == 0 {
			return &ending{reason: event.Limit, text: `The reply reached the model's output limit. Send "continue" for the rest.`}
		}
		r.followPlan(reply)
		r.watchForLoops(r.callAll(ctx, reply))
	}
}

// takeMessages logs the messages that are waiting, and runs those that are commands. It returns an
// ending if the last of them was a command that failed.
func (r *Runner) takeMessages(ctx context.Context) (err error) {
	r.awaitControl(ctx)
	r.reportCrashes()
	for ctx.Err() == nil {
		request, ok := r.mail.take(store.AskMessage, store.AskConfigure)
		if !ok {
			break
		}
		err = r.recordRequest(ctx, request)
	}
	return err
}

func (r *Runner) recordRequest(ctx context.Context, request store.Request) error {
	if request.Type == store.AskConfigure {
		r.configure(request)
		return nil
	}
	r.record(event.Event{Type: event.UserMessage, Request: request.ID, Actor: request.Actor, Text: request.Text, Context: request.Context, Images: request.Images})
	r.repeats, r.plan.interrupted = repeats{}, true
	command, isCommand := event.Command(request.Text)
	if !isCommand || ctx.Err() != nil {
		return nil
	}
	// A person who runs a command is there to stop it, so it is waited for.
	args := event.JSON(map[string]any{"command": command, "wait_s": 86400})
	if result := r.call(ctx, event.Call{Call: r.newCallID(), Tool: "bash", Args: args}, false)(); !result.Succeeded() {
		return &ending{reason: event.Failed, code: event.CodeCommandFailed}
	}
	return nil
}
