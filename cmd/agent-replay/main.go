// Command agent-replay prints a session as a thread.
package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/console"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-replay",
		Usage:     "read a session back, or watch it",
		UsageText: "agent-replay [OPTION...] SESSION",
		Description: `SESSION is an id, a unique prefix, last, or a path.

Examples:
  agent-replay last | less
  agent-replay --follow last
  agent-replay --speed 4 last`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`, which can only be text"},
			command.Bool("follow", "go on as the session does, until Ctrl-C", "f"),
			&cli.Float64Flag{Name: "speed", Usage: "play at `N` times the original pace", DefaultText: "all at once"},
			&cli.DurationFlag{Name: "max-idle", Value: 2 * time.Second, Usage: "with --speed, shorten pauses to `TIME`"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	if c.String("format") != "text" {
		return command.Usagef("--format can only be text, not %q", c.String("format"))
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
