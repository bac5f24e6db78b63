package fs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agentd/lib/store"
	"agentd/lib/tool"
)

const byteOrderMark = "\ufeff"

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

type patchArgs struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
	All  bool   `json:"all,omitzero" jsonschema:"replace every occurrence"`
}

func (f *files) write(_ context.Context, call *tool.Call, args writeArgs) (tool.Result, error) {
	path, err := f.locate(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	if args.Path == "" || strings.HasSuffix(args.Path, "/") {
		return tool.Result{}, errors.New("path must name a file")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return tool.Result{}, err
	}
	result, err := f.change(call, path, func(before *version) ([]byte, error) {
		if before == nil {
			return []byte(args.Content), nil
		}
		if seen := f.seen.get(path); seen != "" && seen != before.sum {
			return nil, fmt.Errorf("not written: %s has changed since you last read it. Read it again first", path)
		}
		if isUTF16(before.data) || (!utf8.Valid(before.data) && strings.ContainsRune(args.Content, utf8.RuneError)) {
			return nil, notUTF8(path)
		}
		return []byte(inStyleOf(before.data, args.Content)), nil
	})
	if err == nil {
		if f.seen.set(path, result.after); result.after != store.Sum([]byte(args.Content)) {
			result.Text += " (its CRLF line ends or byte order mark were kept; use bash to convert it)"
		}
	}
	return result.Result, err
}

func notUTF8(path string) error {
	return fmt.Errorf("not changed: %s is not UTF-8, and this would damage it. Convert it with iconv first", path)
}

// withLineEnds ends each line of content as that line ended in old, and a new one as most did.
func withLineEnds(old, content string) string {
	usual, ends := "\n", map[string][]string{}
	if 2*strings.Count(old, "\r\n") > strings.Count(old, "\n") {
		usual = "\r\n"
	}
	for line := range strings.Lines(old) {
		if text := strings.TrimSuffix(withoutCR(line), "\n"); text != line {
			ends[text] = append(ends[text], line[len(text):])
		}
	}
	var out strings.Builder
	for line := range strings.Lines(content) {
		text, ended := strings.CutSuffix(line, "\n")
		if out.WriteString(text); ended && len(ends[text]) > 0 {
			out.WriteString(ends[text][0])
			ends[text] = ends[text][1:]
		} else if ended {
			out.WriteString(usual)
		}
	}
	return out.String()
}

// inStyleOf gives content the byte order mark and CRLF line ends of old, which read_file does not show.
func inStyleOf(old []byte, content string) string {
	if bytes.Contains(old, []byte("\r\n")) && !strings.Contains(content, "\r") {
		content = withLineEnds(strings.TrimPrefix(string(old), byteOrderMark), content)
	}
	if bytes.HasPrefix(old, []byte(byteOrderMark)) && !strings.HasPrefix(content, byteOrderMark) {
		content = byteOrderMark + content
	}
	return content
}

func (f *files) patch(_ context.Context, call *tool.Call, args patchArgs) (tool.Result, error) {
	path, err := f.locate(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	if _, err := regular(path); err != nil {
		return tool.Result{}, err
	}
	upToDate := false
	result, err := f.change(call, path, func(before *version) ([]byte, error) {
		if before == nil {
			return nil, missingError(path)
		}
		upToDate = f.seen.get(path) == before.sum
		beyondASCII := strings.ContainsFunc(args.Old+args.New, func(c rune) bool { return c >= utf8.RuneSelf })
		if isUTF16(before.data) || (beyondASCII && !utf8.Valid(before.data)) {
			return nil, notUTF8(path)
		}
		patched, err := splice(string(before.data), args.Old, args.New, args.All)
		if err != nil {
			return nil, fmt.Errorf("%s was not changed: %w", path, err)
		}
		return []byte(patched), nil
	})
	// A patch keeps somebody else's change, but a later write_file would not.
	if err == nil && upToDate {
		f.seen.set(path, result.after)
	}
	return result.Result, err
}

type pathArgs struct {
	Path string `json:"path"`
}

func (f *files) delete(_ context.Context, call *tool.Call, args pathArgs) (tool.Result, error) {
	path, err := f.locateEntry(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return tool.Result{}, missingError(path)
	} else if err != nil {
		return tool.Result{}, err
	}
	if entries, _ := os.ReadDir(path); info.IsDir() && len(entries) > 0 {
		return tool.Result{}, fmt.Errorf("%s is not empty; delete what is in it first, or use rm -r in bash", path)
	}
	err = store.WithLock(filepath.Dir(path), func() error {
		before, err := loadEntry(path, info)
		if err != nil {
			return err
		}
		return commit(call, path, before, nil, func() error { return os.Remove(path) })
	})
	f.seen.set(path, "")
	return tool.Result{Text: "deleted " + path, Data: map[string]any{"path": path}}, err
}
