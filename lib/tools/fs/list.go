package fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentd/lib/tool"
)

const listEntries = 500

type listArgs struct {
	Path string `json:"path,omitzero"`
}

func (f *files) list(_ context.Context, call *tool.Call, args listArgs) (tool.Result, error) {
	folder, err := f.locate(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	entries, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrNotExist) {
		return tool.Result{}, missingError(folder)
	} else if err != nil {
		return tool.Result{}, err
	}
	var lines []string
	names := []string{}
	for _, entry := range entries[:min(len(entries), listEntries)] {
		names, lines = append(names, entry.Name()), append(lines, describeEntry(folder, entry))
	}
	if more := len(entries) - listEntries; more > 0 {
		lines = append(lines, fmt.Sprintf("[%d more; narrow it down with search_files]", more))
	}
	return tool.Result{
		Text: cmp.Or(strings.Join(lines, "\n"), "[empty directory]"),
		Data: map[string]any{"path": folder, "entries": names},
	}, nil
}

func describeEntry(folder string, entry os.DirEntry) string {
	if entry.IsDir() {
		return entry.Name() + "/"
	}
	if target, err := os.Readlink(filepath.Join(folder, entry.Name())); err == nil {
		return entry.Name() + " -> " + target
	}
	if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
		return fmt.Sprintf("%s (%d bytes)", entry.Name(), info.Size())
	}
	return entry.Name()
}
