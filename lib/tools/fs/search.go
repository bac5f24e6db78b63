package fs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentd/lib/paths"
	"agentd/lib/plain"
	"agentd/lib/tool"
)

const (
	maxMatches    = 200
	maxMatchWidth = 240
)

type searchArgs struct {
	Name    string `json:"name,omitzero" jsonschema:"glob, such as *.go or src/**/*.ts"`
	Pattern string `json:"pattern,omitzero" jsonschema:"RE2 regexp"`
	Path    string `json:"path,omitzero"`
}

func (f *files) search(ctx context.Context, call *tool.Call, args searchArgs) (tool.Result, error) {
	root, err := f.locate(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	pattern, err := args.compile()
	if err != nil {
		return tool.Result{}, err
	}
	if _, err := os.Stat(root); err != nil {
		return tool.Result{}, missingError(root)
	}
	var found []string
	base, unread := paths.Resolve(workdir(call)), 0
	for path := range filesUnder(ctx, root, paths.Resolve(f.state)) {
		if !args.matchesName(root, path) {
			continue
		}
		if pattern == nil {
			found = append(found, paths.Short(base, path))
		} else if lines, err := grep(path, pattern, maxMatches+1-len(found)); err != nil {
			unread++
		} else {
			for _, line := range lines {
				found = append(found, paths.Short(base, path)+":"+line)
			}
		}
		if len(found) > maxMatches {
			found[maxMatches] = "[more matches left out; narrow the search]"
			break
		}
	}
	text := cmp.Or(strings.Join(found, "\n"), "[no matches among the files that git does not ignore; to search an ignored one, give it as path]")
	if unread > 0 {
		text += fmt.Sprintf("\n[%d files were unreadable or over %d MiB]", unread, maxFile>>20)
	}
	return tool.Result{Text: text, Data: map[string]any{"matches": min(len(found), maxMatches)}}, ctx.Err()
}

func (args searchArgs) compile() (*regexp.Regexp, error) {
	switch {
	case args.Name == "" && args.Pattern == "":
		return nil, errors.New("give a name, a pattern or both")
	case !doublestar.ValidatePattern(args.Name):
		return nil, fmt.Errorf("name is not a valid glob: %s", args.Name)
	case args.Pattern == "":
		return nil, nil
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; put a backslash before punctuation that is meant literally", err)
	}
	return pattern, nil
}

func (args searchArgs) matchesName(root, path string) bool {
	subject := filepath.Base(path)
	if filepath.IsAbs(args.Name) {
		subject = path
	} else if strings.Contains(args.Name, "/") {
		subject, _ = filepath.Rel(root, path) // path is under root
	}
	name := strings.TrimPrefix(args.Name, "./")
	return name == "" || name == subject || doublestar.MatchUnvalidated(name, subject)
}

// filesUnder yields the files under root but not under avoid. It follows no links.
func filesUnder(ctx context.Context, root, avoid string) iter.Seq[string] {
	return func(yield func(string) bool) {
		stopped := false
		for _, start := range notIgnored(ctx, root) {
			// The function never fails: what cannot be read is passed over.
			_ = filepath.WalkDir(start, func(path string, entry os.DirEntry, err error) error {
				switch {
				case err != nil:
				case entry.IsDir() && (paths.Within(avoid, path) || (entry.Name() == ".git" && path != root)):
					return filepath.SkipDir
				case !entry.IsDir() && !paths.Within(avoid, path) && !yield(path), ctx.Err() != nil:
					stopped = true
					return filepath.SkipAll
				}
				return nil
			})
			if stopped {
				return
			}
		}
	}
}

// notIgnored returns what git lists under root, or root itself if git has nothing to say of it.
func notIgnored(ctx context.Context, root string) []string {
	// A repository's own configuration could name a monitor for git to run.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	git.Dir = root
	listing, err := git.Output()
	if err != nil || len(listing) == 0 {
		return []string{root}
	}
	var listed []string
	for name := range strings.SplitSeq(strings.TrimSuffix(string(listing), "\x00"), "\x00") {
		listed = append(listed, filepath.Join(root, name))
	}
	slices.Sort(listed)
	return slices.Compact(listed)
}

// grep returns up to limit matching lines, each as NUMBER:TEXT.
func grep(path string, pattern *regexp.Regexp, limit int) ([]string, error) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	if info.Size() > maxFile {
		return nil, errors.New("too large")
	}
	data, err := os.ReadFile(path)
	if err != nil || isBinary(data) {
		return nil, err
	}
	if isUTF16(data) || bytes.HasPrefix(data, []byte(byteOrderMark)) {
		data = []byte(plain.Decode(data))
	}
	if literal, _ := pattern.LiteralPrefix(); !bytes.Contains(data, []byte(literal)) {
		return nil, nil
	}
	var matches []string
	number := 0
	for line := range bytes.Lines(data) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		if at := pattern.FindIndex(line); at != nil {
			around := plain.Tail(string(line), len(line)-max(0, at[0]-maxMatchWidth/2))
			if matches = append(matches, fmt.Sprintf("%d:%s", number, plain.Shorten(around, maxMatchWidth))); len(matches) == limit {
				break
			}
		}
	}
	return matches, nil
}
