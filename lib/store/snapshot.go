package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
)

const (
	// snapshotVersion must rise whenever a fold that is saved changes its fields or their meaning.
	snapshotVersion = 2
	// witnessSize is how much of each end of the folded part of a log must match its snapshot.
	witnessSize = 4 << 10
)

// snapshotHeader is the first line of a snapshot. The second is the state.
type snapshotHeader struct {
	Version int   `json:"version"`
	Offset  int64 `json:"offset"`
	// Log and State are sums: of the log's two ends, and of the second line.
	Log   string `json:"log"`
	State string `json:"state"`
}

func (s Session) snapshotFile() string { return filepath.Join(s.Folder, "snapshot.json") }

// LoadSnapshot returns the state that a session's runner last saved, or the part of it that T names,
// and the offset in the log to read on from. With no snapshot that fits the log, both are zero.
func LoadSnapshot[T any](s Session) (state T, offset int64) {
	data, _ := os.ReadFile(s.snapshotFile()) // it may be deleted at any time
	first, second, _ := bytes.Cut(data, []byte("\n"))
	var header snapshotHeader
	var loaded T
	if json.Unmarshal(first, &header) != nil || header.Version != snapshotVersion || header.Offset <= 0 {
		return state, 0
	}
	if witness, err := s.witness(header.Offset); err != nil || witness != header.Log || Sum(second) != header.State {
		return state, 0
	}
	if json.Unmarshal(second, &loaded, event.Lenient) != nil {
		return state, 0
	}
	return loaded, header.Offset
}

func (s Session) witness(offset int64) (string, error) {
	file, err := os.Open(s.Events)
	if err != nil {
		return "", err
	}
	defer file.Close()
	size := min(offset, witnessSize)
	ends := make([]byte, 2*size)
	_, headErr := file.ReadAt(ends[:size], 0)
	_, tailErr := file.ReadAt(ends[size:], offset-size)
	return Sum(ends), errors.Join(headErr, tailErr)
}

// SaveSnapshot saves state as the fold of the whole log, if the log has grown by least bytes since the
// last one. It is not synced, and a failure is not reported, since a snapshot only saves time.
func (l *Log) SaveSnapshot(state any, least int64) {
	if l.torn || l.size-l.snapshotAt < least {
		return
	}
	l.snapshotAt = l.size
	if info, err := l.file.Stat(); err != nil || info.Size() != l.size { // somebody else has written to it
		return
	}
	second, err := json.Marshal(state, event.Lenient, json.OmitZeroStructFields(true))
	witness, readErr := l.session.witness(l.size)
	if err != nil || readErr != nil {
		return
	}
	second = append(second, '\n')
	l.snapshotSize = int64(len(second))
	first := append(event.JSON(snapshotHeader{snapshotVersion, l.size, witness, Sum(second)}), '\n')
	path := l.session.snapshotFile()
	if os.WriteFile(path+".new", append(first, second...), FileMode) != nil || os.Rename(path+".new", path) != nil {
		os.Remove(path + ".new")
	}
}

// SnapshotSize returns the size of the last snapshot that this writer saved.
func (l *Log) SnapshotSize() int64 { return l.snapshotSize }
