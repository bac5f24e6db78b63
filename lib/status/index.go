package status

import (
	"maps"
	"os"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/store"
)

const (
	indexFile    = "index.json"
	indexVersion = 1
	// farBehind is how many unread bytes make it worth looking for the runner's snapshot.
	farBehind    = 256 << 10
	saveInterval = 10 * time.Second
)

// Summary is a session as listings show it.
type Summary struct {
	ID      string     `json:"id"`
	Title   string     `json:"title"`
	State   State      `json:"state"`
	Started event.Time `json:"started"`
	Updated event.Time `json:"updated"`
	Cwd     string     `json:"cwd"`
	Model   string     `json:"model,omitzero"`
	Events  int64      `json:"events"`
	Bytes   int64      `json:"bytes"`
	Pinned  bool       `json:"pinned,omitzero"`

	Status Status `json:"-"`
}

// snapshot is a Status with the place in the log that it has reached.
type snapshot struct {
	Status   Status `json:"status"`
	Offset   int64  `json:"offset"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

type savedIndex struct {
	Version  int                  `json:"version"`
	Sessions map[string]*snapshot `json:"sessions"`
}

// Index lists sessions, reading only what each log has gained. Its file can be deleted at any time.
type Index struct {
	dir store.Dir

	mu        sync.Mutex
	snapshots map[string]*snapshot
	unsaved   bool
	saved     time.Time
}

// OpenIndex loads the index of a state directory, or starts an empty one.
func OpenIndex(dir store.Dir) *Index {
	index := &Index{dir: dir, snapshots: map[string]*snapshot{}}
	var saved savedIndex
	if data, err := os.ReadFile(dir.Join(indexFile)); err == nil && json.Unmarshal(data, &saved) == nil && saved.Version == indexVersion {
		maps.Copy(index.snapshots, saved.Sessions)
	}
	return index
}

// List returns every session, newest first.
func (x *Index) List() ([]Summary, error) {
	ids, err := x.dir.IDs()
	if err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	// Ids nearly always sort as times do, so taking them backwards leaves the sort below little to move.
	summaries := make([]Summary, len(ids))
	for i, id := range ids {
		summaries[len(ids)-1-i] = x.summarize(x.dir.Session(id))
	}
	maps.DeleteFunc(x.snapshots, func(id string, _ *snapshot) bool {
		_, exists := slices.BinarySearch(ids, id)
		if !exists {
			// The title of a removed session must not outlive it.
			x.unsaved, x.saved = true, time.Time{}
		}
		return !exists
	})
	if x.unsaved && time.Since(x.saved) > saveInterval {
		// Only a cache: a read-only state directory must still list.
		_ = store.WriteFile(x.dir.Join(indexFile), event.JSON(savedIndex{indexVersion, x.snapshots}), nil)
		x.unsaved, x.saved = false, time.Now()
	}
	sort.SliceStable(summaries, func(i, j int) bool { return summaries[i].Started.After(summaries[j].Started.Time) })
	return summaries, nil
}

// Get returns one session's summary.
func (x *Index) Get(session store.Session) Summary {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.summarize(session)
}

func (x *Index) summarize(session store.Session) Summary {
	snap := x.update(session)
	attached := snap.Status.Unsettled() && session.Attached()
	if snap.Status.Unsettled() && !attached {
		// The runner may have finished between the read and the look at its lock.
		snap = x.update(session)
	}
	s := snap.Status
	if s.Started.IsZero() { // a folder with no log yet
		if info, err := os.Stat(session.Folder); err == nil {
			s.Started.Time, s.Updated.Time = info.ModTime(), info.ModTime()
		}
	}
	return Summary{
		ID: session.ID, Title: s.Title, State: s.State(attached), Started: s.Started, Updated: s.Updated,
		Cwd: s.Home, Model: s.Model, Events: s.Seq, Bytes: snap.Size, Pinned: s.Pin == "on", Status: s,
	}
}

// Saved returns the status in the snapshot that a session's runner last saved, and the offset to read on from.
func Saved(session store.Session) (Status, int64) {
	saved, offset := store.LoadSnapshot[struct {
		Status Status `json:"status"`
	}](session)
	return saved.Status, offset
}

func (x *Index) update(session store.Session) *snapshot {
	info, err := os.Stat(session.Events)
	if err != nil {
		return new(snapshot)
	}
	snap := x.snapshots[session.ID]
	if snap != nil && snap.Size == info.Size() && snap.Modified == info.ModTime().UnixNano() {
		return snap
	}
	if snap == nil || info.Size() < snap.Size { // a log only grows, so this is another file
		snap = new(snapshot)
		x.snapshots[session.ID] = snap
	}
	if info.Size()-snap.Offset > farBehind {
		if saved, offset := Saved(session); offset > snap.Offset {
			snap.Status, snap.Offset = saved, offset
		}
	}
	reader := session.Reader(snap.Offset)
	if reader.Skim(func(e *event.Event) error { snap.Status.Apply(e); return nil }) == nil {
		snap.Size, snap.Modified = info.Size(), info.ModTime().UnixNano()
	}
	snap.Offset, x.unsaved = reader.Offset, true
	return snap
}
