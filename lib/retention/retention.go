// Package retention removes the sessions that are past a limit of age or of disk.
package retention

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
)

// settling spares a session that has been made, and is about to get its first message.
const settling = time.Minute

// Policy says what to keep. A limit of zero is no limit.
type Policy struct {
	// Age counts from a session's last event, and Size is that of all sessions together.
	Age  time.Duration
	Size int64
	// DryRun decides the same, and removes nothing.
	DryRun bool
}

// Verdict is what became of a session that is past a limit.
type Verdict struct {
	ID      string     `json:"id"`
	Title   string     `json:"title"`
	Updated event.Time `json:"updated"`
	Bytes   int64      `json:"bytes"`
	// Limit is "age" or "size".
	Limit string `json:"limit"`
	// Kept says why it stays all the same: pinned, in use, queued or new.
	Kept string `json:"kept,omitzero"`
}

// Apply removes sessions, longest idle first, and returns its verdicts and the bytes that are left.
func (p Policy) Apply(dir store.Dir) (verdicts []Verdict, left int64, err error) {
	index := status.OpenIndex(dir)
	summaries, err := index.List()
	if err != nil {
		return nil, 0, err
	}
	slices.SortFunc(summaries, func(a, b status.Summary) int {
		return cmp.Or(a.Updated.Compare(b.Updated.Time), cmp.Compare(a.ID, b.ID))
	})
	sizes := make([]int64, len(summaries))
	for i, summary := range summaries {
		sizes[i] = sizeOf(dir.Session(summary.ID).Folder)
		left += sizes[i]
	}
	for i, summary := range summaries {
		verdict := Verdict{ID: summary.ID, Title: summary.Title, Updated: summary.Updated, Bytes: sizes[i], Limit: "age"}
		if p.Age == 0 || time.Since(summary.Updated.Time) <= p.Age {
			if verdict.Limit = "size"; p.Size == 0 || left <= p.Size {
				break
			}
		}
		var failure error
		if verdict.Kept, failure = p.remove(index, dir.Session(summary.ID), summary); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s was not removed: %w", summary.ID, failure))
			continue
		}
		if verdicts = append(verdicts, verdict); verdict.Kept == "" {
			left -= verdict.Bytes
		}
	}
	_, listErr := index.List() // drops their titles from the index
	return verdicts, left, errors.Join(err, listErr)
}

// remove looks at the session again while it holds the log's lock, so that no runner can attach meanwhile.
func (p Policy) remove(index *status.Index, session store.Session, listed status.Summary) (kept string, err error) {
	if kept, err = reasonToKeep(session, listed); kept != "" || err != nil {
		return kept, err
	}
	if session.Attached() {
		return "in use", nil
	} else if p.DryRun {
		return "", nil
	}
	lock, err := store.Lock(session.Events)
	if errors.Is(err, store.ErrLocked) {
		return "in use", nil
	} else if err != nil {
		return "", err
	}
	defer store.Unlock(lock)
	if index.Get(session).Bytes != listed.Bytes {
		return "in use", nil
	}
	if kept, err = reasonToKeep(session, listed); kept != "" || err != nil {
		return kept, err
	}
	return "", session.Remove()
}

func reasonToKeep(session store.Session, summary status.Summary) (string, error) {
	if summary.Pinned {
		return "pinned", nil
	}
	if summary.State == status.New && time.Since(summary.Updated.Time) < settling {
		return "new", nil
	}
	pending, err := status.Pending(session, session.Mailbox(), &summary.Status)
	if len(pending) > 0 {
		return "queued", nil
	}
	return "", err
}

// sizeOf adds up the files in a folder. Those that go away meanwhile count for nothing.
func sizeOf(folder string) (size int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
