// Package bill keeps usage.jsonl, which holds every charge, and adds it up. agent-cost(7) describes both.
//
// A runner appends a charge here before it logs it, so removing a session never takes one away. The
// append is not synced: the log is, and Load puts back what a power cut took.
package bill

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/store"
)

// Charge is one line of the ledger.
type Charge struct {
	Time    event.Time `json:"time"`
	Session string     `json:"session"`
	event.Usage
}

// NewID returns an id for a charge.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

func ledgerPath(dir store.Dir) string { return dir.Join("usage.jsonl") }

// Append adds charges to the ledger.
func Append(dir store.Dir, charges ...Charge) (err error) {
	var lines []byte
	for _, charge := range charges {
		if lines, err = event.AppendLine(lines, &charge); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(ledgerPath(dir), os.O_RDWR|os.O_APPEND|os.O_CREATE, store.FileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

func parseCharge(line []byte) (charge Charge, ok bool) {
	ok = json.Unmarshal(line, &charge, event.Lenient) == nil
	return charge, ok && charge.ID != "" && !charge.Time.IsZero()
}

// Latest returns the last charge that the ledger holds for a session, or the zero Charge.
func Latest(session store.Session) (latest Charge, err error) {
	name, tail := event.JSON(session.ID), store.Tail{Path: ledgerPath(session.State)}
	err = tail.Read(func(line store.Line) error {
		if bytes.Contains(line.Data, name) {
			if charge, ok := parseCharge(line.Data); ok && charge.Session == session.ID && charge.Time.After(latest.Time.Time) {
				latest = charge
			}
		}
		return nil
	})
	return latest, err
}
