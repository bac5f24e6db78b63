package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const eventsFile = "events.jsonl"

// Session is the folder of one conversation.
type Session struct {
	ID     string
	State  Dir
	Folder string
	Events string
}

// SessionAt returns the session at path, which is its folder or a log file of any name.
func (d Dir) SessionAt(path string) (Session, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Session{}, err
	}
	folder, events := filepath.Dir(path), path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		folder, events = path, filepath.Join(path, eventsFile)
	}
	if _, err := os.Stat(events); err != nil {
		return Session{}, fmt.Errorf("no session at %s: %w", path, err)
	}
	return Session{ID: filepath.Base(folder), State: d, Folder: folder, Events: events}, nil
}

// Inbox returns the path of the file that holds requests to the session.
func (s Session) Inbox() string { return filepath.Join(s.Folder, "inbox.jsonl") }

// Undo returns the folder of exact copies of files as they were. It must never be served or exported.
func (s Session) Undo() string { return filepath.Join(s.Folder, "undo") }

// Staging returns the folder where tools leave blobs for the runner to take in.
func (s Session) Staging() string { return filepath.Join(s.Folder, "staging") }

// Exists reports whether the session's folder is there.
func (s Session) Exists() bool {
	info, err := os.Stat(s.Folder)
	return err == nil && info.IsDir()
}

// Stored reports whether the session lives in its state directory, rather than being a copy elsewhere.
func (s Session) Stored() bool {
	stored, err := os.Stat(s.State.Session(s.ID).Events)
	own, ownErr := os.Stat(s.Events)
	return err == nil && ownErr == nil && os.SameFile(stored, own)
}

// Remove deletes the session. The rename comes first, so that nobody finds half of one.
func (s Session) Remove() error {
	if !s.Stored() && s.Folder != s.State.Session(s.ID).Folder {
		return errors.New(s.Folder + " is not in the state directory; remove it yourself")
	}
	doomed := s.State.Join("sessions", ".removed-"+rand.Text())
	uploads := s.linkedUploads()
	if err := os.Rename(s.Folder, doomed); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(doomed), os.RemoveAll(uploads))
}
