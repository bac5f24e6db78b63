// Command agent-log lists, searches, checks and removes sessions, and adds up their cost.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/urfave/cli/v2"

	"agentd/lib/bill"
	"agentd/lib/command"
	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/inspect"
	"agentd/lib/plain"
	"agentd/lib/status"
)

func main() {
	asJSON := command.Bool("json", "print one JSON object a line")
	command.Main(&cli.App{
		Name:      "agent-log",
		Usage:     "list, search, check and remove sessions, and add up their cost",
		UsageText: "agent-log COMMAND [OPTION...] [ARGUMENT...]",
		Description: `A session is named by its id, a unique prefix, last, or a path.

Examples:
  agent-log ls
  tail -f "$(agent-log path last)"
  agent-log cost --month --by day
  agent-log grep -i 'permission denied'
  agent-log ls --json | jq -r 'select(.state=="error").id' | xargs agent-log rm`,
		Commands: []*cli.Command{
			{Name: "ls", Usage: "list the sessions, newest first", Flags: []cli.Flag{asJSON}, Action: list},
			{Name: "path", ArgsUsage: "SESSION", Usage: "print the path of a session's log", Action: path, Flags: []cli.Flag{
				command.Bool("dir", "print its folder instead"),
			}},
			{Name: "grep", ArgsUsage: "PATTERN [SESSION...]", Usage: "find lines in messages, commands, output and diffs", Action: grep, Flags: []cli.Flag{
				asJSON, command.Bool("ignore-case", "match either case", "i"), command.Bool("fixed-strings", "take PATTERN literally", "F"),
			}},
			{Name: "verify", ArgsUsage: "[SESSION...]", Usage: "check that logs and their blobs are whole", Flags: []cli.Flag{asJSON}, Action: verify},
			costCommand(asJSON),
			{Name: "rm", ArgsUsage: "SESSION...", Usage: "remove sessions for good", Action: remove, Flags: []cli.Flag{
				command.Bool("force", "remove one that is running, which ends it", "f"),
			}},
			gcCommand,
		},
	})
}

func list(c *cli.Context) error {
	source, err := command.Source(c)
	if err = errors.Join(err, command.WantArgs(c, 0, 0)); err != nil {
		return err
	}
	summaries, err := status.OpenIndex(source.Dir).List()
	if err != nil || len(summaries) == 0 {
		return err
	}
	if !c.Bool("json") {
		_, err = fmt.Println(console.SessionTable(summaries))
		return err
	}
	var lines []byte
	for _, summary := range summaries {
		if lines, err = event.AppendLine(lines, summary); err != nil {
			return err
		}
	}
	_, err = os.Stdout.Write(lines)
	return err
}

func path(c *cli.Context) error {
	session, err := command.OneSession(c)
	if err != nil {
		return err
	}
	if c.Bool("dir") {
		_, err = fmt.Println(session.Folder)
	} else {
		_, err = fmt.Println(session.Events)
	}
	return err
}

func grep(c *cli.Context) error {
	if err := command.WantArgs(c, 1, -1); err != nil {
		return err
	}
	expression := c.Args().First()
	if c.Bool("fixed-strings") {
		expression = regexp.QuoteMeta(expression)
	}
	if c.Bool("ignore-case") {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return command.Usagef("%v; -F takes the pattern literally", err)
	}
	sessions, err := command.Sessions(c, c.Args().Tail())
	out, outcome := bufio.NewWriter(os.Stdout), error(command.Failure)
	for _, session := range sessions {
		err = errors.Join(err, inspect.Search(c.Context, session, pattern, func(m inspect.Match) {
			line := fmt.Appendf(nil, "%s:%d:%s: %s\n", m.Session, m.Seq, plain.Inert(string(m.Type)), plain.Inert(m.Line))
			if outcome = nil; c.Bool("json") {
				line, _ = event.AppendLine(nil, m) // strings and a number always encode
			}
			out.Write(line) // Flush reports a failure
		}))
	}
	if err = errors.Join(err, out.Flush()); err != nil {
		return err
	}
	return outcome
}

func verify(c *cli.Context) error {
	sessions, err := command.Sessions(c, c.Args().Slice())
	if err != nil {
		return err
	}
	var outcome error
	for _, session := range sessions {
		report, err := inspect.Verify(session)
		switch {
		case err != nil:
			return err
		case c.Bool("json"):
			err = command.PrintJSON(report)
		case report.OK:
			_, err = fmt.Printf("%s: ok, %d events\n", report.Session, report.Events)
		default:
			for _, problem := range report.Problems {
				_, err = fmt.Printf("%s: %s\n", report.Session, plain.Inert(problem))
			}
		}
		if err != nil {
			return err
		} else if !report.OK {
			outcome = command.Failure
		}
	}
	return outcome
}

func remove(c *cli.Context) error {
	if err := command.WantArgs(c, 1, -1); err != nil {
		return err
	}
	sessions, err := command.Sessions(c, c.Args().Slice())
	if err != nil {
		return err
	}
	// A log may hold the only record of a charge.
	if _, err := bill.Load(sessions[0].State); err != nil && !c.Bool("force") {
		return fmt.Errorf("%w; --force removes sessions regardless", err)
	}
	index := status.OpenIndex(sessions[0].State)
	for _, session := range sessions {
		if standing := index.Get(session).Status; standing.Unsettled() && session.Attached() && !c.Bool("force") {
			err = errors.Join(err, fmt.Errorf("%s is running; stop it first, or use --force", session.ID))
		} else if session.Exists() { // it may have been named twice
			err = errors.Join(err, session.Remove())
		}
	}
	_, listErr := index.List() // drops their titles from the index
	return errors.Join(err, listErr)
}
