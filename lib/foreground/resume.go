package foreground

import (
	"fmt"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
)

// Resumable finds a session that may be written to.
func Resumable(dir store.Dir, name string) (store.Session, error) {
	session, err := status.Find(dir, name)
	if err == nil && session.Folder != dir.Session(session.ID).Folder && !session.Stored() {
		err = fmt.Errorf("%s is outside the state directory; to go on with it, copy its folder into %s", name, dir.Join("sessions"))
	}
	return session, err
}

// Reconfigure returns the request that makes a change to a session, or none if nothing would change.
func Reconfigure(session store.Session, change event.Setup) []store.Request {
	if current := status.OpenIndex(session.State).Get(session).Status.Setup; current.With(change) == current {
		return nil
	}
	return []store.Request{{Type: store.AskConfigure, Setup: change}}
}
