// Command agent-config shows and changes settings and keys, and checks an installation.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/doctor"
	"agentd/lib/plain"
	"agentd/lib/policy"
	"agentd/lib/provider"
	"agentd/lib/toolhost"
)

func main() {
	asJSON := command.Bool("json", "print one JSON object a line")
	command.Main(&cli.App{
		Name:      "agent-config",
		Usage:     "settings, keys, and a check-up",
		UsageText: "agent-config COMMAND [OPTION...] [ARGUMENT...]",
		Description: `Changes apply from the next turn, without a restart.

Examples:
  pass show anthropic | agent-config key anthropic
  agent-config providers
  agent-config models --refresh openrouter
  agent-config set base_url http://localhost:11434/v1
  agent-config set model qwen3:8b
  agent-config allow 'git push'
  agent-config doctor`,
		Flags: []cli.Flag{command.EnvFileFlag()},
		Commands: append([]*cli.Command{
			{Name: "list", Aliases: []string{"ls"}, Usage: "show each setting, and where its value comes from", Flags: []cli.Flag{asJSON}, Action: with(0, 0, list)},
			{Name: "get", ArgsUsage: "KEY", Usage: "print a setting's value", Action: with(1, 1, get)},
			{Name: "set", ArgsUsage: "KEY VALUE", Usage: "save a setting", Action: with(2, 2, set)},
			{Name: "unset", ArgsUsage: "KEY", Usage: "remove a saved setting", Action: with(1, 1, set)},
			{Name: "rules", Usage: `list the "always allow" rules`, Flags: []cli.Flag{asJSON}, Action: with(0, 0, rules)},
			{Name: "allow", ArgsUsage: "RULE", Usage: "add one, such as rm or 'git push'", Action: with(1, -1, allow)},
			{Name: "revoke", ArgsUsage: "RULE", Usage: "remove one", Action: with(1, -1, revoke)},
			{Name: "tools", Usage: "list the tool groups, and why any is unusable", Flags: []cli.Flag{asJSON}, Action: with(0, 0, tools)},
			{Name: "trust", ArgsUsage: "GROUP", Usage: "let a tool that the agent wrote run, as it is now", Action: with(1, 1, trust)},
			{Name: "url", Usage: "print the viewer's address, with its token", Action: with(0, 0, url), Flags: []cli.Flag{
				command.Bool("renew", "make a new token first, which signs out all who used the old one"),
			}},
			tokenCommand,
			instructionsCommand,
			{Name: "doctor", Usage: "check the state directory, the tools, the model and the daemon", Flags: []cli.Flag{asJSON}, Action: checkUp},
		}, slices.Concat(providerCommands, secretCommands)...),
	})
}

// with checks the count of arguments and reads the settings, even bad ones, since this is where they are mended.
func with(least, most int, action func(*cli.Context, *config.Config) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		source, err := command.Source(c)
		if err = errors.Join(err, command.WantArgs(c, least, most)); err != nil {
			return err
		}
		cfg, err := source.Read()
		if err != nil {
			return err
		}
		return action(c, cfg)
	}
}

