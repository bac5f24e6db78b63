package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// listSessions prints the ids that a SESSION argument can be.
const listSessions = `agent-log ls 2>/dev/null | cut -d' ' -f1`

func printCompletion(app *cli.App, shell string) error {
	write := map[string]func(*cli.App) string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[shell]
	if write == nil {
		return Usagef("--completion takes bash, zsh or fish, not %q", shell)
	}
	_, err := fmt.Print(write(app))
	return err
}

func commandNames(app *cli.App) []string {
	var names []string
	for _, sub := range app.Commands {
		names = append(names, sub.Name)
	}
	return names
}

// option is a flag as the shells need it.
type option struct {
	spellings []string
	usage     string
	// value is the placeholder of its value, such as DIR, or empty if it takes none.
	value string
}

func optionsOf(flags []cli.Flag) []option {
	var options []option
	for _, flag := range flags {
		usage := flag.(cli.DocGenerationFlag).GetUsage()
		o := option{usage: strings.ReplaceAll(usage, "`", "")}
		if parts := strings.Split(usage, "`"); takesValue(flag) && len(parts) > 1 {
			o.value = parts[1]
		}
		for _, name := range flag.Names() {
			o.spellings = append(o.spellings, "--"[:min(2, len(name))]+name)
		}
		options = append(options, o)
	}
	return options
}

// choices lists the values of the placeholders that have only a few.
var choices = map[string]string{"MODE": "watch guard ask", "SHELL": "bash zsh fish", "VERSION": "v2 v3", "FORMAT": "text md html"}

func takesSession(usage string) bool {
	return strings.Contains(usage, " SESSION") || strings.Contains(usage, "[SESSION")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func bashCompletion(app *cli.App) string {
	var script strings.Builder
	function := "_" + strings.ReplaceAll(app.Name, "-", "_")
	sessions := `last $(` + listSessions + `)`
	spell := func(flags []cli.Flag) (words string) {
		for _, o := range optionsOf(flags) {
			words += " " + strings.Join(o.spellings, " ")
		}
		return words
	}
	fmt.Fprintf(&script, "# Made by %s --completion bash.\n%s() {\n", app.Name, function)
	fmt.Fprintf(&script, "  local word=${COMP_WORDS[COMP_CWORD]} options=%s words=%s\n", quote(spell(app.Flags)[1:]), quote(strings.Join(commandNames(app), " ")))
	if len(app.Commands) == 0 && takesSession(app.UsageText) {
		fmt.Fprintf(&script, "  words=\"%s\"\n", sessions)
	}
	if len(app.Commands) > 0 {
		script.WriteString("  case \" ${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n")
		for _, sub := range app.Commands {
			words := ""
			if takesSession(sub.UsageText) {
				words = sessions
			}
			fmt.Fprintf(&script, "    *' %s '*) options+=%s words=\"%s\" ;;\n", sub.Name, quote(spell(sub.Flags)), words)
		}
		script.WriteString("  esac\n")
	}
	script.WriteString("  [[ $word == -* ]] && words=$options\n  case ${COMP_WORDS[COMP_CWORD-1]} in\n")
	for _, o := range optionsOf(append(app.Flags, subcommandFlags(app, nil)...)) {
		if words := choices[o.value]; o.value == "SESSION" {
			fmt.Fprintf(&script, "    %s) words=\"%s\" ;;\n", strings.Join(o.spellings, "|"), sessions)
		} else if o.value != "" {
			fmt.Fprintf(&script, "    %s) words=%s ;;\n", strings.Join(o.spellings, "|"), quote(words))
		}
	}
	// Not compgen -W, which would expand a session's name as if it were a command.
	script.WriteString("  esac\n  local candidates candidate\n  read -r -d '' -a candidates <<<\"$words\"\n  COMPREPLY=()\n" +
		"  for candidate in \"${candidates[@]}\"; do [[ $candidate == \"$word\"* ]] && COMPREPLY+=(\"$candidate\"); done\n  return 0\n")
	fmt.Fprintf(&script, "}\ncomplete -o default -F %s %s\n", function, app.Name)
	return script.String()
}

func zshCompletion(app *cli.App) string {
	var script strings.Builder
	sessions := `{compadd last $(` + listSessions + `)}`
	arguments := func(flags []cli.Flag, usage string) (specs string) {
		for _, o := range optionsOf(flags) {
			action := map[string]string{"DIR": "_files -/", "FILE": "_files", "SESSION": sessions}[o.value]
			if choices[o.value] != "" {
				action = "(" + choices[o.value] + ")"
			}
			for _, spelling := range o.spellings {
				spec := spelling + "[" + strings.NewReplacer("[", `\[`, "]", `\]`).Replace(o.usage) + "]"
				if o.value != "" {
					spec += ":" + o.value + ":" + action
				}
				specs += " \\\n    " + quote(spec)
			}
		}
		if takesSession(usage) {
			specs += " \\\n    " + quote("*:session:"+sessions)
		}
		return specs
	}
	fmt.Fprintf(&script, "#compdef %s\n# Made by %[1]s --completion zsh.\n", app.Name)
	if len(app.Commands) == 0 {
		return script.String() + "_arguments" + arguments(app.Flags, app.UsageText) + "\n"
	}
	fmt.Fprintf(&script, "local context state state_descr line\nlocal -A opt_args\n_arguments%s \\\n    '1:command:(%s)' '*::argument:->rest'\n",
		arguments(app.Flags, ""), strings.Join(commandNames(app), " "))
	script.WriteString("[[ $state == rest ]] && case $line[1] in\n")
	for _, sub := range app.Commands {
		fmt.Fprintf(&script, "  %s) _arguments%s ;;\n", sub.Name, arguments(append(sub.Flags, cli.HelpFlag), sub.UsageText))
	}
	return script.String() + "esac\n"
}

func fishCompletion(app *cli.App) string {
	var script strings.Builder
	sessions := quote("last (" + listSessions + ")")
	complete := func(condition string, flags []cli.Flag, usage string) {
		for _, o := range optionsOf(flags) {
			fmt.Fprintf(&script, "complete -c %s%s", app.Name, condition)
			for _, spelling := range o.spellings {
				script.WriteString(" " + strings.NewReplacer("--", "-l ", "-", "-s ").Replace(spelling[:2]) + spelling[2:])
			}
			switch {
			case o.value == "SESSION":
				script.WriteString(" -x -a " + sessions)
			case choices[o.value] != "":
				script.WriteString(" -x -a " + quote(choices[o.value]))
			case o.value != "":
				script.WriteString(" -r")
			}
			script.WriteString(" -d " + quote(o.usage) + "\n")
		}
		if takesSession(usage) {
			fmt.Fprintf(&script, "complete -c %s%s -a %s\n", app.Name, condition, sessions)
		}
	}
	fmt.Fprintf(&script, "# Made by %s --completion fish.\n", app.Name)
	complete("", app.Flags, app.UsageText)
	for _, sub := range app.Commands {
		fmt.Fprintf(&script, "complete -c %s -n __fish_use_subcommand -f -a %s -d %s\n", app.Name, sub.Name, quote(sub.Usage))
		complete(" -n '__fish_seen_subcommand_from "+sub.Name+"'", sub.Flags, sub.UsageText)
	}
	return script.String()
}
