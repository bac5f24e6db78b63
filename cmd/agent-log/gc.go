package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"agentd/lib/bill"
	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/retention"
)

var gcCommand = &cli.Command{Name: "gc", Usage: "remove the sessions that are past a limit of age or size", Action: collect, Flags: []cli.Flag{
	command.SettingFlag(config.KeepFor, "remove sessions idle for longer than `AGE`, such as 30d"),
	command.SettingFlag(config.KeepSize, "remove the longest idle until all fit in `SIZE`, such as 5GB"),
	command.Bool("dry-run", "say what would be removed, and remove nothing", "n"),
	command.Bool("json", "print one JSON object a line"),
}}

func collect(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 0)); err != nil {
		return err
	}
	cfg, err := source.Load()
	if err != nil {
		return err
	}
	policy := retention.Policy{Age: cfg.KeptFor(), Size: cfg.Bytes(config.KeepSize), DryRun: c.Bool("dry-run")}
	if policy.Age == 0 && policy.Size == 0 {
		return command.Usagef("no limit is set, so nothing was removed; pass --keep-for 30d or --keep-size 5GB, or save keep_for or keep_size with agent-config set")
	}
	if !policy.DryRun {
		// The ledger must first have any charge that only a log holds.
		if _, err := bill.Load(cfg.Dir); err != nil {
			return err
		}
	}
	verdicts, left, err := policy.Apply(cfg.Dir)
	verb := map[bool]string{true: "would remove", false: "removed"}[policy.DryRun]
	var rows [][]string
	var count int
	var freed int64
	for _, verdict := range verdicts {
		outcome := "kept: " + verdict.Kept
		if verdict.Kept == "" {
			outcome, count, freed = verb+": "+verdict.Limit, count+1, freed+verdict.Bytes
		}
		if c.Bool("json") {
			err = errors.Join(err, command.PrintJSON(verdict))
		} else {
			rows = append(rows, []string{verdict.ID, outcome, humanize.Bytes(uint64(verdict.Bytes)), humanize.Time(verdict.Updated.Time), verdict.Title})
		}
	}
	if len(rows) > 0 {
		_, printErr := fmt.Println(console.Table(rows))
		err = errors.Join(err, printErr)
	}
	command.Warnf(c.App.Name, "%s %s (%s), leaving %s", verb, english.Plural(count, "session", ""), humanize.Bytes(uint64(freed)), humanize.Bytes(uint64(left)))
	return err
}
