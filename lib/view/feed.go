package view

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/thread"
	"agentd/lib/timeline"
)

const (
	// pageOfCards is how many cards a page opens with, and gets each time that it asks for earlier ones.
	pageOfCards = 100
	// keepFeed is how long a session's fold outlives its last reader.
	keepFeed = 2 * time.Minute
)

// feeds shares one fold, and one drawing of each card, among all who watch a session.
type feeds struct {
	mu   sync.Mutex
	open map[string]*feed
}

// with runs use on a session's feed, brought up to date and locked.
func (f *feeds) with(session store.Session, use func(*feed) error) error {
	asked := time.Now()
	f.mu.Lock()
	maps.DeleteFunc(f.open, func(_ string, old *feed) bool { return asked.Sub(old.used) > keepFeed })
	if f.open == nil {
		f.open = map[string]*feed{}
	}
	if f.open[session.ID] == nil {
		f.open[session.ID] = &feed{session: session}
	}
	found := f.open[session.ID]
	found.used = asked
	f.mu.Unlock()

	found.mu.Lock()
	defer found.mu.Unlock()
	// Those who queued for the lock share the look that the first of them took.
	if !found.refreshed.After(asked) {
		started := time.Now()
		if err := found.refresh(); err != nil {
			return err
		}
		found.refreshed = started
	}
	return use(found)
}

// feed follows the end of one session. It holds only the latest cards; the outline finds the others.
type feed struct {
	session store.Session
	used    time.Time // guarded by feeds.mu

	mu        sync.Mutex
	refreshed time.Time
	file      os.FileInfo
	reader    *store.Reader
	mailbox   *store.Mailbox
	outline   *timeline.Outline
	thread    *thread.Thread
	// forgotten is the last seq that changed a card which the feed does not hold.
	forgotten int64
	drawn     map[int64]drawnCard
	parts     map[string]drawnPart
	// pending holds the requests in the inbox that the log has not carried out yet.
	pending  []store.Request
	attached bool
	served   bool
}

func (f *feed) refresh() error {
	if !f.session.Exists() {
		return store.ErrRemoved
	}
	file, err := os.Stat(f.session.Events)
	if f.reader == nil || (err == nil && f.file != nil && (!os.SameFile(file, f.file) || file.Size() < f.reader.Offset)) {
		if err := f.open(); err != nil {
			return err
		}
	}
	f.file = file
	err = f.readLog()
	if f.attached = f.thread.Status.Unsettled() && f.session.Attached(); err == nil && !f.attached {
		err = f.readLog() // the runner may have finished between the read and the look at its lock
	}
	f.served = f.attached || (len(f.pending) == 0 && !f.thread.Status.Unsettled()) || f.session.Attached() || store.Locked(f.session.State.DaemonLock())
	f.outline.Save()
	return err
}

func (f *feed) open() (err error) {
	if f.outline, err = timeline.Open(f.session); err != nil {
		return err
	}
	f.mailbox, f.drawn, f.parts = f.session.Mailbox(), map[int64]drawnCard{}, map[string]drawnPart{}
	if f.pending, err = status.Pending(f.session, f.mailbox, &f.outline.End.Status); err != nil {
		return err
	}
	f.thread, f.reader = f.outline.Resume(math.MaxInt64, pageOfCards+1)
	f.forgotten = f.thread.Status.Seq
	return nil
}

func (f *feed) readLog() error {
	done := map[string]bool{}
	err := f.reader.Read(func(e *event.Event) error {
		f.outline.Apply(e, f.reader.Line.Offset)
		f.thread.Apply(e, f.reader.Line.Offset)
		if done[e.Request] = true; len(f.thread.Cards) > 4*pageOfCards {
			f.forget(len(f.thread.Cards) - 3*pageOfCards)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The inbox comes second: a request is there before the event that carries it out.
	requests, err := f.mailbox.Read()
	f.pending = slices.DeleteFunc(append(f.pending, requests...), func(r store.Request) bool { return done[r.ID] || r.Invalid != nil })
	return err
}

// forget lets go of the oldest cards, but not of a job that a page may still be showing.
func (f *feed) forget(count int) {
	last := f.thread.Cards[count-1].ID
	f.thread.Cards = slices.DeleteFunc(f.thread.Cards, func(card *thread.Card) bool {
		if card.ID > last || f.thread.MayChange(card) {
			return false
		}
		f.forgotten = max(f.forgotten, card.Changed)
		return true
	})
}

// index returns the place of the first card whose id is at least id.
func (f *feed) index(id int64) int {
	i, _ := slices.BinarySearchFunc(f.thread.Cards, id, func(card *thread.Card, id int64) int { return cmp.Compare(card.ID, id) })
	return i
}

// standing is what the page shows about a session outside its cards.
type standing struct {
	ID string
	status.Status
	State status.State
	// Stoppable says that a stop would end something.
	Stoppable bool
	Queued    []store.Request
	// Unserved says that there is work, and nobody to do it.
	Unserved bool
	Edits    int
}

// standing shows a cancel, a new name or a pin at once, though the runner may take a while to log it.
func (f *feed) standing() *standing {
	s := &standing{ID: f.session.ID, Status: f.thread.Status, State: f.thread.Status.State(f.attached), Stoppable: f.attached, Unserved: !f.served, Edits: f.outline.Edits}
	for _, request := range f.pending {
		switch request.Type {
		case store.AskMessage:
			s.Queued = append(s.Queued, request)
		case store.AskCancel:
			s.Queued = slices.DeleteFunc(s.Queued, func(queued store.Request) bool { return queued.ID == request.Target })
		case store.AskConfigure:
			s.Title, s.Pin = cmp.Or(request.Name, s.Title), cmp.Or(request.Pin, s.Pin)
		}
	}
	return s
}
