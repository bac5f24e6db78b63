// Command agent-replay prints a session as a thread, or exports it.
package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/console"
	"agentd/lib/export"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-replay",
		Usage:     "read a session back, watch it, or export it",
		UsageText: "agent-replay [OPTION...] SESSION",
		Description: `SESSION is an id, a unique prefix, last, or a path.

Examples:
  agent-replay last | less
  agent-replay --follow last
  agent-replay --speed 4 last
  agent-replay --format html last > session.html`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, md, or html as one file with its pictures"},
			command.Bool("follow", "go on as the session does, until Ctrl-C", "f"),
			&cli.Float64Flag{Name: "speed", Usage: "play at `N` times the original pace", DefaultText: "all at once"},
			&cli.DurationFlag{Name: "max-idle", Value: 2 * time.Second, Usage: "with --speed, shorten pauses to `TIME`"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	if format, ok := export.Formats[c.String("format")]; ok {
		return write(c, format)
	} else if c.String("format") != "text" {
		return command.Usagef("--format must be text, md or html, not %q", c.String("format"))
	}
	if c.IsSet("speed") && !(c.Float64("speed") >= 0.01) {
		return command.Usagef("--speed must be at least 0.01, such as 1 or 4")
	}
	session, err := command.OneSession(c)
	if err != nil {
		return err
	}
	ctx, stop := command.UntilSignal()
	defer stop()
	replay := console.Replay{Follow: c.Bool("follow"), Speed: c.Float64("speed"), MaxIdle: c.Duration("max-idle"), OnDamage: command.WarnOfDamage(c)}
	err = replay.Play(ctx, session, console.NewPrinter(os.Stdout))
	if ctx.Err() != nil {
		return command.Stopped
	}
	return err
}

func write(c *cli.Context, format export.Format) error {
	if c.Bool("follow") || c.IsSet("speed") {
		return command.Usagef("--follow and --speed need --format text")
	}
	session, err := command.OneSession(c)
	if err != nil {
		return err
	}
	recording, err := export.Read(session, command.WarnOfDamage(c))
	if err != nil {
		return err
	}
	return format.Write(os.Stdout, recording)
}
