package policy

import (
	"os"
	"slices"
	"strings"

	"agentd/lib/config"
)

// gitDiscard returns the option with which a git subcommand loses work, or "".
func (r *review) gitDiscard(verb string, args []word) string {
	action, _ := subcommand("", args)
	forced := hasOption(args, "f", "--force", "--discard-changes")
	switch {
	case verb == "reset" && hasOption(args, "", "--hard"):
		return "--hard"
	case verb == "clean" && !hasOption(args, "n", "--dry-run"),
		forced && slices.Contains([]string{"checkout", "switch", "rm", "worktree"}, verb):
		return "--force"
	case verb == "restore" && (!hasOption(args, "S", "--staged") || hasOption(args, "W", "--worktree")):
		return "--worktree"
	case (verb == "checkout" && hasOption(args, "B")) || (verb == "switch" && hasOption(args, "C", "--force-create")):
		return "--force"
	case verb == "checkout" && !hasOption(args, "b") && (len(operands(args, "")) > 1 || slices.ContainsFunc(args, r.mayBeFile)):
		return "--"
	case verb == "branch" && (hasOption(args, "D") || forced):
		return "-D"
	case verb == "stash" && (action.text == "drop" || action.text == "clear"),
		verb == "reflog" && (action.text == "expire" || action.text == "delete"):
		return action.text
	}
	return ""
}

// noteGitFolders adds where git's own options tell it to work.
func (r *review) noteGitFolders(options []word) {
	for i, option := range options {
		if name, folder, joined := strings.Cut(option.text, "="); (name == "-C" || name == "--work-tree") && i+1 < len(options) {
			if !joined {
				folder = options[i+1].text
			}
			r.enter(folder)
		}
	}
}

// mayBeFile tells "git checkout main.go" from "git checkout main".
func (r *review) mayBeFile(arg word) bool {
	return arg.text == "--" || arg.glob || !arg.known() || slices.ContainsFunc(r.folders, func(folder string) bool {
		_, err := os.Lstat(config.Absolute(folder, arg.text))
		return err == nil || strings.Contains(folder, unknown)
	})
}
