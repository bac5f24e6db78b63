package bill

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/lib/store"
)

// Meter follows the month's spending, and reads only what is new each time.
type Meter struct {
	mu    sync.Mutex
	dir   store.Dir
	month Filter
	spent Sum
	tail  store.Tail
	told  sync.Map
}

type warning struct {
	month         time.Month
	budget, share float64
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
	due := warning{now.Month(), budget, 0.8}
	spent := m.spent.total()
	if spent.Cost == nil || *spent.Cost/budget < due.share {
		return "", nil
	} else if *spent.Cost >= budget {
		due.share = 1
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
	// Runners add a little at a time. Any other change may repeat ids, which only a Book can tell.
	if grown := info.Size() - m.tail.Offset; m.tail.Path == "" || !m.month.covers(now) || grown < 0 || grown > saveAfter {
		book, err := open(m.dir)
		if err != nil {
			return err
		}
		book.save()
		m.month, m.tail = ThisMonth(now), store.Tail{Path: ledgerPath(m.dir), Offset: book.Offset}
		m.spent = book.Total(m.month).Sum
	}
	return m.tail.Read(func(line store.Line) error {
		if charge, ok := parseCharge(line.Data); ok && m.month.covers(charge.Time.Time) {
			m.spent.add(sumOf(&charge.Usage))
		}
		return nil
	})
}

// BudgetStanding says how much of a budget the month has used.
func BudgetStanding(month Total, budget float64) string {
	text := fmt.Sprintf("This month has cost %s, which is %d%% of the budget of %s",
		Dollars(month.Priced), int(month.Priced/budget*100+1e-9), Dollars(budget))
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
