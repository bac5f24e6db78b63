package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentd/lib/bill"
	"agentd/lib/command"
	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/price"
	"agentd/lib/status"
	"agentd/lib/store"
)

func costCommand(asJSON cli.Flag) *cli.Command {
	return &cli.Command{
		Name: "cost", ArgsUsage: "[SESSION...]", Usage: "add up what the models have cost", Action: cost,
		Description: `Examples:
  agent-log cost
  agent-log cost --month --by day,model
  agent-log cost --by turn last
  agent-log cost --json | jq .month.cost`,
		Flags: []cli.Flag{
			asJSON,
			&cli.StringSliceFlag{Name: "by", Usage: "group by `KEYS`: month, day, provider, model, session, turn"},
			command.Bool("today", "count only today"),
			command.Bool("month", "count only this month"),
			&cli.StringFlag{Name: "since", Usage: "count from `DAY`, such as 2027-01-31"},
			&cli.StringFlag{Name: "until", Usage: "count to the end of `DAY`"},
		},
	}
}

func cost(c *cli.Context) error {
	now := time.Now()
	by, err := grouping(c.StringSlice("by"))
	if err != nil {
		return err
	}
	filter, err := period(c, now)
	if err != nil {
		return err
	}
	source, err := command.Source(c)
	if err != nil {
		return err
	}
	book, err := bill.Load(source.Dir)
	if err != nil {
		return err
	}
	for _, name := range c.Args().Slice() {
		id, err := billedSession(source.Dir, book, name)
		if err != nil {
			return err
		}
		filter.Sessions = append(filter.Sessions, id)
	}
	if book.Damaged > 0 {
		command.Warnf(c.App.Name, "skipped damaged lines of %s: %d; their charges count if a session's log still had them", source.Dir.Join("usage.jsonl"), book.Damaged)
	}
	if err := price.CheckOverrides(source.Dir); err != nil {
		command.Warnf(c.App.Name, "%v", err)
	}
	if by == (bill.By{}) && filter.From.IsZero() && filter.To.IsZero() {
		return printOverview(c, book, filter.Sessions, budget(c, source), now)
	} else if by == (bill.By{}) {
		by.Model = true
	}
	groups, out := book.Groups(filter, by, now.Location()), bufio.NewWriter(os.Stdout)
	if !c.Bool("json") {
		total := book.Total(filter)
		out.WriteString(groupTable(groups, by, total, titles(source.Dir, by)) + marks(total))
		return out.Flush()
	}
	var line []byte
	for i := range groups {
		if line, err = event.AppendLine(line[:0], &groups[i]); err != nil {
			return err
		}
		out.Write(line)
	}
	return out.Flush()
}

func grouping(keys []string) (by bill.By, err error) {
	fields := map[string]*bool{"month": &by.Month, "day": &by.Day, "provider": &by.Provider, "model": &by.Model, "session": &by.Session, "turn": &by.Turn}
	for _, key := range keys {
		field, ok := fields[strings.ToLower(strings.TrimSpace(key))]
		if !ok {
			return by, command.Usagef("--by takes month, day, provider, model, session or turn, not %q", key)
		}
		*field = true
	}
	return by, nil
}

func period(c *cli.Context, now time.Time) (filter bill.Filter, err error) {
	dated := c.IsSet("since") || c.IsSet("until")
	switch today, month := c.Bool("today"), c.Bool("month"); {
	case (today && month) || ((today || month) && dated):
		return filter, command.Usagef("give one period: --today, --month, or --since and --until")
	case today:
		return bill.Today(now), nil
	case month:
		return bill.ThisMonth(now), nil
	}
	var days [2]bill.Filter
	for i, flag := range []string{"since", "until"} {
		if noon, err := time.ParseInLocation("2006-1-2 15", c.String(flag)+" 12", now.Location()); err == nil {
			days[i] = bill.Today(noon)
		} else if c.IsSet(flag) {
			return filter, command.Usagef("--%s takes a day such as 2027-01-31, not %q", flag, c.String(flag))
		}
	}
	if filter.From, filter.To = days[0].From, days[1].To; !filter.To.IsZero() && !filter.From.Before(filter.To) {
		return filter, command.Usagef("--since is later than --until")
	}
	return filter, nil
}

// billedSession is status.Find that also knows the sessions that have been removed.
func billedSession(dir store.Dir, book *bill.Book, name string) (string, error) {
	billed := book.Sessions()
	if slices.Contains(billed, name) {
		return name, nil
	}
	billed = slices.DeleteFunc(billed, func(id string) bool { return name == "" || !strings.HasPrefix(id, name) })
	session, err := status.Find(dir, name)
	switch {
	case len(billed) > 1 && session.ID != name:
		return "", fmt.Errorf("%q begins %d sessions, such as %s and %s; type more of it", name, len(billed), billed[0], billed[1])
	case err != nil && len(billed) == 1:
		return billed[0], nil
	case err == nil && !session.Stored():
		return "", fmt.Errorf("%s is not in the state directory, so it is not on this bill", name)
	}
	return session.ID, err
}

// budget only warns of bad settings, which are no reason to hide the bill.
func budget(c *cli.Context, source config.Source) float64 {
	cfg, err := source.Read()
	if err == nil {
		err = config.Budget.Check(cfg.Get(config.Budget))
	}
	if err != nil {
		command.Warnf(c.App.Name, "%v", err)
		return 0
	}
	return cfg.MonthlyBudget()
}

func printOverview(c *cli.Context, book *bill.Book, sessions []string, budget float64, now time.Time) error {
	overview := book.Overview(now, sessions...)
	heading, filter, by := "This month by model", bill.ThisMonth(now), bill.By{Model: true}
	if len(sessions) > 0 {
		heading, filter, by, budget = "The turns", bill.Filter{Sessions: sessions}, bill.By{Turn: true}, 0
	}
	if c.Bool("json") {
		return command.PrintJSON(struct {
			bill.Overview
			Budget    float64 `json:"budget,omitzero"`
			Catalogue string  `json:"catalogue"`
		}{overview, budget, price.Date()})
	}
	text := overviewTable(overview)
	if budget > 0 {
		text += "\n" + bill.BudgetStanding(overview.Month.Sum, budget) + "\n"
	}
	if groups := book.Groups(filter, by, now.Location()); len(groups) > 0 {
		if len(sessions) == 1 { // its id on every line would push the cost off a narrow screen
			heading += " of " + plain.Inert(sessions[0])
			for i := range groups {
				groups[i].Session = ""
			}
		}
		text += "\n" + heading + "\n" + groupTable(groups, by, bill.Total{}, nil)
	}
	_, err := fmt.Printf("%s%s\nUS dollars. Days are in %s. The price catalogue is of %s.\n", text, marks(overview.All), now.Format("MST"), price.Date())
	return err
}

// titles names the sessions that still exist, for a table that has a line for each.
func titles(dir store.Dir, by bill.By) map[string]string {
	if by != (bill.By{Session: true}) {
		return nil
	}
	summaries, err := status.OpenIndex(dir).List()
	if err != nil {
		return nil
	}
	names := map[string]string{}
	for _, summary := range summaries {
		names[summary.ID] = summary.Title
	}
	return names
}
