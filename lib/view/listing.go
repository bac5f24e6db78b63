package view

import (
	"fmt"
	"html/template"
	"slices"
	"sync"
	"time"

	"agentd/lib/page"
	"agentd/lib/status"
)

const listedSessions = 100

// listing shares one look at all the sessions among all the open pages.
type listing struct {
	index *status.Index

	mu sync.Mutex
	// shown holds the pinned sessions, then the newest.
	shown     []status.Summary
	total     int
	html      map[string]template.HTML
	freshTill time.Time
}

// rail is the list of sessions as a page shows it.
type rail struct {
	Sessions []status.Summary
	Current  string
	// More counts those that are left out.
	More int
}

// rail may be a moment old, except for the session on show. Looking takes at most a tenth of the time.
func (l *listing) rail(current *standing, fresh bool) (rail, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.look(fresh); err != nil {
		return rail{}, err
	}
	return l.railFor(current), nil
}

// drawn is rail as HTML, drawn once for all the pages that show the same.
func (l *listing) drawn(current *standing) (html template.HTML, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := ""
	if current != nil {
		key = fmt.Sprintln(current.ID, current.State, current.Pin, current.Title)
	}
	if err = l.look(false); err == nil && l.html[key] == "" {
		l.html[key], err = page.Render("sessions", l.railFor(current))
	}
	return l.html[key], err
}

func (l *listing) look(fresh bool) error {
	start := time.Now()
	if !fresh && start.Before(l.freshTill) {
		return nil
	}
	summaries, err := l.index.List()
	if err != nil {
		return err
	}
	var pinned, others []status.Summary
	for i := range summaries {
		if summaries[i].Pinned {
			pinned = append(pinned, summaries[i])
		} else if len(others) < listedSessions {
			others = append(others, summaries[i])
		}
	}
	l.shown, l.total, l.html = slices.Concat(pinned, others), len(summaries), map[string]template.HTML{}
	l.freshTill = start.Add(max(500*time.Millisecond, 10*time.Since(start)))
	return nil
}

func (l *listing) railFor(current *standing) rail {
	r := rail{Sessions: slices.Clone(l.shown), More: l.total - len(l.shown)}
	for i := range r.Sessions {
		if summary := &r.Sessions[i]; current != nil && summary.ID == current.ID {
			r.Current, summary.State, summary.Title, summary.Pinned = current.ID, current.State, current.Title, current.Pin == "on"
		}
	}
	return r
}
