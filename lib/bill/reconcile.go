package bill

import (
	"bytes"
	"fmt"
	"slices"

	"agentd/lib/event"
	"agentd/lib/store"
)

var usageOpening = []byte(`"usage":{"id":"`)

// reconcile appends the charges that are in a log but not in the ledger.
func (b *Book) reconcile() error {
	ids, err := b.dir.IDs()
	if err != nil {
		return err
	}
	var missing []Charge
	checked := make(map[string]int64, len(ids))
	for _, id := range ids {
		tail := store.Tail{Path: b.dir.Session(id).Events, Offset: b.Logs[id]}
		// A log that cannot be read must not hide the bill, and is tried again next time.
		_ = tail.Read(func(line store.Line) error {
			if e := b.uncounted(line.Data); e != nil {
				missing = append(missing, Charge{Time: e.Time, Session: id, Usage: *e.Usage})
			}
			return nil
		})
		b.unsaved += max(0, tail.Offset-b.Logs[id])
		checked[id] = tail.Offset
	}
	if b.Logs = checked; len(missing) == 0 {
		return nil
	}
	return store.WithLock(b.dir.Join("sessions"), func() error { return b.restore(missing) })
}

// uncounted returns a log's line if it holds a charge that the book lacks. It parses few others.
func (b *Book) uncounted(line []byte) *event.Event {
	_, rest, found := bytes.Cut(line, usageOpening)
	if id, _, _ := bytes.Cut(rest, []byte(`"`)); !found || b.has(id) {
		return nil
	}
	e, err := event.Parse(line)
	if err != nil || e.Type.FromTool() || e.Usage == nil || e.Usage.ID == "" || e.Time.IsZero() {
		return nil
	}
	return e
}

func (b *Book) restore(missing []Charge) error {
	// A runner may have made these since the ledger was read, or another reader restored them.
	if err := b.catchUp(); err != nil {
		return err
	}
	seen := map[string]bool{} // a copied session has them too
	missing = slices.DeleteFunc(missing, func(charge Charge) bool {
		again := seen[charge.ID]
		seen[charge.ID] = true
		return again || b.has([]byte(charge.ID))
	})
	if err := Append(b.dir, missing...); err != nil {
		return fmt.Errorf("%d charges are only in sessions' logs, and cannot be added to the bill: %w", len(missing), err)
	}
	return b.catchUp()
}
