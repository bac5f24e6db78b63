package command

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst puts each flag where the library looks for it. Left alone, it would take the --json of
// agent-run "goal" --json as part of the goal.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	var global, own, operands []string
	var sub *cli.Command
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			operands = append(operands, args[i+1:]...)
			break
		}
		// Something with a space before any "=" is a sentence that happens to begin with a dash.
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !strings.HasPrefix(arg, "-") || name == "" || strings.ContainsAny(name, " \n") {
			if found := app.Command(arg); found != nil && sub == nil && operands == nil {
				sub = found
			} else {
				operands = append(operands, arg)
			}
			continue
		}
		flag, into := findFlag(append(app.Flags, cli.VersionFlag), name), &global
		if flag == nil {
			flag, into = findFlag(subcommandFlags(app, sub), name), &own
		}
		if flag == nil {
			return nil, Usagef("unknown option %s; put -- before an argument that begins with a dash", arg)
		}
		*into = append(*into, arg)
		if takesValue(flag) && !hasValue {
			if i++; i == len(args) {
				return nil, Usagef("%s needs a value", arg)
			}
			*into = append(*into, args[i])
		}
	}
	if sub != nil {
		global = append(global, sub.Name)
	}
	return slices.Concat(global, own, []string{"--"}, operands), nil
}

// subcommandFlags returns a subcommand's flags, or before it is known, those of all of them.
func subcommandFlags(app *cli.App, sub *cli.Command) []cli.Flag {
	flags := []cli.Flag{cli.HelpFlag}
	for _, candidate := range app.Commands {
		if sub == nil || candidate == sub {
			flags = append(flags, candidate.Flags...)
		}
	}
	return flags
}

func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool { return flag.(cli.DocGenerationFlag).TakesValue() }
