package agent

import (
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/status"
	"agentd/lib/store"
)

// How much a log must have grown for a snapshot to be worth saving: while it runs, and when it is left.
const (
	snapshotEvery   = 2 << 20
	snapshotAtClose = 256 << 10
)

// folds is all that a runner knows from the log.
type folds struct {
	status   status.Status
	history  *history.History
	film     film
	done     map[string]bool // ids of the requests that have been carried out
	lastCall int
}

func (f *folds) apply(e *event.Event) {
	f.status.Apply(e)
	f.history.Apply(e)
	f.film.apply(e)
	if e.Request != "" {
		f.done[e.Request] = true
	}
	f.noteCall(e.Call)
	for _, call := range e.Calls {
		f.noteCall(call.Call)
	}
}

func (f *folds) noteCall(id string) {
	if id == "" {
		return
	}
	if number, err := strconv.Atoi(strings.TrimPrefix(id, "c")); err == nil {
		f.lastCall = max(f.lastCall, number)
	}
}

// savedFolds is a snapshot. The status package reads its first two members too.
type savedFolds struct {
	Status   status.Status   `json:"status"`
	Done     map[string]bool `json:"done"`
	LastCall int             `json:"last_call"`
	Frames   []savedFrame    `json:"frames"`
	History  history.History `json:"history"`
}

type savedFrame struct {
	Blob   string `json:"blob"`
	Bytes  int64  `json:"bytes"`
	Pinned bool   `json:"pinned"`
	Key    int    `json:"key"`
	Newest bool   `json:"newest"`
	// LatestOf lists the calls whose last frame this is.
	LatestOf []string `json:"latest_of"`
}

// MarshalJSONTo implements json.MarshalerTo.
func (f *folds) MarshalJSONTo(out *jsontext.Encoder) error {
	saved := savedFolds{Status: f.status, Done: f.done, LastCall: f.lastCall, History: *f.history}
	latestOf := map[*frame][]string{}
	for call, last := range f.film.latest {
		latestOf[last] = append(latestOf[last], call)
	}
	for _, kept := range f.film.frames {
		saved.Frames = append(saved.Frames, savedFrame{kept.blob, kept.bytes, kept.pinned, kept.key, kept == f.film.newest, latestOf[kept]})
	}
	return json.MarshalEncode(out, &saved)
}

// restore folds a session's log, from its snapshot on, and returns that snapshot's offset.
func (f *folds) restore(session store.Session) (int64, error) {
	saved, offset := store.LoadSnapshot[savedFolds](session)
	*f = folds{status: saved.Status, history: &saved.History, done: map[string]bool{}, lastCall: saved.LastCall}
	maps.Copy(f.done, saved.Done)
	for _, kept := range saved.Frames {
		restored := f.film.find(kept.Blob, kept.Bytes)
		if restored.pinned, restored.key = kept.Pinned, kept.Key; kept.Newest {
			f.film.newest = restored
		}
		for _, call := range kept.LatestOf {
			f.film.latest[call] = restored
		}
	}
	return offset, session.Reader(offset).Skim(func(e *event.Event) error {
		f.apply(e)
		return nil
	})
}

// Refresh saves a snapshot of a long log that lacks one, so that the several readers of a session
// that is being resumed need not each go through all of it. A failure is left for them to report.
func Refresh(session store.Session) {
	_, offset := status.Saved(session)
	if info, err := os.Stat(session.Events); err != nil || info.Size()-offset < 2*snapshotEvery {
		return
	}
	if r, err := openRecorder(session, nil); err == nil {
		r.failed = r.status.Format > event.Format // which saves nothing
		_ = r.close()
	}
}
