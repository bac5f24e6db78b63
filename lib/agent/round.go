package agent

import (
	"context"
	"sync"
	"time"

	"agentd/lib/event"
	"agentd/lib/model"
)

// maxTogether is how many calls may run at once.
const maxTogether = 8

// outcome is a call that has ended.
type outcome struct {
	call   event.Call
	result *event.Event
	took   time.Duration
}

// callAll carries out a reply's calls. Neighbours that only read run side by side. Any other call
// starts when all before it have ended, and ends before the next starts.
func (r *Runner) callAll(ctx context.Context, reply model.Reply) []outcome {
	round := make([]outcome, len(reply.Calls))
	var reading sync.WaitGroup
	places := make(chan struct{}, maxTogether)
	for i, call := range reply.Calls {
		group, spec := r.catalog.Find(call.Tool)
		together := spec != nil && group.SideBySide(spec)
		if !together {
			reading.Wait()
		}
		if places <- struct{}{}; ctx.Err() != nil {
			break
		}
		finish := r.call(ctx, call, reply.CutOff)
		run := func() {
			start := time.Now()
			round[i] = outcome{call: call, result: finish()}
			round[i].took = time.Since(start)
			<-places
		}
		if together {
			reading.Go(run)
		} else {
			run()
		}
	}
	if reading.Wait(); ctx.Err() != nil {
		return nil
	}
	return round
}
