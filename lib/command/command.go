// Package command gives every command the same manners: flags anywhere on the line, --help,
// --version, --completion, and the same exit statuses.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/store"
)

// Version is the release. A packager can set it with the linker's -X.
var Version = "0.1.0"

// Status is an exit status, for a command that has nothing more to say.
type Status int

// The exit statuses.
const (
	Failure   Status = 1
	WrongCall Status = 2
	Stopped   Status = 130
)

func (s Status) Error() string { return fmt.Sprint("exit status ", int(s)) }

type usageError struct{ error }

// Usagef returns an error that says the command was called wrongly.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// StopSignals end a command.
var StopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// UntilSignal returns a context that ends at the first stop signal.
func UntilSignal() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), StopSignals...)
}

// Main runs a command and exits.
func Main(app *cli.App) {
	// These heaps are small, so collecting them sooner costs little and saves a tenth of the memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	prepare(app)
	args, err := flagsFirst(app, os.Args[1:])
	if err == nil {
		err = app.Run(append([]string{app.Name}, args...))
	}
	status, silent := errors.AsType[Status](err)
	_, wrongCall := errors.AsType[usageError](err)
	switch {
	case err == nil, silent:
	case wrongCall:
		status = WrongCall
		Warnf(app.Name, "%v\nSee %s --help.", err, app.Name)
	default:
		status = Failure
		Warnf(app.Name, "%v", err)
	}
	os.Exit(int(status))
}

// Warnf writes a line to stderr.
func Warnf(name, format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", name, plain.Inert(fmt.Sprintf(format, args...)))
}

func prepare(app *cli.App) {
	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	cli.VersionPrinter = func(*cli.Context) { fmt.Println(app.Name, Version) }
	app.Version, app.HideHelpCommand, app.HelpName = Version, true, app.Name
	app.CustomAppHelpTemplate = helpTemplate
	app.Flags = append(app.Flags,
		&cli.StringFlag{Name: "state", Usage: "keep everything in `DIR` (default: ~/.local/state/agent)", TakesFile: true},
		&cli.StringFlag{Name: "completion", Usage: "print the completion script for `SHELL`: bash, zsh or fish"})
	app.ExitErrHandler = func(*cli.Context, error) {}
	app.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return usageError{err} }
	for _, sub := range app.Commands {
		sub.OnUsageError, sub.HideHelpCommand, sub.CustomHelpTemplate = app.OnUsageError, true, helpTemplate
		sub.UsageText = strings.TrimSpace(app.Name + " " + sub.Name + " [OPTION...] " + sub.ArgsUsage)
	}
	action := app.Action
	app.Action = func(c *cli.Context) error {
		switch {
		case c.IsSet("completion"):
			return printCompletion(app, c.String("completion"))
		case action != nil:
			return action(c)
		case c.Args().Present():
			return Usagef("there is no command %q", c.Args().First())
		}
		return Usagef("name a command: %s", strings.Join(commandNames(app), ", "))
	}
}

const helpTemplate = `{{.HelpName}}: {{.Usage}}

Usage:
  {{indent 2 .UsageText | trim}}
{{if .VisibleCommands}}
Commands:{{range .VisibleCommands}}
  {{.Name}} {{.ArgsUsage}}{{"\t"}}{{.Usage}}{{end}}
{{end}}
Options:{{range .VisibleFlags}}
  {{.}}{{end}}
{{if .Description}}
{{.Description}}
{{end}}`

// Bool returns a flag that takes no value.
func Bool(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

// EnvFileFlag is for the commands that read settings.
func EnvFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "env-file", Usage: "also read settings and keys from `FILE`", TakesFile: true}
}

// SettingFlag returns the flag for a setting. usage names its value in backquotes.
func SettingFlag(setting config.Setting, usage string) cli.Flag {
	return &cli.StringFlag{Name: flagName(setting), Usage: usage}
}

func flagName(setting config.Setting) string { return strings.ReplaceAll(setting.Key, "_", "-") }

// Source gathers what the command line says about the state directory and the settings.
func Source(c *cli.Context) (source config.Source, err error) {
	source = config.Source{Flags: map[string]string{}, EnvFile: c.String("env-file")}
	for _, setting := range config.Settings {
		if c.IsSet(flagName(setting)) {
			source.Flags[setting.Key] = c.String(flagName(setting))
			if err := setting.Check(source.Flags[setting.Key]); err != nil {
				return source, usageError{err}
			}
		}
	}
	source.Dir, err = store.Locate(c.String("state"))
	return source, err
}

// WantArgs refuses a count of arguments outside a range. A most of -1 is no limit.
func WantArgs(c *cli.Context, least, most int) error {
	if c.NArg() < least {
		return Usagef("an argument is missing; the usage is: %s", strings.SplitN(c.Command.UsageText, "\n", 2)[0])
	}
	if most >= 0 && c.NArg() > most {
		return Usagef("unexpected argument %q", c.Args().Get(most))
	}
	return nil
}

// PrintJSON writes value to stdout as one line.
func PrintJSON(value any) error {
	line, err := event.AppendLine(nil, value)
	if err == nil {
		_, err = os.Stdout.Write(line)
	}
	return err
}
