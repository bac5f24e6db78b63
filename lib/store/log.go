package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"agentd/lib/event"
)

// reserveSize is disk space that is given up when the disk fills, so that the log can say so.
const reserveSize = 64 << 10

// Redactor removes secrets from a line of JSON, and reports whether it found any.
type Redactor interface {
	RedactJSON(line []byte) (redacted []byte, changed bool)
}

// WriteError means that the log could not be written. Nothing more may be done in the session.
type WriteError struct{ Cause error }

func (e *WriteError) Error() string {
	return fmt.Sprintf("cannot write the session's log (%v), so the turn stopped before doing anything "+
		"unrecorded. Free some disk space, then send a message to go on", e.Cause)
}

func (e *WriteError) Unwrap() error { return e.Cause }

// Log is the write end of a session's events. It is not safe for concurrent use, except for Sync.
type Log struct {
	session     Session
	file        *os.File
	out         io.Writer
	seq         int64
	torn        bool
	buffer      []byte
	syncFolders func() error
	// size is the length of the file, and snapshotAt was when the last snapshot was taken.
	size, snapshotAt, snapshotSize int64
}

// Attach makes the caller the session's one writer, or returns ErrLocked. It passes each event so far to replay.
func (s Session) Attach(replay func(*event.Event)) (*Log, error) {
	return s.Resume(func() (seq, offset int64, err error) {
		err = s.Reader(0).Read(func(e *event.Event) error {
			seq = max(seq, e.Seq)
			replay(e)
			return nil
		})
		return seq, 0, err
	})
}

// Resume is Attach for a caller that reads the log its own way. catchUp runs under the lock, and
// returns the log's highest seq and the offset of the snapshot that it began from.
func (s Session) Resume(catchUp func() (seq, offset int64, err error)) (*Log, error) {
	file, err := Lock(s.Events)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrRemoved
	} else if err != nil {
		return nil, err
	}
	log := &Log{session: s, file: file, out: file, torn: endsMidLine(file)}
	log.syncFolders = sync.OnceValue(func() error {
		return errors.Join(syncFolder(s.Folder), syncFolder(filepath.Dir(s.Folder)))
	})
	if log.size, err = file.Seek(0, io.SeekEnd); err == nil {
		log.seq, log.snapshotAt, err = catchUp()
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	if info, err := os.Stat(log.reserve()); err != nil || info.Size() < reserveSize {
		_ = os.WriteFile(log.reserve(), make([]byte, reserveSize), FileMode) // a full disk shows at the first append
	}
	return log, nil
}

func (l *Log) reserve() string { return l.session.State.Join("reserve") }

// Append numbers, stamps, redacts and writes e, and returns it as readers will see it.
func (l *Log) Append(e event.Event, redactor Redactor) (*event.Event, error) {
	e.Seq, e.Time = l.seq+1, event.Now()
	line, err := event.AppendLine(l.buffer[:0], &e)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", e.Type, err)
	}
	if cap(line) <= 1<<20 {
		l.buffer = line
	}
	written := &e
	if redacted, changed := redactor.RedactJSON(line); changed {
		if written, err = event.Parse(redacted); err != nil {
			return nil, fmt.Errorf("redact %s: %w", e.Type, err)
		}
		line = redacted
	}
	if len(line) > event.MaxLine {
		return nil, fmt.Errorf("a %s event is over the limit of %d MiB", e.Type, event.MaxLine>>20)
	}
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := l.out.Write(line)
	if l.size += int64(n); n > 0 {
		l.torn = line[n-1] != '\n'
	}
	// Readers accept a line that lacks only its newline, so that one counts as written.
	if n < len(line)-1 {
		os.Remove(l.reserve())
		return nil, &WriteError{Cause: err}
	}
	l.seq = e.Seq
	return written, nil
}

// Sync makes everything appended so far survive a power cut.
func (l *Log) Sync() error {
	if err := errors.Join(syncData(l.file), l.syncFolders()); err != nil {
		return &WriteError{Cause: err}
	}
	return nil
}

// Close detaches.
func (l *Log) Close() error { return Unlock(l.file) }
