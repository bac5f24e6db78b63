// Package daemon runs every session that has mail.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/status"
	"agentd/lib/store"
)

const (
	maxWakeFile = 1 << 20
	// retryAfter spaces out attempts at a session that could not be served, as on a full disk.
	retryAfter = 10 * time.Second
)

type daemon struct {
	source config.Source
	log    *slog.Logger
	index  *status.Index
	wakes  store.Tail
	// inboxes holds the state of each inbox when it was last looked at.
	inboxes map[string]stamp
	// wanted holds the sessions to look at, each with the earliest time to do so.
	wanted   map[string]time.Time
	serving  map[string]bool
	finished chan outcome
	runners  sync.WaitGroup
}

type stamp struct{ size, modified int64 }

type outcome struct {
	id  string
	err error
}

// Run serves until ctx ends, then interrupts its turns and waits for them. It calls ready once it is watching.
func Run(ctx context.Context, source config.Source, log *slog.Logger, ready func()) error {
	if _, err := source.Load(); err != nil {
		return err
	}
	if err := source.Dir.Prepare(); err != nil {
		return err
	}
	lock, err := store.Lock(source.Dir.DaemonLock())
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("another agentd is already serving %s; stop it, or choose another directory with --state", source.Dir)
	} else if err != nil {
		return err
	}
	defer store.Unlock(lock)
	d := &daemon{
		source: source, log: log, index: status.OpenIndex(source.Dir), wakes: store.Tail{Path: source.Dir.WakeFile()},
		inboxes: map[string]stamp{}, wanted: map[string]time.Time{}, serving: map[string]bool{}, finished: make(chan outcome),
	}
	defer d.runners.Wait()
	woken, unwatch := store.Watch(d.wakes.Path)
	defer unwatch()
	ready()
	var nextSweep time.Time
	for ctx.Err() == nil {
		d.readWakes()
		if start := time.Now(); start.After(nextSweep) {
			d.sweep()
			nextSweep = start.Add(min(max(900*time.Millisecond, 100*time.Since(start)), time.Minute)) // at most 1% of a core
		}
		d.attachWanted(ctx)
		select {
		case <-woken:
		case done := <-d.finished:
			d.note(done)
		case <-ctx.Done():
		}
	}
	return nil
}

func (d *daemon) readWakes() {
	err := d.wakes.Read(func(line store.Line) error {
		wakeup := store.Wakeup{Session: string(line.Data)} // by hand, the id alone will do
		if _ = json.Unmarshal(line.Data, &wakeup); store.ValidID(wakeup.Session) {
			d.wanted[wakeup.Session] = time.Time{}
		}
		return nil
	})
	if err == nil && d.wakes.Offset > maxWakeFile {
		err = os.Truncate(d.wakes.Path, 0) // a wake-up lost to this is found by the sweep
		d.wakes.Offset = 0
	}
	if err != nil {
		d.log.Error("cannot read the wake file", "error", err)
	}
}

// sweep finds what no wake-up announced: mail written by hand, and work left by a runner that died.
func (d *daemon) sweep() {
	ids, err := d.source.Dir.IDs()
	if err != nil {
		d.log.Error("cannot list the sessions", "error", err)
	}
	inboxes := make(map[string]stamp, len(ids))
	for _, id := range ids {
		info, err := os.Stat(d.source.Dir.Session(id).Inbox())
		if err != nil {
			continue
		}
		inboxes[id] = stamp{info.Size(), info.ModTime().UnixNano()}
		if _, wanted := d.wanted[id]; !wanted && inboxes[id] != d.inboxes[id] {
			d.wanted[id] = time.Time{}
		}
	}
	d.inboxes = inboxes
}

func (d *daemon) attachWanted(ctx context.Context) {
	for id, notBefore := range d.wanted {
		session := d.source.Dir.Session(id)
		// A session that is attached stays wanted, in case its runner dies.
		if d.serving[id] || time.Now().Before(notBefore) || session.Attached() {
			continue
		}
		delete(d.wanted, id)
		if !d.needsRunner(session) {
			continue
		}
		d.serving[id] = true
		d.runners.Go(func() {
			done := outcome{id, d.serve(ctx, session)}
			select {
			case d.finished <- done:
			case <-ctx.Done():
			}
		})
	}
}

func (d *daemon) needsRunner(session store.Session) bool {
	summary := d.index.Get(session)
	pending, err := status.Pending(session, session.Mailbox(), &summary.Status)
	return summary.Status.Unsettled() || (err == nil && len(pending) > 0)
}

func (d *daemon) serve(ctx context.Context, session store.Session) error {
	cfg, err := d.source.Read()
	if err != nil {
		return err
	}
	runner, err := agent.Attach(d.source, session)
	if err != nil {
		return err
	}
	d.log.Info("attached", "session", session.ID)
	defer d.log.Info("detached", "session", session.ID)
	return runner.Serve(ctx, agent.Until{Idle: max(cfg.Duration(config.DetachAfter), time.Millisecond)})
}

func (d *daemon) note(done outcome) {
	delete(d.serving, done.id)
	switch {
	case done.err == nil, errors.Is(done.err, store.ErrRemoved):
	case errors.Is(done.err, store.ErrLocked):
		d.wanted[done.id] = time.Time{}
	case !errors.Is(done.err, agent.ErrNewerFormat):
		d.wanted[done.id] = time.Now().Add(retryAfter)
		fallthrough
	default:
		d.log.Error("cannot serve a session", "session", done.id, "error", done.err)
	}
}
