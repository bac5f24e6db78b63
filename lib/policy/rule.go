package policy

import (
	"cmp"
	"fmt"
)

// CheckRule reports why a rule that a person wrote could never match, and what would.
func CheckRule(rule string) error {
	r := &review{Policy: Policy{Mode: Ask, State: "/nonexistent"}, folders: []string{"/"}}
	r.script(rule)
	would := ""
	for _, concern := range r.concerns {
		if would = cmp.Or(concern.Rule, would); would == rule {
			return nil
		}
	}
	switch {
	case rule == ">":
		return nil
	case would == "":
		return fmt.Errorf("%q is not a rule; a rule names a command, such as rm or 'git push', or a tool", rule)
	}
	return fmt.Errorf("a rule names a command or one use of it, without its arguments; for %q that is %q", rule, would)
}
