package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentd/lib/event"
)

// WriteFile replaces path in one step: write, sync, rename. prepare, if set, may adjust the new file first.
func WriteFile(path string, data []byte, prepare func(*os.File) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".agent-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err == nil && prepare != nil {
		err = prepare(temp)
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop folder can be written but not opened
	} else if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// AppendJSON adds value as a line to a file that has many writers, and syncs it.
func AppendJSON(path string, value any) error {
	line, err := event.AppendLine(nil, value)
	if err != nil {
		return err
	}
	return appendLine(path, line, true)
}

// AppendUnsynced adds whole lines to a file that has many writers. A power cut may lose them.
func AppendUnsynced(path string, lines []byte) error { return appendLine(path, lines, false) }

func appendLine(path string, line []byte, durable bool) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, FileMode)
	if err != nil {
		return err
	}
	if endsMidLine(file) {
		line = append([]byte{'\n'}, line...)
	}
	if _, err = file.Write(line); err == nil && durable {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// endsMidLine reports whether the next append would fuse with a torn line.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}
