package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/token"
)

var tokenCommand = &cli.Command{
	Name: "token", ArgsUsage: "ACTION [NAME]", Usage: "list, create or revoke the viewer's tokens, or sign a phone in", Action: with(0, 2, manageTokens),
	Description: `Examples:
  agent-config token list
  agent-config token create dashboard --scope read-only
  agent-config token phone
  agent-config token revoke dashboard`,
	Flags: []cli.Flag{
		&cli.StringFlag{Name: "scope", Usage: "what it allows, as `SCOPE`: read-only, ops or admin (default: read-only, and ops for a phone)"},
		command.Bool("json", "print one JSON object a line"),
	},
}

func manageTokens(c *cli.Context, cfg *config.Config) (err error) {
	switch action, name := c.Args().Get(0), c.Args().Get(1); action {
	case "", "list", "ls":
		err = listTokens(c, cfg)
	case "create":
		err = createToken(c, cfg, name)
	case "phone":
		err = signPhoneIn(c, cfg, cmp.Or(name, "phone"))
	case "revoke":
		err = token.Revoke(cfg.Dir, name)
	default:
		return command.Usagef("there is no action %q; use list, create, phone or revoke", action)
	}
	if refusal, ok := errors.AsType[token.Refusal](err); ok {
		return command.Usagef("%v", refusal)
	}
	return err
}

func listTokens(c *cli.Context, cfg *config.Config) error {
	tokens, err := token.List(cfg.Dir)
	if err != nil {
		return err
	}
	return show(c, tokens, func(t token.Token) []string {
		return []string{t.Name, string(t.Scope), t.Created.Local().Format(time.DateOnly)}
	})
}

func createToken(c *cli.Context, cfg *config.Config, name string) error {
	scope := cmp.Or(token.Scope(c.String("scope")), token.ReadOnly)
	secret, err := token.Create(cfg.Dir, name, scope)
	if err != nil {
		return err
	}
	command.Warnf(c.App.Name, "copy this %s token now; it cannot be shown again", scope)
	return printToken(c, map[string]string{"name": strings.TrimSpace(name), "scope": string(scope), "token": secret}, secret)
}

func signPhoneIn(c *cli.Context, cfg *config.Config, name string) error {
	origin, err := cfg.PhoneOrigin()
	if err != nil {
		return err
	}
	scope := cmp.Or(token.Scope(c.String("scope")), token.Ops)
	secret, err := token.Create(cfg.Dir, name, scope)
	if err != nil {
		return err
	}
	link := config.ViewerURL(origin, secret)
	code, err := token.NewQR(link)
	if err != nil {
		return err
	}
	command.Warnf(c.App.Name, "whoever scans this has the scope %s, until: agent-config token revoke %q", scope, name)
	return printToken(c, map[string]string{"name": strings.TrimSpace(name), "scope": string(scope), "token": secret, "url": link}, code.Terminal()+link)
}

func printToken(c *cli.Context, fields map[string]string, text string) error {
	if c.Bool("json") {
		return command.PrintJSON(fields)
	}
	_, err := fmt.Println(text)
	return err
}
