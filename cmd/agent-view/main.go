// Command agent-view serves the web viewer.
package main

import (
	"errors"
	"fmt"
	"net"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/view"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-view",
		Usage:     "watch and drive sessions in a browser",
		UsageText: "agent-view [OPTION...]",
		Description: `The first line on stdout is the address to open, with its token. Messages sent from the page
are carried out by agentd, so run that too.

Examples:
  agentd & agent-view
  agent-view --listen 127.0.0.1:0
  ssh -L 7717:127.0.0.1:7717 server agent-view`,
		Flags: []cli.Flag{
			command.SettingFlag(config.Listen, "listen at `ADDR` (default: "+config.Listen.Default+")"),
			command.SettingFlag(config.Hosts, "also answer to the host `NAMES`, separated by commas"),
			command.EnvFileFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 0)); err != nil {
		return err
	}
	cfg, err := source.Load()
	if err != nil {
		return err
	}
	token, err := config.ViewerToken(source.Dir, false)
	if err != nil {
		return err
	}
	ctx, ready, stop := command.Service()
	defer stop()
	address := config.ListenAddress(cfg.Get(config.Listen))
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; if agent-view is running already, agent-config url prints its address, or choose another with --listen", err)
	}
	if err := config.NoteViewerAddress(source.Dir, cfg.ViewerOrigin(listener.Addr().String())); err != nil {
		command.Warnf(c.App.Name, "agent-config url will not know this address: %v", err)
	}
	fmt.Println(config.ViewerURL(cfg.ViewerOrigin(listener.Addr().String()), token))
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		command.Warnf(c.App.Name, "listening beyond this machine without TLS, so the token travels in the clear; prefer an ssh tunnel or a proxy")
	}
	ready()
	return view.New(source, address).Serve(ctx, listener)
}
