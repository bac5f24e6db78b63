// Package store keeps sessions under the state directory.
//
// The rules that everything else relies on:
//   - Whoever holds the flock on events.jsonl is its only writer. Lines are only ever appended.
//   - Anyone may append to inbox.jsonl. The event that carries a request out names it.
//   - A blob is on disk, whole, before the event that names it.
//   - Readers need no lock, and read on past damage.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Modes of everything under the state directory.
const (
	FolderMode = 0o700
	FileMode   = 0o600
)

// Dir is the absolute path of a state directory.
type Dir string

// Locate finds the state directory without creating it. chosen, if set, wins.
func Locate(chosen string) (Dir, error) {
	fromSystemd, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":")
	path := cmp.Or(chosen, os.Getenv("AGENT_STATE"), fromSystemd)
	if path == "" {
		base := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(base) {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", fmt.Errorf("no state directory: %w; set AGENT_STATE or pass --state", err)
			}
			base = filepath.Join(home, ".local", "state")
		}
		path = filepath.Join(base, "agent")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Join returns a path inside the directory.
func (d Dir) Join(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Prepare creates the directory if it is missing.
func (d Dir) Prepare() error {
	if err := os.MkdirAll(d.Join("sessions"), FolderMode); err != nil {
		return fmt.Errorf("cannot use the state directory: %w; choose another with --state", err)
	}
	return nil
}

// IDs lists the sessions in the order of their ids.
func (d Dir) IDs() ([]string, error) {
	entries, err := os.ReadDir(d.Join("sessions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ids := make([]string, 0, len(entries))
	for _, entry := range entries {
		if entry.IsDir() && ValidID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// ValidID reports whether id can name a folder directly under sessions/.
func ValidID(id string) bool {
	return id != "" && id[0] != '.' && !strings.ContainsAny(id, "/\x00")
}

// Session returns the session with this id, whether or not it exists.
func (d Dir) Session(id string) Session {
	folder := d.Join("sessions", id)
	return Session{ID: id, State: d, Folder: folder, Events: filepath.Join(folder, eventsFile)}
}

// NewSession makes an empty session with a fresh id.
func (d Dir) NewSession() (Session, error) {
	if err := d.Prepare(); err != nil {
		return Session{}, err
	}
	now := time.Now().UTC()
	id := fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:5]))
	session := d.Session(id)
	return session, os.Mkdir(session.Folder, FolderMode)
}
