package policy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentd/lib/paths"
	"agentd/lib/tool"
)

const (
	maxScript = 256 << 10
	maxDepth  = 16

	unreadable = "runs something that cannot be told from reading it"
)

// review gathers the concerns of one call.
type review struct {
	Policy
	// folders are where the script may be, after any cd that it holds.
	folders   []string
	realState string
	depth     int
	// typed marks keys for a program that may not be a shell, so only plain findings count.
	typed    bool
	commands int
	concerns []Concern
	added    map[Concern]bool
}

func (r *review) add(why, rule string) {
	c := Concern{why, rule}
	if r.added[c] || (r.typed && (why == unreadable || why == "")) {
		return
	}
	if r.added == nil {
		r.added = map[Concern]bool{}
	}
	r.added[c], r.concerns = true, append(r.concerns, c)
}

func (r *review) command(text string) {
	r.script(text)
	if r.Mode == Ask && r.commands == 0 {
		r.add("", "")
	}
}

func (r *review) keys(text string) {
	r.typed = true
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c < ' ' && c != '\t' }) {
		r.script(line)
	}
	r.typed = false
}

func (r *review) script(text string) {
	if len(text) > maxScript || r.depth > maxDepth {
		r.add("is too long or too deeply nested to check", "")
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		if !r.typed {
			r.add("could not be parsed ("+err.Error()+")", "")
		}
		return
	}
	r.depth++
	defer func() { r.depth-- }()
	piped := map[*syntax.Stmt]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			piped[node.Y] = node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		case *syntax.Stmt:
			r.statement(node, piped[node])
		case *syntax.DeclClause:
			r.ordinary(node.Variant.Value)
		case *syntax.Redirect:
			r.redirect(node)
		case *syntax.Word:
			r.mentions(readWord(node, r.State))
		}
		return true
	})
}

func (r *review) statement(statement *syntax.Stmt, piped bool) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	var input *word
	if piped {
		input = &word{text: unknown}
	}
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			input = new(readDocument(redirect.Hdoc))
		} else if text := readWord(redirect.Word, r.State); redirect.Op == syntax.WordHdoc || (redirect.Op == syntax.RdrIn && !text.known()) {
			input = &text
		}
	}
	words := make([]word, len(call.Args))
	for i, arg := range call.Args {
		words[i] = readWord(arg, r.State)
	}
	r.run(words, input)
}

// ordinary notes a command that only ask mode minds.
func (r *review) ordinary(rule string) {
	if r.commands++; r.Mode == Ask {
		r.add("", rule)
	}
}

var diskDevice = regexp.MustCompile(`^/dev/(r?disk|[shv]d[a-z]|xvd|nvme|mmcblk|md\d|dm-|mapper/|loop)`)

func (r *review) redirect(redirect *syntax.Redirect) {
	target := readWord(redirect.Word, r.State).text
	switch {
	case !strings.Contains(redirect.Op.String(), ">"):
	case diskDevice.MatchString(target):
		r.add(touchesDisks, "")
	case r.Mode == Ask && target != "/dev/null" && (redirect.Op != syntax.DplOut || strings.Trim(target, "0123456789-") != ""):
		r.add("", ">")
	}
}

// mentions notes a word that names the state directory, however it is spelled.
func (r *review) mentions(w word) {
	if r.realState == "" {
		r.realState = paths.Resolve(string(r.State))
	}
	if holdsPath(w.text, string(r.State)) || holdsPath(w.text, paths.Short("", string(r.State))) || r.leadsToState(w) {
		r.add("names the agent's own state directory", "")
	}
}

// holdsPath reports whether text has path in it, and not merely a longer name that begins the same.
func holdsPath(text, path string) bool {
	for _, after := range strings.Split(text, path)[1:] {
		if after == "" || strings.ContainsAny(after[:1], "/'\" \t\n:;,)"+unknown) {
			return true
		}
	}
	return false
}

func (r *review) leadsToState(w word) bool {
	text, _, _ := strings.Cut(w.text, unknown)
	if _, value, ok := strings.Cut(text, "="); ok {
		text = value
	}
	if text == "" || len(text) > 4096 || strings.Contains(text, "\n") {
		return false
	}
	return slices.ContainsFunc(r.folders, func(folder string) bool {
		path := paths.Resolve(paths.Join(folder, text))
		// A glob is compared with as many leading names as the state directory has.
		names := strings.Split(path, "/")
		depth := strings.Count(r.realState, "/") + 1
		matched, _ := filepath.Match(strings.Join(names[:min(depth, len(names))], "/"), r.realState)
		return paths.Within(r.realState, path) || (w.glob && matched)
	})
}

// namesTool notes a change to a file that a runner would take for a tool.
func (r *review) namesTool(path string) {
	if strings.HasPrefix(filepath.Base(path), tool.Prefix) {
		r.add("changes one of the agent's own tools", "")
	}
}
