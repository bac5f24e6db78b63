// Package bill keeps usage.jsonl, which holds every charge, and adds it up. agent-cost(7) describes both.
//
// A runner appends a charge here before it logs it, so removing a session never takes one away. The
// append is not synced: the log is, and Load puts back what a power cut took.
package bill

import (
	"bytes"
	"crypto/rand"
	"hash/crc32"
	"os"
	"strings"
	"time"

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

// NewID returns an id for a charge. runner is any text that names one runner in its log, and so in
// every copy of that log.
func NewID(runner string) string { return idPrefix(runner) + strings.ToLower(rand.Text()[:12]) }

func idPrefix(runner string) string { return store.Sum([]byte(runner))[:10] + "-" }

func ledgerPath(dir store.Dir) string { return dir.Join("usage.jsonl") }

// position is how much of the ledger has been read. Mark sums the last of that, to tell whether the
// ledger has been cut or replaced since.
type position struct {
	Offset int64
	Mark   uint32
}

func positionAt(dir store.Dir, offset int64) position {
	file, err := os.Open(ledgerPath(dir))
	if err != nil {
		return position{Offset: offset}
	}
	defer file.Close()
	last := make([]byte, min(max(offset, 0), 4096))
	n, _ := file.ReadAt(last, offset-int64(len(last))) // a short read gives another sum
	return position{offset, crc32.ChecksumIEEE(last[:n])}
}

// Append adds charges to the ledger.
func Append(dir store.Dir, charges ...Charge) (err error) {
	var lines []byte
	for _, charge := range charges {
		if lines, err = event.AppendLine(lines, &charge); err != nil {
			return err
		}
	}
	return store.AppendUnsynced(ledgerPath(dir), lines)
}

func parseCharge(line []byte) (charge Charge, ok bool) {
	// One writer may die in the middle of a line just as another adds its own.
	if ok = json.Unmarshal(line, &charge, event.Lenient) == nil; !ok {
		if start := bytes.LastIndex(line, []byte(`{"time":`)); start > 0 {
			return parseCharge(line[start:])
		}
	}
	return charge, ok && charge.ID != "" && !charge.Time.IsZero()
}

// FirstAfter returns the first charge that a runner made after a time, or the zero Charge.
func FirstAfter(dir store.Dir, runner string, after time.Time) (first Charge, err error) {
	prefix, tail := []byte(`"id":"`+idPrefix(runner)), store.Tail{Path: ledgerPath(dir)}
	err = tail.Read(func(line store.Line) error {
		if first.ID == "" && bytes.Contains(line.Data, prefix) {
			if charge, ok := parseCharge(line.Data); ok && charge.Time.After(after) {
				first = charge
			}
		}
		return nil
	})
	return first, err
}
