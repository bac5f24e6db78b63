package status

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentd/lib/store"
)

// Find resolves what a person typed for a session: an id, a unique prefix, "last" or a path.
func Find(dir store.Dir, name string) (store.Session, error) {
	if name == "" {
		return store.Session{}, errors.New("the session's name is empty; agent-log ls lists them")
	}
	if name == "last" {
		summaries, err := OpenIndex(dir).List()
		if err != nil {
			return store.Session{}, err
		}
		if len(summaries) == 0 {
			return store.Session{}, fmt.Errorf("there are no sessions in %s yet; start one with agent-run", dir)
		}
		return dir.Session(summaries[0].ID), nil
	}
	if !store.ValidID(name) {
		return dir.SessionAt(name)
	}
	if session := dir.Session(name); session.Exists() {
		return session, nil
	}
	ids, err := dir.IDs()
	if err != nil {
		return store.Session{}, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, name) })
	if len(ids) == 1 {
		return dir.Session(ids[0]), nil
	} else if len(ids) > 1 {
		return store.Session{}, fmt.Errorf("%q begins %d sessions, such as %s and %s; type more of it", name, len(ids), ids[0], ids[1])
	}
	if _, err := os.Stat(name); err == nil {
		return dir.SessionAt(name)
	}
	return store.Session{}, fmt.Errorf("there is no session %q in %s; agent-log ls lists them", name, dir)
}
