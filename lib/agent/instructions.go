package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentd/lib/store"
)

// InstructionsPath returns the file of standing instructions, which every session is given.
func InstructionsPath(dir store.Dir) string { return dir.Join(instructionsFile) }

// Instructions returns the standing instructions as a session gets them.
func Instructions(dir store.Dir) (string, error) { return readInstructions(InstructionsPath(dir)) }

// SaveInstructions replaces the standing instructions. A link, as into a folder of dotfiles, stays one.
func SaveInstructions(dir store.Dir, text string) error {
	if text = strings.TrimSpace(text); text != "" {
		text += "\n"
	}
	if len(text) > maxInstructions {
		return fmt.Errorf("the instructions are over the limit of %d KiB, and were not saved; shorten them", maxInstructions>>10)
	}
	path, err := filepath.EvalSymlinks(InstructionsPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		path, err = InstructionsPath(dir), dir.Prepare()
	}
	if err != nil {
		return err
	}
	return store.WriteFile(path, []byte(text), func(file *os.File) error {
		if old, err := os.Stat(path); err == nil {
			return file.Chmod(old.Mode().Perm())
		}
		return nil
	})
}
