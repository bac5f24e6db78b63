package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/internal/batch"
	"agentd/lib/model"
	"agentd/lib/provider"
	"agentd/lib/secret"
)

const (
	deltaInterval = 40 * time.Millisecond
	// emptyRetries is low because a model that has said nothing three times has nothing to say.
	emptyRetries = 2
	// briefLimit is a rate limit that is waited out once, even with a fallback, which would start with a cold cache.
	briefLimit = 5 * time.Second
)

// askModel gets the model's next message into the log.
func (r *Runner) askModel(ctx context.Context) (model.Reply, error) {
	return r.persist(ctx, func(endpoint model.Endpoint) (model.Reply, error) {
		r.recordPrompt()
		request := r.requestFor(ctx, endpoint)
		reply, err := r.attempt(ctx, endpoint, request)
		if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Kind == model.NoImages && showsImages(request) {
			r.noteBlind()
			return r.attempt(ctx, endpoint, r.requestFor(ctx, endpoint))
		}
		return reply, err
	})
}

// askAside makes a request that is no part of the conversation, such as for a summary or a plan.
func (r *Runner) askAside(ctx context.Context, request model.Request) (model.Reply, error) {
	return r.persist(ctx, func(endpoint model.Endpoint) (model.Reply, error) { return r.attemptAside(ctx, endpoint, request) })
}

// persist tries the session's model, and at a rate limit each fallback in turn.
func (r *Runner) persist(ctx context.Context, try func(model.Endpoint) (model.Reply, error)) (model.Reply, error) {
	endpoint, err := r.endpoint()
	if err != nil {
		return model.Reply{}, err
	}
	for tried := []model.Origin{endpoint.Origin}; ; {
		// Finding it may ask a server for its model, so that waits until it is needed.
		fallback := sync.OnceValues(func() (model.Endpoint, bool) { return r.fallback(tried) })
		hasNext := func() bool { _, found := fallback(); return found }
		reply, err := r.retry(ctx, hasNext, func() (model.Reply, error) { return try(endpoint) })
		failure, ok := errors.AsType[*model.Failure](err)
		if !ok || !failure.Limited || !hasNext() {
			return reply, err
		}
		if err := r.checkLimits(0); err != nil {
			return reply, err
		}
		next, _ := fallback()
		r.record(event.Event{Type: event.Notice, Code: event.CodeFallback, Text: fmt.Sprintf(
			"%s The session goes on with %s:%s, its fallback; choose %s:%s to go back.", sentence(failure.Message), next.Provider, next.Model, endpoint.Provider, endpoint.Model)})
		r.record(event.Event{Type: event.SessionConfig, Setup: setupOf(next.Origin)})
		endpoint, tried = next, append(tried, next.Origin)
	}
}

// fallback returns the first of the fallbacks that is set up and has not been tried.
func (r *Runner) fallback(tried []model.Origin) (model.Endpoint, bool) {
	for reference := range strings.FieldsFuncSeq(r.config.Get(config.Fallback), func(c rune) bool { return c == ',' }) {
		next, err := provider.Resolve(r.config, provider.Named(r.config, reference))
		if err != nil {
			r.notify(event.CodeFallbackSkipped, sentence("the fallback "+strings.TrimSpace(reference)+" is passed over: "+err.Error()))
		} else if !slices.Contains(tried, next.Origin) {
			return next, true
		}
	}
	return model.Endpoint{}, false
}

