package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"agentd/lib/config"
	"agentd/lib/plain"
)

var secretCommands = []*cli.Command{
	{Name: "secret", ArgsUsage: "NAME", Usage: "save a secret for tools, read from the terminal or stdin", Action: with(1, 1, saveSecret), Flags: []cli.Flag{
		&cli.StringSliceFlag{Name: "site", Usage: "let the browser type it on the site at `URL`; may be repeated"},
		&cli.BoolFlag{Name: "remove", Usage: "remove the secret instead", DisableDefaultText: true},
	}},
	{Name: "secrets", Usage: "list the secrets' names and sites", Action: with(0, 0, listSecrets), Flags: []cli.Flag{
		&cli.BoolFlag{Name: "json", Usage: "print one JSON object a line", DisableDefaultText: true},
	}},
}

// readHidden takes a value from the terminal without echo, or from stdin, never from the command line.
func readHidden(prompt string) (string, error) {
	var typed []byte
	var err error
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprint(os.Stderr, plain.Inert(prompt))
		typed, err = term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(os.Stderr)
	} else {
		typed, err = io.ReadAll(io.LimitReader(os.Stdin, 64<<10))
	}
	value := strings.TrimRight(plain.Decode(typed), "\r\n")
	if err == nil && strings.TrimSpace(value) == "" {
		err = errors.New("nothing was given, and nothing was changed; --remove removes one")
	}
	return value, err
}

func saveSecret(c *cli.Context, cfg *config.Config) (err error) {
	name, secret := c.Args().First(), config.Secret{Sites: c.StringSlice("site")}
	if !c.Bool("remove") {
		if secret.Value, err = readHidden("Value of " + name + ": "); err != nil {
			return err
		}
	} else if _, ok := cfg.Secret(name); !ok {
		return fmt.Errorf("there is no secret %q; agent-config secrets lists them", name)
	}
	return config.SaveSecret(cfg.Dir, name, secret)
}

func listSecrets(c *cli.Context, cfg *config.Config) error {
	type listed struct {
		Name  string   `json:"name"`
		Sites []string `json:"sites"`
	}
	var items []listed
	for _, name := range cfg.SecretNames() {
		secret, _ := cfg.Secret(name)
		items = append(items, listed{name, secret.Sites})
	}
	return show(c, items, func(item listed) []string { return []string{item.Name, strings.Join(item.Sites, " ")} })
}
