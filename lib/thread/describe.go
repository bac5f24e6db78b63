package thread

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/paths"
	"agentd/lib/plain"
	"agentd/lib/term"
)

// shortest is the least duration that is worth showing.
const shortest = 2 * time.Second

var coreTools = strings.Fields("bash job read_file list_dir search_files write_file patch_file delete_file")

var verbs = map[string]string{
	"read_file": "Read", "list_dir": "List", "search_files": "Search", "job": "Job",
	"write_file": "Write", "patch_file": "Edit", "delete_file": "Delete",
	"web_fetch": "Fetch", "web_search": "Search the web", "browser_navigate": "Open", "browser_handoff": "Take-over",
	"load_tools": "Load tools", "ask_user": "Ask",
}

// Verb names what a call does.
func (c *Card) Verb() string {
	if action, ok := strings.CutPrefix(c.Tool, "browser_"); ok && action != "" && verbs[c.Tool] == "" {
		return strings.ToUpper(action[:1]) + strings.ReplaceAll(action[1:], "_", " ")
	}
	return cmp.Or(verbs[c.Tool], c.Tool)
}

// Group names the tools whose screen the card shows, by the custom that a tool's name begins with its group's.
func (c *Card) Group() string {
	group, _, _ := strings.Cut(c.Tool, "_")
	return group
}

// Status says in a few words how a call went, or nothing if it simply succeeded.
func (c *Card) Status() string {
	var words []string
	switch {
	case c.Held:
		words = append(words, "a person has control")
	case c.State == Listening:
		words = append(words, "waiting for an answer")
	case c.State == Asking:
		words = append(words, "needs approval")
	case c.State == Prompting:
		words = append(words, "waiting for input")
	case c.State == Background:
		words = append(words, "running in the background")
	case c.State == Failed && c.Exit != nil:
		words = append(words, "exit "+strconv.Itoa(*c.Exit))
	case c.State != Done:
		words = append(words, string(c.State))
	}
	if c.Took >= shortest && !c.Live() {
		words = append(words, c.Took.Round(time.Second).String())
	}
	return strings.Join(words, " · ")
}

// Gap says what an excerpt of the card's output leaves out, if anything.
func (c *Card) Gap(excerpt term.Excerpt) string {
	size := humanize.Bytes(uint64(c.Output.Bytes))
	switch {
	case excerpt.Binary:
		return size + " of binary output"
	case c.Skipped > 0:
		return size + " in all, of which " + humanize.Bytes(uint64(c.Skipped)) + " was past the limit and not recorded"
	case c.Live() && c.Output.Bytes >= event.MaxOutput:
		return "recording is paused at " + size + "; the last of the output will be kept when the command ends"
	case excerpt.LeftOut > 0:
		return humanize.Comma(excerpt.LeftOut) + " more lines, " + size + " in all"
	case excerpt.Cut:
		return size + " in all"
	}
	return ""
}

// Verdict says who answered an approval, and how.
func (a *Approval) Verdict() string {
	verdict := map[event.Answer]string{event.Allow: "Allowed", event.Always: "Always allowed", event.Deny: "Declined"}[a.Answer]
	return verdict + " (" + a.Actor + ")"
}

// Arguments returns a call's arguments for a person to read, with text as text rather than as JSON.
func Arguments(args jsontext.Value) string {
	var fields map[string]jsontext.Value
	if json.Unmarshal(args, &fields, event.Lenient) != nil {
		return ""
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := string(fields[name])
		if json.Unmarshal(fields[name], &value, event.Lenient) != nil {
			value = string(fields[name])
		} else if strings.Contains(value, "\n") {
			value = "\n  " + strings.ReplaceAll(strings.TrimSuffix(value, "\n"), "\n", "\n  ")
		}
		lines = append(lines, name+": "+value)
	}
	return strings.Join(lines, "\n")
}

func subjectOf(e *event.Event, home, cwd string) string {
	var args struct {
		Command string `json:"command"`
		Path    string `json:"path"`
		Pattern string `json:"pattern"`
		Name    string `json:"name"`
		ID      string `json:"id"`
		Input   string `json:"input"`
		Kill    bool   `json:"kill"`
	}
	known := json.Unmarshal(e.Args, &args, event.Lenient) == nil
	path := args.Path
	if strings.HasPrefix(path, "/") {
		path = within(home, path)
	} else if cwd != home && !strings.HasPrefix(path, "~") {
		path = within(home, strings.TrimSuffix(cwd+"/"+path, "/"))
	}
	switch {
	case !known || !slices.Contains(coreTools, e.Tool):
		return plain.OneLine(valuesOf(e.Args), 200)
	case e.Tool == "bash":
		return args.Command
	case e.Tool == "job" && args.Kill:
		return args.ID + ": kill"
	case e.Tool == "job" && args.Input != "":
		return fmt.Sprintf("%s: type %q", args.ID, args.Input)
	case e.Tool == "job":
		return args.ID + ": read"
	case e.Tool == "search_files":
		return strings.Join(slices.DeleteFunc([]string{args.Pattern, args.Name, args.Path}, func(s string) bool { return s == "" }), " in ")
	}
	return cmp.Or(path, ".")
}

// valuesOf lists a call's arguments in their own order, naming only those that are not text.
func valuesOf(args jsontext.Value) string {
	var values []string
	decoder := jsontext.NewDecoder(bytes.NewBuffer(args), event.Lenient)
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		var name, text string
		var value jsontext.Value
		if err = errors.Join(json.UnmarshalDecode(decoder, &name), json.UnmarshalDecode(decoder, &value)); json.Unmarshal(value, &text) != nil {
			text = name + "=" + string(value)
		}
		values = append(values, text)
	}
	return strings.Join(values, " ")
}

// within shortens a path for a session whose directory is home. It does not depend on who is reading.
func within(home, path string) string {
	if home == "" || home == "/" || !paths.Within(home, path) {
		return path
	}
	return paths.Short(home, path)
}