// retry tries again after failures that may pass.
func (r *Runner) retry(ctx context.Context, hasFallback func() bool, try func() (model.Reply, error)) (model.Reply, error) {
	for failed := 1; ; failed++ {
		reply, err := try()
		failure, ok := errors.AsType[*model.Failure](err)
		if !ok {
			return reply, err
		}
		retries, delay := r.config.Int(config.Retries), failure.Delay(failed)
		if failure.Kind == model.Empty {
			retries = min(retries, emptyRetries)
		}
		if !failure.Retry || failed > retries || (failure.Limited && (failed > 1 || delay > briefLimit) && hasFallback()) {
			return reply, err
		}
		if err := r.checkLimits(0); err != nil { // a failed attempt may have been billed
			return reply, err
		}
		r.record(event.Event{Type: event.Notice, Code: event.CodeRetry, Text: fmt.Sprintf(
			"%s Trying again in %s (%d of %d).", sentence(failure.Message), delay.Round(100*time.Millisecond), failed, retries)})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}

func (r *Runner) attempt(ctx context.Context, endpoint model.Endpoint, request model.Request) (model.Reply, error) {
	text, reasoning := r.newDeltas(event.AssistantDelta), r.newDeltas(event.AssistantReasoning)
	reply, err := endpoint.Ask(ctx, request, model.Listener{Notice: r.notify, Reasoning: reasoning.add, Text: func(piece string) {
		reasoning.batcher.Flush() // so that the log keeps their order
		text.add(piece)
	}})
	thought, said := reasoning.close(), text.close()
	defer r.observe(ctx, endpoint, reply, err)
	if err != nil {
		if thought+said != "" {
			r.record(event.Event{Type: event.AssistantAbandoned, Text: said, Reasoning: thought})
		}
		r.recordUsage(endpoint, request, reply)
		return model.Reply{}, err
	}
	for i := range reply.Calls {
		reply.Calls[i].Call = r.newCallID()
	}
	reply.Usage = r.charge(endpoint.Origin, request, reply)
	r.record(event.Event{
		Type: event.AssistantMessage, Text: reply.Text, Reasoning: reply.Reasoning,
		Calls: reply.Calls, Usage: reply.Usage, Blocks: reply.Blocks,
	})
	return reply, nil
}

func (r *Runner) attemptAside(ctx context.Context, endpoint model.Endpoint, request model.Request) (model.Reply, error) {
	reply, err := endpoint.Ask(ctx, request, model.Listener{})
	r.recordUsage(endpoint, request, reply)
	r.observe(ctx, endpoint, reply, err)
	return reply, err
}

// recordUsage charges for a request that has no assistant.message, unless it was refused before any work was done.
func (r *Runner) recordUsage(endpoint model.Endpoint, request model.Request, reply model.Reply) {
	if reply.Begun {
		r.record(event.Event{Type: event.ModelUsage, Usage: r.charge(endpoint.Origin, request, reply)})
	}
}

func (r *Runner) notify(code event.Code, text string) {
	r.record(event.Event{Type: event.Notice, Code: code, Text: text})
}

// warnedShort holds each session and model that has had the warning, which would otherwise come at every step.
var warnedShort sync.Map

func (r *Runner) observe(ctx context.Context, endpoint model.Endpoint, reply model.Reply, err error) {
	if warning := provider.Observe(ctx, endpoint, reply, err); warning != "" {
		if _, warned := warnedShort.LoadOrStore([2]any{r.session.ID, endpoint.Origin}, true); !warned {
			r.notify(event.CodeShortInput, warning)
		}
	}
}

// deltas logs a stream of text in pieces large enough to read.
type deltas struct {
	batcher *batch.Writer
	whole   strings.Builder
	finish  func()
}

func (r *Runner) newDeltas(kind event.Type) *deltas {
	var redacting secret.Stream
	record := func(text string) {
		if text != "" {
			r.record(event.Event{Type: kind, Text: text})
		}
	}
	return &deltas{
		batcher: batch.NewWriter(deltaInterval, func(text string) { record(redacting.Write(r.secrets(), text)) }),
		finish:  func() { record(redacting.Flush(r.secrets())) },
	}
}

func (d *deltas) add(piece string) {
	d.whole.WriteString(piece)
	_, _ = d.batcher.Write([]byte(piece)) // it never fails
}

func (d *deltas) close() string {
	d.batcher.Close()
	d.finish()
	return d.whole.String()
}
