package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"agentd/lib/event"
)

// Sum is the total of some charges.
type Sum struct {
	Calls      int `json:"calls"`
	Input      int `json:"input"`
	Cached     int `json:"cached"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
	Reasoning  int `json:"reasoning"`
	// Estimated and Unpriced count calls. Priced is the US dollars of all but the Unpriced.
	Estimated int     `json:"estimated"`
	Unpriced  int     `json:"unpriced"`
	Priced    float64 `json:"-"`
}

func sumOf(u *event.Usage) Sum {
	sum := Sum{Calls: 1, Input: u.Input, Cached: u.Cached, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning}
	if u.Estimated {
		sum.Estimated = 1
	}
	if u.Cost == nil {
		sum.Unpriced = 1
	} else {
		sum.Priced = *u.Cost
	}
	return sum
}

func (s *Sum) add(other Sum) {
	s.Calls += other.Calls
	s.Input += other.Input
	s.Cached += other.Cached
	s.CacheWrite += other.CacheWrite
	s.Output += other.Output
	s.Reasoning += other.Reasoning
	s.Estimated += other.Estimated
	s.Unpriced += other.Unpriced
	s.Priced += other.Priced
}

// Total is a Sum with its cost, which is nil if no call in it has a price.
type Total struct {
	Cost *float64 `json:"cost"`
	Sum
}

func (s Sum) total() Total {
	if s.Calls > 0 && s.Unpriced == s.Calls {
		return Total{Sum: s}
	}
	return Total{Cost: new(math.Round(s.Priced*1e9) / 1e9), Sum: s}
}

// String shows the cost, with ~ if part of it is estimated, and + if it leaves out unpriced calls.
func (t Total) String() string {
	if t.Cost == nil {
		return "unknown"
	}
	return when(t.Estimated > 0 && *t.Cost > 0, "~") + Dollars(*t.Cost) + when(t.Unpriced > 0, "+")
}

// Filter picks charges. What is left zero picks all.
type Filter struct {
	// From is the first moment, and To is the one after the last. Both are taken to the quarter hour.
	From, To time.Time
	Sessions []string
}

// Today picks the day of now, in now's time zone.
func Today(now time.Time) Filter {
	year, month, day := now.Date()
	return Filter{From: midnight(year, month, day, now.Location()), To: midnight(year, month, day+1, now.Location())}
}

// ThisMonth picks the calendar month of now, in now's time zone.
func ThisMonth(now time.Time) Filter {
	year, month, _ := now.Date()
	return Filter{From: midnight(year, month, 1, now.Location()), To: midnight(year, month+1, 1, now.Location())}
}

// midnight returns a day's first moment, even where the clocks skip 00:00.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	start, noon := time.Date(year, month, day, 0, 0, 0, 0, zone), time.Date(year, month, day, 12, 0, 0, 0, zone)
	if start.Day() != noon.Day() {
		_, start = start.ZoneBounds()
	}
	return start
}

func (f Filter) covers(at time.Time) bool {
	return !at.Before(f.From) && (f.To.IsZero() || at.Before(f.To))
}

func (b *Book) each(filter Filter, visit func(*row)) {
	sessions := slices.Sorted(slices.Values(filter.Sessions))
	for i := range b.Rows {
		r := &b.Rows[i]
		if _, named := slices.BinarySearch(sessions, r.Place.Session); (named || len(sessions) == 0) && filter.covers(r.Place.time()) {
			visit(r)
		}
	}
}

// Total adds up the charges that a filter picks.
func (b *Book) Total(filter Filter) Total {
	var sum Sum
	b.each(filter, func(r *row) { sum.add(r.Sum) })
	return sum.total()
}

// Sessions lists the sessions that have a charge, removed ones too.
func (b *Book) Sessions() []string {
	ids := map[string]bool{}
	b.each(Filter{}, func(r *row) { ids[r.Place.Session] = true })
	return slices.Sorted(maps.Keys(ids))
}

// By says what sets groups apart. A turn is within its session, and a model within its provider.
type By struct{ Month, Day, Session, Turn, Provider, Model bool }

// Key names a group. Only the fields that were asked for are set.
type Key struct {
	Month    string `json:"month,omitzero"`
	Day      string `json:"day,omitzero"`
	Session  string `json:"session,omitzero"`
	Turn     int    `json:"turn,omitzero"`
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`
}

// Group is one line of a report.
type Group struct {
	Key
	Total
}

func when[T any](wanted bool, value T) (zero T) {
	if wanted {
		return value
	}
	return zero
}

// Groups adds up the charges that a filter picks, with dates in a zone. They come in order of date,
// session and turn, and then the dearest first.
func (b *Book) Groups(filter Filter, by By, zone *time.Location) []Group {
	var groups []Group
	positions, days := map[Key]int{}, map[int64]string{}
	b.each(filter, func(r *row) {
		at := r.Place
		day, ok := days[at.Slot]
		if !ok {
			day = at.time().In(zone).Format(time.DateOnly)
			days[at.Slot] = day
		}
		key := Key{
			Month: when(by.Month, day[:len(day)-len("-02")]), Day: when(by.Day, day),
			Session: when(by.Session || by.Turn, at.Session), Turn: when(by.Turn, at.Turn),
			Provider: when(by.Provider || by.Model, at.Provider), Model: when(by.Model, at.Model),
		}
		i, ok := positions[key]
		if !ok {
			i = len(groups)
			groups, positions[key] = append(groups, Group{Key: key}), i
		}
		groups[i].add(r.Sum)
	})
	for i := range groups {
		groups[i].Total = groups[i].total()
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.Month, b.Month), cmp.Compare(a.Day, b.Day), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Turn, b.Turn),
			cmp.Compare(b.Priced, a.Priced), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return groups
}

// Overview is the three totals that a bill opens with.
type Overview struct {
	Today Total `json:"today"`
	Month Total `json:"month"`
	All   Total `json:"all"`
}

// Overview adds up some sessions, or all, by the calendar of now's time zone.
func (b *Book) Overview(now time.Time, sessions ...string) Overview {
	total := func(filter Filter) Total {
		filter.Sessions = sessions
		return b.Total(filter)
	}
	return Overview{Today: total(Today(now)), Month: total(ThisMonth(now)), All: total(Filter{})}
}
