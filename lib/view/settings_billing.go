package view

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/lib/bill"
	"agentd/lib/config"
	"agentd/lib/price"
	"agentd/lib/store"
)

const (
	chartDays = 30
	// maxBillRows bounds each table. agent-log cost has the rest.
	maxBillRows = 100
)

type billingTab struct {
	Periods []period
	Period  period
	Budget  field
	// Standing is "" with no budget, and Used is the share of it that is gone.
	Standing string
	Used     float64
	Chart    chart
	Tables   []billTable
	// Session is the one whose turns are shown, if any.
	Session        *billRow
	All            bill.Total
	Zone, PricesOf string
}

// period is a tile at the top, which also picks what the tables cover.
type period struct {
	Name, Title string
	bill.Total
	filter bill.Filter
}

type billTable struct {
	Title, Subject string
	Rows           []billRow
	More           int
}

type billRow struct {
	Label, Detail string
	// Session links to its turns. Removed says that only its charges are left.
	Session string
	Removed bool
	bill.Total
}

// Counts returns the calls, and the tokens in, cached and out.
func (r billRow) Counts() []string {
	var counts []string
	for _, count := range []int{r.Calls, r.Input, r.Cached, r.Output} {
		counts = append(counts, humanize.Comma(int64(count)))
	}
	return counts
}

// Asked words the count of calls.
func (p period) Asked() string { return bill.Calls(p.Calls) }

func (s *Server) billingTab(r *http.Request, cfg *config.Config) (any, error) {
	book, err := bill.Load(cfg.Dir)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	overview := book.Overview(now)
	t := &billingTab{Budget: fieldOf(cfg, config.Budget), Chart: chartOf(book, now), All: overview.All, Zone: now.Format("MST"), PricesOf: price.Date()}
	t.Periods = []period{
		{"today", "Today", overview.Today, bill.Today(now)}, {"month", "This month", overview.Month, bill.ThisMonth(now)}, {"all", "All time", overview.All, bill.Filter{}},
	}
	t.Period = t.Periods[1]
	if i := slices.IndexFunc(t.Periods, func(p period) bool { return p.Name == r.URL.Query().Get("period") }); i >= 0 {
		t.Period = t.Periods[i]
	}
	if budget := cfg.MonthlyBudget(); budget > 0 {
		t.Standing, t.Used = bill.BudgetStanding(overview.Month.Sum, budget), overview.Month.Priced/budget
	}
	sessionRow := func(g bill.Group) billRow { return s.sessionRow(g.Session, g.Total) }
	modelRow := func(g bill.Group) billRow {
		return billRow{Label: g.Model, Detail: vendorTitle(g.Provider), Total: g.Total}
	}
	if id := r.URL.Query().Get("session"); id != "" {
		filter := bill.Filter{Sessions: []string{id}}
		t.Session = new(s.sessionRow(id, book.Total(filter)))
		t.Tables = []billTable{tableOf("By turn", "Turn", book.Groups(filter, bill.By{Turn: true, Model: true}, now.Location()), func(g bill.Group) billRow {
			return billRow{Label: fmt.Sprint("Turn ", g.Turn), Detail: g.Model, Total: g.Total}
		})}
		return t, nil
	}
	groups := func(by bill.By) []bill.Group { return book.Groups(t.Period.filter, by, now.Location()) }
	days, sessions := groups(bill.By{Day: true}), groups(bill.By{Session: true})
	slices.Reverse(days)
	slices.SortStableFunc(sessions, func(a, b bill.Group) int { return cmp.Compare(b.Priced, a.Priced) })
	t.Tables = []billTable{
		tableOf("By model", "Model", groups(bill.By{Model: true}), modelRow),
		tableOf("By session", "Session", sessions, sessionRow),
		tableOf("By day", "Day", days, func(g bill.Group) billRow { return billRow{Label: g.Day, Total: g.Total} }),
	}
	return t, nil
}

func (s *Server) sessionRow(id string, total bill.Total) billRow {
	row := billRow{Label: id, Detail: "removed", Session: id, Removed: true, Total: total}
	if session := s.source.Dir.Session(id); store.ValidID(id) && session.Exists() {
		summary := s.listing.index.Get(session)
		row.Label, row.Detail, row.Removed = cmp.Or(summary.Title, id), summary.Started.Local().Format("Jan 2"), false
	}
	return row
}

func tableOf(title, subject string, groups []bill.Group, row func(bill.Group) billRow) billTable {
	table := billTable{Title: title, Subject: subject, More: max(0, len(groups)-maxBillRows)}
	for _, group := range groups[:len(groups)-table.More] {
		table.Rows = append(table.Rows, row(group))
	}
	return table
}

// chart is placed in per cent, so that it fits any width while its text keeps its size.
type chart struct {
	Bars []bar
	// Top and Middle label the scale.
	Top, Middle string
	Total       bill.Total
}

type bar struct {
	X, Middle, Y, Height string
	Day                  string
	Labelled             bool
	bill.Total
}

func chartOf(book *bill.Book, now time.Time) chart {
	noon := time.Date(now.Year(), now.Month(), now.Day()-chartDays+1, 12, 0, 0, 0, now.Location())
	filter := bill.Filter{From: bill.Today(noon).From, To: bill.Today(now).To}
	byDay, most := map[string]bill.Total{}, 0.01
	for _, group := range book.Groups(filter, bill.By{Day: true}, now.Location()) {
		byDay[group.Day], most = group.Total, max(most, group.Priced)
	}
	// The scale ends at an even multiple of a power of ten, so that its middle is round too.
	step := 2 * math.Pow(10, math.Floor(math.Log10(most)))
	top := math.Ceil(most/step) * step
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	label := func(dollars float64) string { return strings.TrimSuffix(bill.Dollars(dollars), ".00") }
	c := chart{Top: label(top), Middle: label(top / 2), Total: book.Total(filter)}
	for i := range chartDays {
		day := noon.AddDate(0, 0, i)
		total, charged := byDay[day.Format(time.DateOnly)]
		height := 0.0
		if charged {
			height = max(total.Priced/top, 0.012)
		} else {
			total.Cost = new(0.0)
		}
		c.Bars = append(c.Bars, bar{
			X: percent((float64(i) + 0.15) / chartDays), Middle: percent((float64(i) + 0.5) / chartDays), Y: percent(1 - height), Height: percent(height),
			Day: day.Format("Jan 2"), Labelled: i%7 == 1, Total: total,
		})
	}
	return c
}
