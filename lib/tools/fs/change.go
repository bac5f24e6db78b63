package fs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sys/unix"

	"agentd/lib/event"
	"agentd/lib/paths"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// maxDiff is the most of a diff that goes in the event. A longer one also goes, whole, in a blob.
const maxDiff = 256 << 10

// version is a file's content at one moment.
type version struct {
	data []byte
	sum  string
	info os.FileInfo
}

func newVersion(data []byte, info os.FileInfo) *version { return &version{data, store.Sum(data), info} }

// loadEntry reads a file, or the target of a link, or nothing for a directory.
func loadEntry(path string, info os.FileInfo) (*version, error) {
	switch {
	case info.IsDir():
		return newVersion(nil, info), nil
	case info.Mode()&os.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return newVersion([]byte(target), info), err
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is over %d MiB, too large to keep a copy for undo; use bash", path, maxFile>>20)
	}
	if _, err := regular(path); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	return newVersion(data, info), err
}

type changed struct {
	tool.Result
	after string
}

// change rewrites a file. edit gets nil if there is none yet. The folder's lock keeps out the file
// tools of other sessions, and unlike the file's own it survives the rename.
func (f *files) change(call *tool.Call, path string, edit func(before *version) ([]byte, error)) (result changed, _ error) {
	err := store.WithLock(filepath.Dir(path), func() error {
		before, err := loadWritable(path)
		if err != nil {
			return err
		}
		data, err := edit(before)
		if err != nil {
			return err
		}
		if len(data) > maxFile {
			return fmt.Errorf("the new content is over the limit of %d MiB", maxFile>>20)
		}
		after := newVersion(data, nil)
		result.after, result.Data = after.sum, map[string]any{"path": path, "bytes": len(data)}
		switch {
		case before == nil:
			result.Text = "created " + path
		case before.sum == after.sum:
			result.Text = path + " already has that content"
			return nil
		default:
			result.Text = "changed " + path
		}
		return commit(call, path, before, after, func() error { return save(path, before, data) })
	})
	return result, err
}

func loadWritable(path string) (*version, error) {
	info, err := regular(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Checked here because neither root nor a rename is stopped by it.
	if info.Mode()&0o222 == 0 || unix.Access(path, unix.W_OK) != nil {
		return nil, fmt.Errorf("%s is read-only; ask the user whether it should be changed", path)
	}
	return loadEntry(path, info)
}

// commit keeps the old bytes, then acts, then reports the change.
func commit(call *tool.Call, path string, before, after *version, act func() error) error {
	edit := event.Event{Type: event.FileEdit, Path: path, Diff: diff(paths.Short(paths.Resolve(workdir(call)), path), before, after)}
	if after != nil {
		edit.After = after.sum
	}
	if before != nil {
		edit.Before, edit.Mode = before.sum, fmt.Sprintf("%06o", before.info.Sys().(*syscall.Stat_t).Mode)
		if folder := os.Getenv(tool.UndoVariable); folder != "" {
			if _, err := store.Keep(folder, before.data); err != nil {
				return fmt.Errorf("not changed, because no copy could be kept for undo: %w", err)
			}
		}
	}
	if err := act(); err != nil {
		return err
	}
	if len(edit.Diff) > maxDiff {
		blob, err := call.Stage([]byte(edit.Diff))
		if err == nil {
			start := plain.Head(edit.Diff, maxDiff)
			edit.Blob, edit.Diff = blob, start[:strings.LastIndexByte(start, '\n')+1]
		}
	}
	call.Emit(edit)
	return nil
}

func diff(name string, before, after *version) string {
	labels, texts := [2]string{"/dev/null", "/dev/null"}, [2]string{}
	binary := false
	for i, v := range []*version{before, after} {
		if v != nil {
			labels[i], texts[i] = filepath.Join("ab"[i:i+1], name), string(v.data)
			binary = binary || isBinary(v.data) || isUTF16(v.data)
		}
	}
	if binary {
		return fmt.Sprintf("Binary files %s and %s differ\n", labels[0], labels[1])
	}
	unified, _ := udiff.ToUnified(labels[0], labels[1], texts[0], udiff.Lines(texts[0], texts[1]), udiff.DefaultContextLines)
	if unified == "" { // an empty file came or went
		return fmt.Sprintf("--- %s\n+++ %s\n", labels[0], labels[1])
	}
	return unified
}

var errInPlace = errors.New("a new file cannot stand in for this one")

// save writes by rename, so that a crash leaves the old file or the new, unless that would lose the
// file's other names, owner or attributes.
func save(path string, before *version, data []byte) error {
	if before == nil {
		err := writeInto(path, os.O_CREATE|os.O_EXCL, data)
		if err != nil && !errors.Is(err, os.ErrExist) {
			os.Remove(path)
		}
		return err
	}
	if now, err := os.Stat(path); err != nil || !now.ModTime().Equal(before.info.ModTime()) || now.Size() != before.info.Size() {
		return fmt.Errorf("not written: something else is changing %s. Read it again first", path)
	}
	stat := before.info.Sys().(*syscall.Stat_t)
	if attributes, _ := unix.Listxattr(path, nil); stat.Nlink == 1 && attributes <= 0 {
		err := store.WriteFile(path, data, func(file *os.File) error {
			if file.Chown(int(stat.Uid), int(stat.Gid)) != nil || file.Chmod(before.info.Mode()) != nil {
				return errInPlace
			}
			return nil
		})
		// EBUSY: the file is a mount point, as single files in containers often are.
		if !errors.Is(err, errInPlace) && !errors.Is(err, os.ErrPermission) && !errors.Is(err, unix.EBUSY) {
			return err
		}
	}
	err := writeInto(path, 0, data)
	if err != nil {
		err = errors.Join(err, writeInto(path, 0, before.data))
	}
	return err
}

func writeInto(path string, flags int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = errors.Join(file.Truncate(int64(len(data))), file.Sync())
	}
	return errors.Join(err, file.Close())
}
