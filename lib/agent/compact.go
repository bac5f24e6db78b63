package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/model"
	"agentd/share"
)

const (
	// fullPercent of the window starts a compaction. The rest is for the reply, and for error in the estimate.
	fullPercent = 80
	// maxCompactions is how many may fail to make room for one request.
	maxCompactions = 3
	// leastWindow is the smallest window that is inferred from a refusal.
	leastWindow = 4096
	// maxSummaryWords keeps a summary quick to write in a large window.
	maxSummaryWords = 1500
)

// askWithRoom is askModel, after a compaction if the window is nearly full or the model says that it is.
func (r *Runner) askWithRoom(ctx context.Context) (reply model.Reply, err error) {
	if _, err := r.endpoint(); err != nil {
		return reply, err
	}
	r.recordPrompt()
	size, window := recall(r, (*history.History).Size), r.room(ctx)
	// A summary that would free little is not worth asking for, or it would be asked for at every step.
	if window == 0 || size.Tokens < window*fullPercent/100 || size.Loose < window/8 {
		if reply, err = r.askModel(ctx); !isOverflow(err) || !size.Compactable {
			return reply, err
		}
		r.refused = max(leastWindow, size.Tokens)
		window = r.room(ctx)
	}
	for try := range maxCompactions {
		err = r.compact(ctx, window, try)
		if overspent := r.checkCost(); overspent != nil && ctx.Err() == nil {
			return reply, overspent
		}
		if err == nil {
			r.awaitControl(ctx)
			reply, err = r.askModel(ctx)
		}
		if isOverflow(err) {
			r.refused, window = max(leastWindow, window*2/3), window/3
		} else if !errors.Is(err, errSummaryCutOff) {
			return reply, err
		}
	}
	return reply, &ending{event.Failed, event.CodeOverflow, sentence(fmt.Sprintf("%d tries at a summary did not make the conversation fit: %v", maxCompactions, err))}
}

var errSummaryCutOff = errors.New("the summary was cut off at the model's output limit")

func isOverflow(err error) bool {
	failure, ok := errors.AsType[*model.Failure](err)
	return ok && failure.Kind == model.Overflow
}

// room returns the window in tokens, or less if a refusal has shown that it is. It is 0 if unknown.
func (r *Runner) room(ctx context.Context) int {
	if window := r.window(ctx); window > 0 && (r.refused == 0 || window < r.refused) {
		return window
	}
	return r.refused
}

// compact has the conversation summarised. Of the window, the request takes at most two thirds, the
// summary a sixth, and what is carried word for word a quarter. Each try asks for half the words.
func (r *Runner) compact(ctx context.Context, window, try int) error {
	messages, size := r.request(nil).Messages, recall(r, (*history.History).Size)
	bytes := bytesIn(window, size)
	r.record(event.Event{Type: event.Notice, Code: event.CodeCompacting, Text: fmt.Sprintf(
		"Summarising the conversation, which has reached about %d tokens.", size.Tokens)})
	reply, err := r.askAside(ctx, model.Request{System: share.SummaryPrompt, Messages: []*model.Message{{Role: model.User, Text: fmt.Sprintf(
		"<transcript>\n%s\n</transcript>\n\nWrite the summary, in at most %d words.",
		history.Transcript(messages, bytes*2/3-len(share.SummaryPrompt)), max(min(bytes/60, maxSummaryWords)>>try, 30))}}})
	if err != nil {
		return err
	}
	if reply.CutOff { // its end is what was to be done next
		return errSummaryCutOff
	}
	summary := strings.TrimSpace(r.secrets().Redact(reply.Text)) // before the cut, which could halve a secret
	if summary == "" {
		return errors.New("the model gave no summary of the conversation; send a message to try again")
	}
	r.record(event.Event{Type: event.ContextSummary, Text: history.Cut(summary, bytes/6), Work: event.Work{Keep: bytes / 4}})
	return context.Cause(ctx)
}

// bytesIn returns how much of this conversation's kind of text fits in so many tokens.
func bytesIn(tokens int, size history.Size) int {
	return int(float64(tokens) * min(max(float64(size.Bytes)/float64(size.Tokens+1), 1), 3.5))
}
