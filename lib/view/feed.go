package view

import (
	"cmp"
	"html/template"
	"maps"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"agentd/lib/event"
	"agentd/lib/page"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/thread"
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
	f.mu.Lock()
	maps.DeleteFunc(f.open, func(_ string, old *feed) bool { return time.Since(old.used) > keepFeed })
	if f.open == nil {
		f.open = map[string]*feed{}
	}
	if f.open[session.ID] == nil {
		f.open[session.ID] = &feed{session: session}
	}
	found := f.open[session.ID]
	found.used = time.Now()
	f.mu.Unlock()

	found.mu.Lock()
	defer found.mu.Unlock()
	if err := found.refresh(); err != nil {
		return err
	}
	return use(found)
}

type feed struct {
	session store.Session
	used    time.Time // guarded by feeds.mu

	mu      sync.Mutex
	file    os.FileInfo
	reader  *store.Reader
	mailbox *store.Mailbox
	thread  thread.Thread
	drawn   map[int64]drawnCard
	done    map[string]bool
	// queued holds the messages in the inbox that the log has not taken yet.
	queued   []store.Request
	attached bool
}

type drawnCard struct {
	ID      int64         `json:"id"`
	HTML    template.HTML `json:"html"`
	changed int64
}

func (f *feed) refresh() error {
	if !f.session.Exists() {
		return store.ErrRemoved
	}
	file, err := os.Stat(f.session.Events)
	if f.reader == nil || (err == nil && f.file != nil && (!os.SameFile(file, f.file) || file.Size() < f.reader.Offset)) {
		f.reader, f.mailbox, f.thread = f.session.Reader(0), f.session.Mailbox(), thread.Thread{}
		f.drawn, f.done, f.queued = map[int64]drawnCard{}, map[string]bool{}, nil
	}
	f.file = file
	requests, err := f.mailbox.Read()
	if err != nil {
		return err
	}
	err = f.readLog()
	if f.attached = f.thread.Status.Unsettled() && f.session.Attached(); err == nil && !f.attached {
		err = f.readLog() // the runner may have finished between the read and the look at its lock
	}
	f.queued = slices.DeleteFunc(append(f.queued, requests...), func(r store.Request) bool {
		return f.done[r.ID] || r.Type != store.AskMessage || r.Invalid != nil
	})
	return err
}

func (f *feed) readLog() error {
	return f.reader.Read(func(e *event.Event) error {
		f.thread.Apply(e, f.reader.Line.Offset)
		f.done[e.Request] = true
		return nil
	})
}

// index returns the place of the first card whose id is at least id.
func (f *feed) index(id int64) int {
	i, _ := slices.BinarySearchFunc(f.thread.Cards, id, func(card *thread.Card, id int64) int { return cmp.Compare(card.ID, id) })
	return i
}

// window is a run of cards. From is the id before which there are more, or 0 if there are none.
type window struct {
	Cards []drawnCard `json:"cards"`
	From  int64       `json:"from"`
}

// before draws the page of cards that ends just before an id.
func (f *feed) before(id int64) (w window, err error) {
	end := f.index(id)
	start := max(0, end-pageOfCards)
	if start > 0 {
		w.From = f.thread.Cards[start].ID
	}
	w.Cards, err = f.draw(f.thread.Cards[start:end], 0)
	return w, err
}

// draw draws those of cards that have changed since a seq.
func (f *feed) draw(cards []*thread.Card, since int64) ([]drawnCard, error) {
	var drawn []drawnCard
	for _, card := range cards {
		// An open card changes with no event when its runner dies.
		changed := card.Changed
		if !f.attached && card.Orphaned() != card {
			card, changed = card.Orphaned(), -changed
		} else if changed <= since {
			continue
		}
		if f.drawn[card.ID].changed != changed {
			html, err := page.Card(card, "/api/sessions/"+url.PathEscape(f.session.ID))
			if err != nil {
				return nil, err
			}
			f.drawn[card.ID] = drawnCard{card.ID, html, changed}
		}
		drawn = append(drawn, f.drawn[card.ID])
	}
	return drawn, nil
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
}

func (f *feed) standing() *standing {
	s := &standing{ID: f.session.ID, Status: f.thread.Status, State: f.thread.Status.State(f.attached), Stoppable: f.attached, Queued: slices.Clone(f.queued)}
	if !f.attached && (len(s.Queued) > 0 || s.Unsettled()) {
		s.Unserved = !f.session.Attached() && !store.Locked(f.session.State.DaemonLock())
	}
	return s
}
