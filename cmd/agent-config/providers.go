package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/model"
	"agentd/lib/price"
	"agentd/lib/provider"
)

var providerCommands = []*cli.Command{
	{Name: "providers", Usage: "list the providers, the one in force, and where each key comes from", Action: with(0, 0, providers), Flags: []cli.Flag{
		command.Bool("json", "print one JSON object a line"),
	}},
	{Name: "key", ArgsUsage: "[PROVIDER]", Usage: "save a provider's key, read from the terminal or stdin", Action: with(0, 1, key), Flags: []cli.Flag{
		command.SettingFlag(config.BaseURL, "the key is for the server at `URL`"),
		command.Bool("remove", "remove the key instead"),
	}},
	{Name: "check", ArgsUsage: "[PROVIDER[:MODEL]]", Usage: "try a key, an address and a model with one small request", Action: with(0, 1, check)},
	{Name: "models", ArgsUsage: "[PROVIDER]", Usage: "list a provider's models, with their prices", Action: with(0, 1, models), Flags: []cli.Flag{
		command.Bool("refresh", "ask its server for the list first"),
		command.Bool("json", "print one JSON object a line"),
	}},
}

// named returns the provider in the argument, or else the one in force.
func named(c *cli.Context, cfg *config.Config) (model.Endpoint, error) {
	origin := provider.InForce(cfg)
	if reference := strings.ToLower(c.Args().First()); reference != "" {
		name, _, _ := strings.Cut(reference, ":")
		if _, ok := config.VendorNamed(name); !ok { // not quoted, since it may well be a key
			return model.Endpoint{}, command.Usagef("there is no such provider; agent-config providers lists them, and a key is read from the terminal or stdin")
		}
		origin = provider.Named(cfg, name+c.Args().First()[len(name):])
	}
	if origin.Provider == "" {
		return model.Endpoint{}, command.Usagef("name a provider, as in: agent-config %s anthropic; or set base_url first", c.Command.Name)
	}
	if origin.BaseURL == "" {
		return model.Endpoint{}, command.Usagef("%s has no address; set base_url first", origin.Provider)
	}
	return provider.Endpoint(cfg, origin), nil
}

// showUnder is show with a heading for the table.
func showUnder[T any](c *cli.Context, heading []string, items []T, row func(T) []string) error {
	if c.Bool("json") {
		return show(c, items, nil)
	}
	rows := [][]string{heading}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	_, err := fmt.Println(console.Table(rows))
	return err
}

func providers(c *cli.Context, cfg *config.Config) error {
	return showUnder(c, []string{"PROVIDER", "STATE", "MODEL", "KEY", "ADDRESS"}, provider.Statuses(cfg), func(s provider.Status) []string {
		state := "-"
		if s.InForce {
			state = "in force"
		} else if s.Connected {
			state = "connected"
		}
		return []string{s.Name, state, cmp.Or(s.Model, "-"), cmp.Or(s.KeySource, "-"), cmp.Or(s.BaseURL, "-")}
	})
}

func key(c *cli.Context, cfg *config.Config) error {
	endpoint, err := named(c, cfg)
	if err != nil {
		return err
	}
	// The first that is connected is a poor guess at whose key a new one is.
	if choice, _ := cfg.Choice(); choice.Provider == "" && !c.Args().Present() {
		return command.Usagef("say whose key it is, as in: agent-config key %s", endpoint.Provider)
	}
	if c.Bool("remove") {
		return config.SaveKey(cfg.Dir, endpoint.BaseURL, "")
	}
	typed, err := readHidden("Key for " + endpoint.BaseURL + ": ")
	if err != nil {
		return err
	}
	return config.SaveKey(cfg.Dir, endpoint.BaseURL, strings.TrimSpace(typed))
}

func check(c *cli.Context, cfg *config.Config) error {
	endpoint, err := named(c, cfg)
	if err != nil {
		return err
	}
	withKey := "no key"
	if key, source := cfg.ProviderKey(endpoint.Provider, endpoint.BaseURL); key != "" {
		withKey = "key: " + source.String()
	}
	if err := provider.Check(c.Context, endpoint); err != nil {
		return fmt.Errorf("%s (%s): %w", endpoint.Provider, withKey, err)
	}
	_, err = fmt.Println(console.Table([][]string{{fmt.Sprintf("%s at %s answers (%s)", cmp.Or(endpoint.Model, endpoint.Provider), endpoint.BaseURL, withKey)}}))
	return err
}

func models(c *cli.Context, cfg *config.Config) error {
	endpoint, err := named(c, cfg)
	if err != nil {
		return err
	}
	// What a local server has is for it alone to say, and changes often.
	if v, _ := config.VendorNamed(endpoint.Provider); c.Bool("refresh") || !v.Hosted() || len(price.List(cfg, v.Name)) == 0 {
		if err := provider.Refresh(c.Context, cfg, endpoint); err != nil {
			return err
		}
	}
	heading := []string{"MODEL", "WINDOW", "$/M IN", "CACHED", "OUT", "PRICE FROM", "ALSO"}
	return showUnder(c, heading, price.List(cfg, endpoint.Provider), func(m price.Model) []string {
		row := []string{m.ID, "?", "?", "?", "?", "-", ""}
		if m.Window > 0 {
			row[1] = strconv.Itoa(m.Window)
		}
		if m.Priced() {
			copy(row[2:], []string{dollars(m.In), dollars(cmp.Or(m.CachedIn, m.In)), dollars(m.Out), string(m.Source)})
		}
		row[6] = strings.TrimSpace(map[bool]string{true: "sees "}[m.Vision] + map[bool]string{true: "reasons"}[m.Reasons])
		return row
	})
}

// dollars shows cents, and more only where a price has more.
func dollars(amount float64) string {
	return strings.TrimSuffix(strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 4, 64), "0"), "0")
}

// ownSetting returns where a setting is saved while a provider is chosen by name, so that each keeps its own model.
func ownSetting(cfg *config.Config, setting config.Setting, value string) config.Setting {
	name, origin := cfg.Find(config.Provider)
	v, chosen := config.VendorNamed(name)
	if other, _ := config.SplitReference(value); setting.Key != config.Model.Key || !chosen || origin != config.FromSaved || name == config.Compatible || other != "" {
		return setting
	}
	return v.ModelSetting()
}

// yieldProvider unsets a saved provider that would hide the address which has just been saved.
func yieldProvider(c *cli.Context, cfg *config.Config) error {
	name, origin := cfg.Find(config.Provider)
	if origin != config.FromSaved || name == config.Auto || name == config.Compatible {
		return nil
	}
	command.Warnf(c.App.Name, "note: this server is now used in place of %s; to move %[1]s itself, set %[1]s.base_url", name)
	return config.Save(cfg.Dir, config.Provider, "")
}
