package bill

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"

	"agentd/lib/store"
)

const readingFile = "usage.month"

// Meter follows the month's spending, and reads only what is new each time.
type Meter struct {
	mu  sync.Mutex
	dir store.Dir
	reading
	savedAt int64
	told    sync.Map
}

// reading is saved so that a new runner need not load a Book, which can be many times its own size.
type reading struct {
	Month Filter
	position
	Dollars  float64
	Unpriced int
}

type warning struct {
	month  time.Month
	budget float64
	mark   int
}

var meters sync.Map

// MeterOf returns the meter that a process's runners share.
func MeterOf(dir store.Dir) *Meter {
	meter, _ := meters.LoadOrStore(dir, &Meter{dir: dir})
	return meter.(*Meter)
}

// Once reports whether a session is yet to be told of a subject, which must be comparable.
func (m *Meter) Once(session string, subject any) bool {
	_, told := m.told.LoadOrStore([2]any{session, subject}, true)
	return !told
}

// Warning returns what a session should be told of the budget, or "" if it has been told or all is well.
func (m *Meter) Warning(session string, budget float64, now time.Time) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.update(now); err != nil {
		return "", err
	}
	due := warning{now.Month(), budget, 80}
	spent := Sum{Priced: m.Dollars, Unpriced: m.Unpriced}
	if used := percent(spent.Priced, budget); used < 80 {
		return "", nil
	} else if used >= 100 {
		due.mark = 100
	}
	if !m.Once(session, due) {
		return "", nil
	}
	return BudgetStanding(spent, budget) + " It stops nothing; agent-log cost shows the bill.", nil
}

func (m *Meter) update(now time.Time) error {
	info, err := os.Stat(ledgerPath(m.dir))
	if err != nil {
		return err
	}
	if m.Month.From.IsZero() {
		if data, err := os.ReadFile(m.dir.Join(readingFile)); err != nil || json.Unmarshal(data, &m.reading) != nil {
			m.reading = reading{}
		}
		m.savedAt = m.Offset
	}
	// Runners add a little at a time. Any other change may repeat ids, which only a Book can tell.
	month := ThisMonth(now)
	if !m.Month.From.Equal(month.From) || m.position != positionAt(m.dir, m.Offset) || info.Size()-m.Offset > saveAfter {
		book, err := open(m.dir)
		if err != nil {
			return err
		}
		book.save()
		spent := book.Total(month)
		m.reading, m.savedAt = reading{month, position{Offset: book.Read.Offset}, spent.Priced, spent.Unpriced}, 0
	}
	tail := store.Tail{Path: ledgerPath(m.dir), Offset: m.Offset}
	err = tail.Read(func(line store.Line) error {
		if charge, ok := parseCharge(line.Data); ok && month.covers(charge.Time.Time) {
			sum := sumOf(&charge.Usage)
			m.Dollars, m.Unpriced = m.Dollars+sum.Priced, m.Unpriced+sum.Unpriced
		}
		return nil
	})
	if m.position = positionAt(m.dir, tail.Offset); m.Offset-m.savedAt > saveAfter/8 {
		m.savedAt = m.Offset
		if data, err := json.Marshal(m.reading); err == nil {
			_ = os.WriteFile(m.dir.Join(readingFile), data, store.FileMode) // a torn one is made again
		}
	}
	return err
}

// percent allows for sums of cents that fall a hair short.
func percent(part, whole float64) int { return int(part/whole*100 + 1e-9) }

// BudgetStanding says how much of a budget the month has used.
func BudgetStanding(month Sum, budget float64) string {
	text := fmt.Sprintf("This month has cost %s, which is %d%% of the budget of %s",
		Dollars(month.Priced), percent(month.Priced, budget), Dollars(budget))
	if month.Unpriced > 0 {
		text += ", not counting " + Calls(month.Unpriced) + " with no known price"
	}
	return text + "."
}

// Dollars shows an amount in cents, or finer if it is small, and never rounds one down to nothing.
func Dollars(amount float64) string {
	switch {
	case amount == 0 || amount >= 0.1:
		return "$" + humanize.FormatFloat("#,###.##", amount)
	case amount < 0.0001:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", amount)
}

// Calls words a count of calls.
func Calls(count int) string {
	if count == 1 {
		return "1 call"
	}
	return humanize.Comma(int64(count)) + " calls"
}
