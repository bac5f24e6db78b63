package view

import (
	"context"
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"agentd/lib/event"
	"agentd/lib/store"
)

const (
	// heartbeat is well inside the 25 seconds after which the page gives a connection up.
	heartbeat    = 8 * time.Second
	writeTimeout = 20 * time.Second
	frameTime    = 15 * time.Millisecond
	crowdCost    = 2 * time.Millisecond
)

var watchers atomic.Int64

// update is one message to a page. It holds only what has changed.
type update struct {
	// Seq is how far into the log the page now is. It reconnects from there.
	Seq   int64       `json:"seq"`
	Cards []drawnCard `json:"cards,omitempty"`
	// Window replaces all the cards of a page that has fallen too far behind.
	Window *window `json:"window,omitzero"`
	// Parts maps the ids of other elements to their new HTML.
	Parts map[string]template.HTML `json:"parts,omitempty"`
	// Reload says that updates cannot bring this page up to date.
	Reload bool `json:"reload,omitzero"`
}

// watcher is one open page. Nothing queues up for a slow one: it simply gets the cards as they are later.
type watcher struct {
	server *Server
	// session is empty on the home page.
	session store.Session
	// The page has the cards from the id from on, as they were at seq.
	from, seq int64
	parts     map[string]template.HTML
	railLook  string
	railDue   time.Time
}

// The gate has checked the Origin.
var upgrader = websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}

func number(r *http.Request, name string) int64 {
	n, _ := strconv.ParseInt(r.URL.Query().Get(name), 10, 64) // absent is 0
	return n
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request) (err error) {
	watcher := &watcher{server: s, from: number(r, "from"), seq: number(r, "after"), parts: map[string]template.HTML{}}
	watched := []string{s.source.Dir.WakeFile()}
	if r.URL.Query().Get("session") != "" {
		if watcher.session, err = s.session(r); err != nil {
			return err
		}
		watched = []string{watcher.session.Events, watcher.session.Inbox()}
	}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil // Upgrade has answered
	}
	defer conn.Close()
	ctx, gone := context.WithCancel(r.Context())
	defer gone()
	go func() {
		defer gone()
		conn.SetReadLimit(1 << 10)
		_, _, _ = conn.ReadMessage() // the page never speaks, so this returns when it leaves
	}()
	changed, stop := store.Watch(watched...)
	defer stop()
	watcher.feed(ctx, conn, changed, func() bool { _, err := s.admit(r); return err == nil })
	return nil
}

func (w *watcher) feed(ctx context.Context, conn *websocket.Conn, changed <-chan struct{}, admitted func() bool) {
	watchers.Add(1)
	defer watchers.Add(-1)
	var sent, checked time.Time
	for {
		start := time.Now()
		if start.Sub(checked) > time.Second { // the token may have been renewed
			if checked = start; !admitted() {
				return
			}
		}
		next, err := w.next()
		if errors.Is(err, store.ErrRemoved) {
			next.Reload = true
		} else if err != nil {
			return
		}
		drawing := time.Since(start)
		if len(next.Cards)+len(next.Parts) > 0 || next.Window != nil || next.Reload || start.Sub(sent) > heartbeat {
			sent = start
			if conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || conn.WriteMessage(websocket.TextMessage, event.JSON(next)) != nil || next.Reload {
				return
			}
			time.Sleep(min(max(frameTime, 2*drawing), 250*time.Millisecond))
		}
		// A crowd is served together and less often, so that it cannot take the machine from the agent.
		if beat := time.Duration(watchers.Load()) * crowdCost; beat > frameTime {
			time.Sleep(time.Until(time.Now().Truncate(beat).Add(beat)))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (w *watcher) next() (next update, err error) {
	var current *standing
	parts := map[string]template.HTML{}
	if w.session.ID != "" {
		err = w.server.feeds.with(w.session, func(f *feed) (err error) {
			current = f.standing()
			for id, data := range map[string]any{"head": current, "tray": current, "marks": slices.Clone(f.outline.Marks)} {
				if parts[id], err = f.part(id, data); err != nil {
					return err
				}
			}
			return w.catchUp(f, &next)
		})
		if err != nil {
			return next, err
		}
		if look := string(current.State) + current.Title + current.Pin; look != w.railLook {
			w.railLook, w.railDue = look, time.Time{}
		}
	}
	if time.Now().After(w.railDue) {
		if parts["sessions"], err = w.server.listing.drawn(current); err != nil {
			return next, err
		}
		w.railDue = time.Now().Add(400 * time.Millisecond)
	}
	next.Parts = map[string]template.HTML{}
	for id, html := range parts {
		if html != w.parts[id] {
			w.parts[id], next.Parts[id] = html, html
		}
	}
	return next, nil
}

func (w *watcher) catchUp(f *feed, next *update) (err error) {
	since := w.seq
	next.Seq, next.Reload, w.seq = f.thread.Status.Seq, f.thread.Status.Seq < since, f.thread.Status.Seq
	if since >= f.forgotten {
		next.Cards, err = f.drawLive(f.thread.Cards[f.index(w.from):], since)
		return err
	}
	latest, err := f.latest()
	next.Window, w.from = &latest, latest.From
	return err
}
