// Command agent-tool-browser serves the browser tools.
package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/tools/browser"
)

const examples = `  echo '{"tool":"browser_navigate","args":{"url":"localhost:8080"}}' | agent-tool-browser
  agent-tool-browser login --profile work https://example.com`

func main() {
	app := command.Tool("browser", "drive a web browser", examples, browser.New)
	app.UsageText += "\n" + app.Name + " login [--profile NAME] [URL]"
	app.Commands = []*cli.Command{{
		Name: "login", Usage: "open a window in which to sign in", ArgsUsage: "[URL]", Action: login,
		Flags: []cli.Flag{&cli.StringFlag{Name: "profile", Usage: "sign in to the profile `NAME`"}},
	}}
	command.Main(app)
}

func login(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 1)); err != nil {
		return err
	}
	source.Flags = map[string]string{config.BrowserProfile.Key: c.String("profile")}
	cfg, err := source.Load()
	if err != nil {
		return err
	}
	ctx, stop := command.UntilSignal()
	defer stop()
	return browser.Login(ctx, cfg, cmp.Or(c.Args().First(), "about:blank"), func(text string) { command.Warnf(c.App.Name, "%s", text) })
}
