package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/internal/batch"
	"agentd/lib/model"
	"agentd/lib/secret"
)

const (
	deltaInterval = 40 * time.Millisecond
	// emptyRetries is low because a model that has said nothing three times has nothing to say.
	emptyRetries = 2
)

// askModel gets the model's next message into the log, trying again after failures that may pass.
func (r *Runner) askModel(ctx context.Context) (model.Reply, error) {
	endpoint, err := r.endpoint()
	if err != nil {
		return model.Reply{}, err
	}
	r.recordPrompt()
	for failed := 1; ; failed++ {
		request := r.request(r.session.Blob)
		reply, err := r.attempt(ctx, endpoint, request)
		failure, ok := errors.AsType[*model.Failure](err)
		if !ok {
			return reply, err
		}
		if failure.Kind == model.NoImages && request.Image != nil && slices.ContainsFunc(request.Messages, hasImages) {
			r.record(event.Event{Type: event.Notice, Code: event.CodeNoImages, Text: "The model does not take images, so it gets a note for each instead."})
			continue
		}
		retries := r.config.Int(config.Retries)
		if failure.Kind == model.Empty {
			retries = min(retries, emptyRetries)
		}
		if !failure.Retry || failed > retries {
			return reply, err
		}
		delay := failure.Delay(failed)
		r.record(event.Event{Type: event.Notice, Code: event.CodeRetry, Text: fmt.Sprintf(
			"%s Trying again in %s (%d of %d).", sentence(failure.Message), delay.Round(100*time.Millisecond), failed, retries)})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}

func hasImages(m *model.Message) bool { return len(m.Images) > 0 }

func (r *Runner) attempt(ctx context.Context, endpoint model.Endpoint, request model.Request) (model.Reply, error) {
	text, reasoning := r.newDeltas(event.AssistantDelta), r.newDeltas(event.AssistantReasoning)
	reply, err := endpoint.Ask(ctx, request, model.Listener{Reasoning: reasoning.add, Text: func(piece string) {
		reasoning.batcher.Flush() // so that the log keeps their order
		text.add(piece)
	}})
	thought, said := reasoning.close(), text.close()
	if err != nil {
		if thought+said != "" {
			r.record(event.Event{Type: event.AssistantAbandoned, Text: said, Reasoning: thought})
		}
		return reply, err
	}
	for i := range reply.Calls {
		reply.Calls[i].Call = r.newCallID()
	}
	r.record(event.Event{
		Type: event.AssistantMessage, Text: reply.Text, Reasoning: reply.Reasoning,
		Calls: reply.Calls, Usage: reply.Usage, Blocks: reply.Blocks,
	})
	return reply, nil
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
