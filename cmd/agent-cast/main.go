// Command agent-cast writes a session as an asciicast.
package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"agentd/lib/cast"
	"agentd/lib/command"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-cast",
		Usage:     "export a session for asciinema",
		UsageText: "agent-cast [OPTION...] SESSION",
		Description: `SESSION is an id, a unique prefix, last, or a path. Each call gets a marker.

Examples:
  agent-cast last > demo.cast && asciinema play demo.cast
  agent-cast --format v3 last > demo.cast`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "v2", Usage: "write asciicast `VERSION`: v2 or v3"},
			&cli.DurationFlag{Name: "max-idle", Value: 2 * time.Second, Usage: "ask players to shorten pauses to `TIME`; 0 keeps them"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	version := map[string]int{"v2": 2, "2": 2, "v3": 3, "3": 3}[c.String("format")]
	if version == 0 {
		return command.Usagef("--format takes v2 or v3, not %q", c.String("format"))
	}
	session, err := command.OneSession(c)
	if err != nil {
		return err
	}
	return cast.Write(os.Stdout, session, cast.Options{Version: version, MaxIdle: max(0, c.Duration("max-idle")), OnDamage: command.WarnOfDamage(c)})
}