// show prints items as JSON lines or as a table.
func show[T any](c *cli.Context, items []T, row func(T) []string) error {
	var rows [][]string
	for _, item := range items {
		if !c.Bool("json") {
			rows = append(rows, row(item))
		} else if err := command.PrintJSON(item); err != nil {
			return err
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := fmt.Println(console.Table(rows))
	return err
}

func list(c *cli.Context, cfg *config.Config) error {
	type listed struct {
		Key    string        `json:"key"`
		Value  string        `json:"value"`
		Origin config.Origin `json:"origin"`
		Help   string        `json:"help"`
	}
	var items []listed
	for _, setting := range cfg.Listed() {
		value, origin := cfg.Find(setting)
		items = append(items, listed{setting.Key, value, origin, setting.Help})
	}
	key := listed{Key: "(key)", Origin: config.FromDefault, Help: "the key of the provider in force, which is never shown"}
	inForce := provider.InForce(cfg)
	if value, source := cfg.ProviderKey(inForce.Provider, inForce.BaseURL); value != "" {
		key.Value, key.Origin = "set", source.Origin
	}
	return show(c, slices.Insert(items, 2, key), func(item listed) []string { return []string{item.Key, item.Value, string(item.Origin)} })
}

func get(c *cli.Context, cfg *config.Config) error {
	setting, err := config.Named(c.Args().First())
	if err != nil {
		return command.Usagef("%v", err)
	}
	_, err = fmt.Println(plain.Inert(cmp.Or(cfg.Get(ownSetting(cfg, setting, "")), cfg.Get(setting))))
	return err
}

func set(c *cli.Context, cfg *config.Config) error {
	value := strings.TrimSpace(c.Args().Get(1))
	setting, err := config.Named(c.Args().First())
	if err == nil {
		err = setting.Check(value)
	}
	if err == nil && value != "" {
		err = checkTarget(cfg, setting, value)
	}
	if err != nil {
		return command.Usagef("%v", err)
	}
	if _, origin := cfg.Find(setting); origin.BeatsSaved() {
		command.Warnf(c.App.Name, "note: %s is set here, and beats the saved value", setting.Variable())
	}
	if setting.Key == config.BaseURL.Key && value != "" {
		err = yieldProvider(c, cfg)
	}
	return errors.Join(err, config.Save(cfg.Dir, ownSetting(cfg, setting, value), value))
}

// checkTarget refuses a setting that is well formed, but about something that is not there.
func checkTarget(cfg *config.Config, setting config.Setting, value string) error {
	family, name, _ := strings.Cut(setting.Key, ".")
	if setting.Key == config.Workdir.Key {
		_, err := config.Folder("/", value)
		return err
	} else if name == "" || (family != "tools" && family != "approval") {
		return nil
	}
	catalog := toolhost.Discover(context.Background(), cfg, "/")
	if slices.ContainsFunc(catalog, func(group *toolhost.Group) bool { return group.Name == name }) {
		return nil
	}
	if group, _ := catalog.Find(name); group != nil {
		return fmt.Errorf("%s is a tool in the group %s; set %s.%[2]s", name, group.Name, family)
	}
	return fmt.Errorf("there is no group %q; agent-config tools lists them", name)
}

func rules(c *cli.Context, cfg *config.Config) error {
	return show(c, cfg.Rules(), func(rule string) []string { return []string{rule} })
}

func ruleIn(c *cli.Context) string {
	return strings.Join(strings.Fields(strings.Join(c.Args().Slice(), " ")), " ")
}

func allow(c *cli.Context, cfg *config.Config) error {
	if err := policy.CheckRule(ruleIn(c)); err != nil {
		return command.Usagef("%v", err)
	}
	return config.AllowRule(cfg.Dir, ruleIn(c))
}

func revoke(c *cli.Context, cfg *config.Config) error {
	if !slices.Contains(cfg.Rules(), ruleIn(c)) {
		return fmt.Errorf("there is no rule %q; agent-config rules lists them", ruleIn(c))
	}
	return config.RevokeRule(cfg.Dir, ruleIn(c))
}

func tools(c *cli.Context, cfg *config.Config) error {
	catalog := toolhost.Discover(context.Background(), cfg, ".")
	if c.Bool("json") {
		return show(c, catalog, nil)
	}
	_, err := fmt.Println(console.ToolTable(catalog))
	return err
}

func trust(c *cli.Context, cfg *config.Config) error {
	path, err := toolhost.Trust(cfg.Dir, c.Args().First())
	if err == nil {
		command.Warnf(c.App.Name, "%s may now run, until its content changes", path)
	}
	return err
}

func url(c *cli.Context, cfg *config.Config) error {
	token, err := config.ViewerToken(cfg.Dir, c.Bool("renew"))
	if err == nil {
		_, err = fmt.Println(config.ViewerURL(cfg.ViewerAddress(), token))
	}
	return err
}

func checkUp(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 0)); err != nil {
		return err
	}
	findings := doctor.Examine(context.Background(), source)
	err = show(c, findings, func(f doctor.Finding) []string { return []string{string(f.Verdict), f.Subject, f.Detail} })
	if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Fail }) {
		return command.Failure
	}
	return err
}
