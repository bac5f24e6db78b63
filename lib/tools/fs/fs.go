// Package fs is the file tools. Edits work on bytes, so what they do not touch stays identical.
package fs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentd/lib/paths"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// maxFile is the largest file that can be changed, since each change keeps a copy.
const maxFile = 32 << 20

// files is the state of the group. Changes run one at a time, and reads may run together.
type files struct {
	state string
	seen  sightings
}

// New returns the group, which keeps out of the given state directory.
func New(state store.Dir) *tool.Group {
	f := &files{state: string(state)}
	path := map[string]tool.Role{"path": tool.Path}
	looks, changes := tool.Traits{ReadOnly: true, Roles: path}, tool.Traits{Roles: path}
	return &tool.Group{
		Name:     "fs",
		Summary:  "read, search and change files",
		Parallel: true,
		Tools: []tool.Tool{
			tool.New("read_file", "Read a text file or see an image.", looks, f.read),
			tool.New("write_file", "Create or replace a file, and its folders.", changes, f.write),
			tool.New("patch_file", "Replace exact text that occurs once in a file.", changes, f.patch),
			tool.New("list_dir", "List a directory.", looks, f.list),
			tool.New("delete_file", "Delete a file or an empty directory.", tool.Traits{Destructive: true, Roles: path}, f.delete),
			tool.New("search_files", "Find files by name, lines by content, or both. Skips what git ignores.", looks, f.search),
		},
	}
}

func workdir(call *tool.Call) string {
	own, _ := os.Getwd() // if it is gone, relative paths are reported missing
	return cmp.Or(call.Cwd, own)
}

// locate returns the file that name leads to.
func (f *files) locate(call *tool.Call, name string) (string, error) {
	return f.permit(paths.Resolve(paths.Join(workdir(call), name)))
}

// locateEntry is locate for a link itself, rather than its target.
func (f *files) locateEntry(call *tool.Call, name string) (string, error) {
	folder, entry := filepath.Split(strings.TrimRight(paths.Join(workdir(call), name), "/"))
	return f.permit(filepath.Join(paths.Resolve(folder), entry))
}

func (f *files) permit(path string) (string, error) {
	if paths.Within(paths.Resolve(f.state), path) {
		return "", fmt.Errorf("refused: %s is in the agent's own state directory", path)
	}
	return path, nil
}

// regular returns the facts of a file that can be read without hanging or going on for ever.
func regular(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, missingError(path)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; use list_dir", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a device, pipe or socket, not a file; use bash", path)
	}
	return info, nil
}

type missingError string

func (path missingError) Error() string {
	return string(path) + " does not exist; list_dir or search_files can find the right name"
}

func (missingError) Unwrap() error { return os.ErrNotExist }
