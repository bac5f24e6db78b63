package view

import (
	"sync"
	"time"

	"agentd/lib/status"
)

const listedSessions = 200

// listing shares one look at all the sessions among all the open pages.
type listing struct {
	index *status.Index

	mu        sync.Mutex
	summaries []status.Summary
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
	if start := time.Now(); fresh || start.After(l.freshTill) {
		summaries, err := l.index.List()
		if err != nil {
			return rail{}, err
		}
		l.summaries, l.freshTill = summaries, start.Add(max(500*time.Millisecond, 10*time.Since(start)))
	}
	r := rail{Sessions: append([]status.Summary(nil), l.summaries[:min(len(l.summaries), listedSessions)]...), More: max(0, len(l.summaries)-listedSessions)}
	for i := range r.Sessions {
		if summary := &r.Sessions[i]; current != nil && summary.ID == current.ID {
			r.Current, summary.State, summary.Title = current.ID, current.State, current.Title
		}
	}
	return r, nil
}
