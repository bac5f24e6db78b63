// Command agent-view serves the web viewer.
package main

import (
	"crypto/tls"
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
  agent-view --tls --listen 0.0.0.0:7717
  agent-view --public-url https://agent.example.com
  ssh -L 7717:127.0.0.1:7717 server agent-view`,
		Flags: []cli.Flag{
			command.SettingFlag(config.Listen, "listen at `ADDR` (default: "+config.Listen.Default+")"),
			command.SettingFlag(config.Hosts, "also answer to the host `NAMES`, separated by commas"),
			command.SettingFlag(config.PublicURL, "a proxy serves the viewer at `URL`"),
			command.Bool("tls", "serve HTTPS, from a generated authority unless a certificate is named"),
			command.SettingFlag(config.TLSCert, "serve HTTPS with the certificate chain in `FILE`"),
			command.SettingFlag(config.TLSKey, "that certificate's key is in `FILE`"),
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
	address := config.ListenAddress(cfg.Get(config.Listen))
	server := view.New(source, address)
	warn := func(format string, args ...any) { command.Warnf(c.App.Name, format, args...) }
	secure, err := server.TLS(cfg, warn)
	if err != nil {
		return err
	}
	ctx, ready, stop := command.Service()
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; if agent-view is running already, agent-config url prints its address, or choose another with --listen", err)
	}
	origin := cfg.ViewerOrigin(listener.Addr().String())
	if err := config.NoteViewerAddress(source.Dir, origin); err != nil {
		warn("agent-config url will not know this address: %v", err)
	}
	fmt.Println(config.ViewerURL(origin, token))
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	} else if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		warn("listening beyond this machine without TLS, so tokens travel in the clear; add --tls, or use an ssh tunnel or a proxy")
	}
	ready()
	return server.Serve(ctx, listener)
}
