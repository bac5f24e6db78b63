package status

import (
	"slices"

	"agentd/lib/event"
	"agentd/lib/store"
)

// Pending returns the requests in a session's mailbox, which must be unread, that its log has not carried out.
func Pending(session store.Session, mailbox *store.Mailbox, standing *Status) ([]store.Request, error) {
	requests, err := mailbox.Read()
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	// Nearly always the counts agree, and the log need not be read.
	isLast := func(r store.Request) bool { return r.ID == standing.LastRequest }
	if len(requests) == standing.Requests && slices.ContainsFunc(requests, isLast) {
		return nil, nil
	}
	saved, offset := store.LoadSnapshot[struct {
		Done map[string]bool `json:"done"`
	}](session)
	done := map[string]bool{}
	err = session.Reader(offset).Skim(func(e *event.Event) error {
		done[e.Request] = true
		return nil
	})
	return slices.DeleteFunc(requests, func(r store.Request) bool { return saved.Done[r.ID] || done[r.ID] }), err
}
