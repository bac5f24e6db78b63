package console

import (
	"context"
	"time"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// FrameInterval is the least time between two redraws of a terminal.
const FrameInterval = 20 * time.Millisecond

// Replay says how to read a session back.
type Replay struct {
	// Follow goes on as the log grows.
	Follow bool
	// Speed, if not zero, plays the events at that multiple of their own pace.
	Speed float64
	// MaxIdle caps each pause, before Speed applies.
	MaxIdle  time.Duration
	OnDamage func(store.Damage)
}

// Play prints a session.
func (r Replay) Play(ctx context.Context, session store.Session, printer *Printer) error {
	var t thread.Thread
	reader := session.Reader(0)
	reader.OnDamage = r.OnDamage
	var last time.Time
	var owed time.Duration
	caughtUp := false
	visit := func(e *event.Event) error {
		if r.Speed > 0 && !caughtUp && !last.IsZero() {
			owed += time.Duration(float64(min(max(e.Time.Sub(last), 0), r.MaxIdle)) / r.Speed)
		}
		if last = e.Time.Time; owed >= FrameInterval {
			if err := show(ctx, printer, &t, owed); err != nil {
				return err
			}
			owed = 0
		}
		t.Apply(e, reader.Line.Offset)
		return context.Cause(ctx)
	}
	// The log is read once more, since the runner may only have finished.
	noteOrphans := func() (err error) {
		if printer.Orphaned = false; t.Status.Unsettled() && !session.Attached() {
			err = reader.Read(visit)
			printer.Orphaned = !session.Attached()
		}
		return err
	}
	var err error
	if r.Follow {
		err = reader.Follow(ctx, visit, func() error {
			caughtUp = true
			if err := noteOrphans(); err != nil {
				return err
			}
			return show(ctx, printer, &t, FrameInterval)
		})
	} else if err = reader.Read(visit); err == nil {
		err = noteOrphans()
	}
	if err != nil {
		return err
	}
	return printer.Finish(&t)
}

func show(ctx context.Context, printer *Printer, t *thread.Thread, pause time.Duration) error {
	over := time.After(pause)
	if err := printer.Update(t); err != nil {
		return err
	}
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
