package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"agentd/lib/agent"
	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/plain"
)

var instructionsCommand = &cli.Command{
	Name: "instructions", ArgsUsage: "[FILE]", Usage: "print the standing instructions, or replace them with FILE (- for stdin)",
	Action: with(0, 1, instructions), Flags: []cli.Flag{command.Bool("remove", "remove them instead")},
}

func instructions(c *cli.Context, cfg *config.Config) (err error) {
	switch {
	case c.Bool("remove") && c.Args().Present():
		return command.Usagef("give a FILE or --remove, not both")
	case c.Bool("remove"):
		return agent.SaveInstructions(cfg.Dir, "")
	case !c.Args().Present():
		text, err := agent.Instructions(cfg.Dir)
		if text != "" {
			_, err = fmt.Println(text)
		}
		return err
	}
	file := os.Stdin
	if c.Args().First() != "-" {
		if file, err = os.Open(c.Args().First()); err != nil {
			return fmt.Errorf("%w; name a file, or - to read the instructions from stdin", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, 1<<20)) // well past what can be saved
	if err != nil {
		return err
	}
	text := plain.Decode(data)
	if strings.TrimSpace(text) == "" {
		return errors.New("nothing was given, and nothing was changed; --remove removes the instructions")
	}
	return agent.SaveInstructions(cfg.Dir, text)
}
