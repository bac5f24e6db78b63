package store

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("locked by another process")

// Lock opens path for appending and takes its flock, which lasts until the file is closed.
func Lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, FileMode)
	if err != nil {
		return nil, err
	}
	// A shared lock is only somebody in Locked, and is gone in a moment.
	for range 1000 {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || Locked(path) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// Unlock releases the lock and closes the file. Closing alone would leave the lock with any child
// that is between fork and exec.
func Unlock(file *os.File) error {
	return errors.Join(unix.Flock(int(file.Fd()), unix.LOCK_UN), file.Close())
}

// release is Unlock for a file that was not written, so that a failure loses nothing.
func release(file *os.File) { _ = Unlock(file) }

// Locked reports whether some process holds the lock on path.
func Locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer release(file)
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// WithLock runs work while holding the flock on a file or folder, waiting for its turn.
func WithLock(path string, work func() error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer release(file)
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return work()
}

// Attached reports whether a runner holds the session.
func (s Session) Attached() bool { return Locked(s.Events) }

// DaemonLock returns the path that agentd locks while it serves the directory.
func (d Dir) DaemonLock() string { return d.Join("agentd.lock") }
