// Command agentd runs every session that has mail.
package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/daemon"
)

func main() {
	command.Main(&cli.App{
		Name:      "agentd",
		Usage:     "run every session that has mail",
		UsageText: "agentd [OPTION...]",
		Description: `Stays in the foreground, and logs to stderr. SIGTERM interrupts open turns cleanly.

Examples:
  agentd & agent-view
  agent-run --detach "update the changelog"
  systemctl --user enable --now agentd agent-view`,
		Flags:  []cli.Flag{command.EnvFileFlag()},
		Action: run,
	})
}

func run(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 0)); err != nil {
		return err
	}
	ctx, ready, stop := command.Service()
	defer stop()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	return daemon.Run(ctx, source, log, func() {
		ready()
		log.Info("ready", "state", source.Dir)
	})
}
