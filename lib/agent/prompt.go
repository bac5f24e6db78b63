package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/share"
)

const (
	instructionsFile = "AGENTS.md"
	maxInstructions  = 128 << 10
)

// recordPrompt logs the prompt and the tools if they have changed, once in a turn and after a group is loaded.
// Requests take them from the log, so each extends the last unless the log shows why not.
func (r *Runner) recordPrompt() {
	if r.prompted {
		return
	}
	r.prompted = true
	last := r.request(nil)
	r.shelf = r.shelved(last.Tools)
	text, problems := r.promptText(r.shelf)
	next := r.offered(r.shelf)
	if r.secrets().Redact(text) == last.System && bytes.Equal(event.JSON(next), event.JSON(last.Tools)) {
		return
	}
	for _, problem := range problems {
		r.record(event.Event{Type: event.Notice, Text: sentence(problem.Error())})
	}
	r.record(event.Event{Type: event.SessionPrompt, Text: text, Tools: next})
}

// basePrompt is the prompt without the user's instructions.
func (r *Runner) basePrompt(shelved []string) string {
	var prompt strings.Builder
	home := r.standing().Home
	fmt.Fprintf(&prompt, "%s\nSystem: %s. Started on %s, in %s\n\nTool groups:\n",
		share.SystemPrompt, runtime.GOOS, r.standing().Started.Local().Format("2006-01-02"), home)
	for _, group := range r.catalog {
		standing := group.Standing()
		if slices.Contains(shelved, group.Name) {
			standing = "call " + loadTools + " first"
		}
		if !group.Own {
			fmt.Fprintf(&prompt, "- %s: %s\n", strings.TrimSuffix(group.Name+" ("+group.Summary+")", " ()"), standing)
		}
	}
	return prompt.String()
}

func (r *Runner) promptText(shelved []string) (text string, problems []error) {
	var prompt strings.Builder
	prompt.WriteString(r.basePrompt(shelved))
	for _, folder := range append([]string{string(r.config.Dir)}, projectFolders(r.standing().Home)...) {
		path := filepath.Join(folder, instructionsFile)
		instructions, err := readInstructions(path)
		if err != nil {
			problems = append(problems, err)
			fmt.Fprintf(&prompt, "\n(%v)\n", err)
		} else if instructions != "" {
			fmt.Fprintf(&prompt, "\nThe user's instructions, from %s:\n%s\n", path, instructions)
		}
	}
	return prompt.String(), problems
}

// projectFolders returns the folders from a repository's root down to cwd, or only cwd outside one.
func projectFolders(cwd string) []string {
	var folders []string
	for folder := cwd; ; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			slices.Reverse(folders)
			return folders
		}
		if folder == filepath.Dir(folder) {
			return []string{cwd}
		}
	}
}

func readInstructions(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case err == nil && info.Size() > maxInstructions:
		err = fmt.Errorf("it is over the limit of %d KiB; shorten it", maxInstructions>>10)
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return "", fmt.Errorf("the instructions in %s were not loaded: %w", path, err)
	}
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(plain.Decode(data))), nil
}
