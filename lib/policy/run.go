package policy

import (
	"slices"
	"strings"

	"agentd/lib/config"
)

const maxFolders = 16

// wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	// valued lists the options that take a value, and operands counts what comes before the command.
	valued   string
	operands int
	// joins says that the command's words are joined and given to a shell.
	joins bool
}

var wrappers = map[string]wrapper{
	"builtin": {}, "busybox": {}, "nohup": {}, "setsid": {}, "unbuffer": {}, "command": {}, "caffeinate": {},
	"env":      {valued: "-u -C --unset --chdir"},
	"exec":     {valued: "-a"},
	"nice":     {valued: "-n --adjustment"},
	"ionice":   {valued: "-c -n --class --classdata"},
	"stdbuf":   {valued: "-i -o -e"},
	"time":     {valued: "-f -o --format --output"},
	"strace":   {valued: "-e -o -p -s -u -E"},
	"xargs":    {valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs"},
	"timeout":  {valued: "-k -s --kill-after --signal", operands: 1},
	"flock":    {valued: "-w -E --timeout", operands: 1},
	"taskset":  {operands: 1},
	"chrt":     {operands: 1},
	"chroot":   {operands: 1},
	"sudo":     {valued: "-u -g -C -D -h -p -R -T -U --user --group"},
	"doas":     {valued: "-u -C"},
	"pkexec":   {valued: "--user"},
	"run0":     {valued: "-u -g -D"},
	"eval":     {joins: true},
	"watch":    {valued: "-n --interval", joins: true},
	"parallel": {valued: "-j -n -N -I -S -a --jobs", joins: true},
	"ssh":      {valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", operands: 1, joins: true},
}

var shells = strings.Fields("sh bash dash zsh ksh ash fish su runuser script")

// run reviews one simple command. input is what it reads, if that is not a file or the terminal.
func (r *review) run(words []word, input *word) {
	name, args := words[0].commandName(), words[1:]
	if r.depth++; name == "" || r.depth > maxDepth {
		r.add(unreadable, "")
	} else {
		r.ordinary(ruleOf(name, args))
		if why, rule := r.hazard(name, args); why != "" {
			r.add(why, rule)
		}
		r.inner(name, args, input)
	}
	r.depth--
}

// inner reviews the commands that a command runs in its turn.
func (r *review) inner(name string, args []word, input *word) {
	switch wrap, wraps := wrappers[name]; {
	case name == "command" && hasOption(args, "vV"):
	case name == "env" && hasOption(args[:len(args)-len(operands(args, wrap.valued))], "S", "--split-string"):
		r.add(unreadable, "")
	case wraps:
		r.wrapped(wrap, args, input)
	case slices.Contains(shells, name):
		r.shell(args, input)
	case strings.HasPrefix(name, "python"):
		r.pythonModule(args, input)
	case name == "find" || name == "fd" || name == "fdfind":
		for i, arg := range args[:max(0, len(args)-1)] {
			if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"}, arg.text) {
				r.run(args[i+1:], nil)
			}
		}
	case len(args) == 0:
	case name == "trap":
		r.text(operands(args, "")[:min(1, len(operands(args, "")))])
	case name == "alias":
		for _, arg := range args {
			_, value, _ := strings.Cut(arg.text, "=")
			r.text([]word{{text: value}})
		}
	case name == "source" || name == ".":
		if args[0].text == unknown || args[0].text == "/dev/stdin" {
			r.add(unreadable, "")
		}
	case name == "cd" || name == "pushd":
		r.enter(args[len(args)-1].text)
	}
}

func (r *review) enter(folder string) {
	if len(r.folders) < maxFolders {
		r.folders = append(r.folders, config.Absolute(r.folders[len(r.folders)-1], folder))
	}
}

// pythonModule reads python -m pip as pip.
func (r *review) pythonModule(args []word, input *word) {
	for i, option := range args[:len(args)-len(operands(args, "-W -X"))] {
		if module, ok := strings.CutPrefix(option.text, "-m"); ok && module != "" {
			r.run(append([]word{{text: module}}, args[i+1:]...), input)
		} else if ok && i+1 < len(args) {
			r.run(args[i+1:], input)
		}
	}
}

func (r *review) wrapped(wrap wrapper, args []word, input *word) {
	rest := operands(args, wrap.valued)
	rest = operands(rest[min(wrap.operands, len(rest)):], wrap.valued)
	for len(rest) > 0 && !wrap.joins && strings.Index(rest[0].text, "=") > 0 {
		rest = rest[1:]
	}
	switch {
	case len(rest) == 0 && wrap.joins && input != nil:
		r.text([]word{*input})
	case len(rest) == 0:
	case wrap.joins || strings.ContainsAny(rest[0].commandName(), " \t\n") || strings.Contains(rest[0].text, " /"):
		r.text(rest) // flock -c, too, takes a whole script
	default:
		r.run(rest, input)
	}
}

func (r *review) shell(args []word, input *word) {
	for i := range args {
		if hasOption(args[i:i+1], "c", "--command") {
			_, joined, _ := strings.Cut(args[i].text, "=")
			script := append(operands(args[i+1:], "-o -O"), word{})[0]
			r.text([]word{{text: joined}, script})
			return
		}
	}
	files := operands(args, "-o -O")
	switch {
	case len(files) > 0 && files[0].text == unknown:
		r.add(unreadable, "")
	case input != nil && (len(files) == 0 || hasOption(args, "s") || files[0].text == "/dev/stdin"):
		r.text([]word{*input})
	}
}

// text reviews words that a shell will read as a script.
func (r *review) text(words []word) {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = strings.ReplaceAll(w.text, unknown, "${unknown}")
	}
	r.script(strings.Join(texts, " "))
}

// operands returns args from the first that is not an option or an option's value.
func operands(args []word, valued string) []word {
	for i := 0; i < len(args); i++ {
		switch text := args[i].text; {
		case text == "--":
			return args[i+1:]
		case slices.Contains(strings.Fields(valued), text):
			i++
		case !strings.HasPrefix(text, "-"):
			return args[i:]
		}
	}
	return nil
}

// hasOption reports whether args hold one of some one-letter options, alone or bundled, or a long one.
func hasOption(args []word, letters string, long ...string) bool {
	return slices.ContainsFunc(args, func(arg word) bool {
		if name, _, _ := strings.Cut(arg.text, "="); slices.Contains(long, name) {
			return true
		}
		return strings.HasPrefix(arg.text, "-") && !strings.HasPrefix(arg.text, "--") && strings.ContainsAny(arg.text[1:], letters)
	})
}
