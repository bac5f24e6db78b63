package command

import (
	"github.com/urfave/cli/v2"

	"agentd/lib/status"
	"agentd/lib/store"
)

// Sessions resolves SESSION arguments. With none, it returns every session, oldest first.
func Sessions(c *cli.Context, names []string) ([]store.Session, error) {
	source, err := Source(c)
	if err == nil && len(names) == 0 {
		names, err = source.Dir.IDs()
	}
	if err != nil {
		return nil, err
	}
	sessions := make([]store.Session, len(names))
	for i, name := range names {
		if sessions[i], err = status.Find(source.Dir, name); err != nil {
			return nil, err
		}
	}
	return sessions, nil
}

// OneSession resolves a command's only argument.
func OneSession(c *cli.Context) (store.Session, error) {
	if err := WantArgs(c, 1, 1); err != nil {
		return store.Session{}, err
	}
	sessions, err := Sessions(c, c.Args().Slice())
	if err != nil {
		return store.Session{}, err
	}
	return sessions[0], nil
}

// WarnOfDamage returns a function that reports the first few skipped lines on stderr.
func WarnOfDamage(c *cli.Context) func(store.Damage) {
	const most = 5
	seen := 0
	return func(damage store.Damage) {
		if seen++; seen <= most {
			Warnf(c.App.Name, "skipped a %s", damage)
		} else if seen == most+1 {
			Warnf(c.App.Name, "more lines are bad; agent-log verify lists them all")
		}
	}
}
