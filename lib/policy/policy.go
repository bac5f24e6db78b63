// Package policy decides which calls wait for a person.
//
// It prevents accidents. It is no sandbox: it reads commands, not the programs that they run.
package policy

import (
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// Mode is how much waits for a person.
type Mode string

// The modes, from loosest to strictest.
const (
	Watch Mode = "watch"
	Guard Mode = "guard"
	Ask   Mode = "ask"
)

// Concern is one reason to ask.
type Concern struct {
	// Why completes "This call ...". It is empty where the only reason is ask mode.
	Why string
	// Rule is what "always allow" saves. Without one the question comes every time.
	Rule string
}

// Policy is the circumstances of a call.
type Policy struct {
	Mode  Mode
	Rules []string
	State store.Dir
	Cwd   string
}

// Review returns the concerns that no rule covers. With none, the call may run.
func (p Policy) Review(spec *tool.Spec, args jsontext.Value) []Concern {
	if p.Mode == Watch {
		return nil
	}
	r := &review{Policy: p, folders: []string{p.Cwd}}
	changes := !spec.ReadOnly
	for _, name := range slices.Sorted(maps.Keys(spec.Roles)) {
		switch value := event.Field[string](args, name); spec.Roles[name] {
		case tool.Script:
			r.command(value)
			changes = false // the commands in it speak for themselves
		case tool.Keys:
			r.keys(value)
			changes = changes && value != ""
		case tool.Path:
			if changes {
				r.namesTool(value)
			}
		}
	}
	if spec.Destructive {
		r.add("cannot be taken back", spec.Name)
	} else if changes && p.Mode == Ask {
		r.add("", spec.Name)
	}
	return slices.DeleteFunc(r.concerns, func(c Concern) bool { return c.Rule != "" && slices.Contains(p.Rules, c.Rule) })
}

var toolName = regexp.MustCompile(tool.Prefix + `([A-Za-z0-9_-]+)`)

// GroupsNamed returns the groups whose executables a call mentions, and so may be about to write.
func GroupsNamed(args jsontext.Value) []string {
	var groups []string
	for _, match := range toolName.FindAllSubmatch(args, 64) {
		groups = append(groups, string(match[1]))
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Summarize returns a sentence on why a call waits, and the rules that would stop it waiting again.
func Summarize(concerns []Concern) (why string, rules []string) {
	var reasons []string
	permanent := true
	for _, c := range concerns {
		if c.Why != "" && !slices.Contains(reasons, c.Why) {
			reasons = append(reasons, c.Why)
		}
		if !slices.Contains(rules, c.Rule) {
			rules = append(rules, c.Rule)
		}
		permanent = permanent && c.Rule != ""
	}
	if !permanent {
		rules = nil
	}
	if len(reasons) == 0 {
		return "In ask mode, every command and every change waits for you.", rules
	}
	why = "This " + reasons[0]
	for _, reason := range reasons[1:] {
		why += ", and " + reason
	}
	return why + ".", rules
}
