package timeline

import (
	"slices"
	"time"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// MaxIdle is the longest that playing stays on one picture, in the session's own time.
const MaxIdle = 1500 * time.Millisecond

// Resume returns a thread, and a reader to feed it, that will have at least so many cards before a seq.
func (o *Outline) Resume(seq int64, cards int) (*thread.Thread, *store.Reader) {
	start := o.before(seq, cards)
	return thread.Resume(start.Status, start.Plan), o.session.Reader(start.Offset)
}

// Before returns up to count cards that come before an id, as they ended up.
func (o *Outline) Before(id int64, count int) (cards []*thread.Card, err error) {
	t, reader := o.Resume(id, count+1)
	var open []*thread.Card
	err = reader.Read(func(e *event.Event) error {
		if e.Seq >= id && cards == nil {
			cards, open = slices.Clone(t.Cards), slices.Clone(t.Cards)
		}
		// A job or a plan may go on changing long after later cards have begun.
		if open = slices.DeleteFunc(open, func(c *thread.Card) bool { return !t.MayChange(c) }); cards != nil {
			if t.Cards = nil; len(open) == 0 {
				return store.Enough
			}
		}
		t.Apply(e, reader.Line.Offset)
		return nil
	})
	if cards == nil {
		cards = t.Cards
	}
	return cards[max(0, len(cards)-count):], err
}

// Move says how to go on from a moment. Its zero value stays there.
type Move struct {
	// Step goes to the next change that can be seen if it is 1, and to just before the last if it is -1.
	Step int
	// Settle goes on until the card that was last is no longer busy.
	Settle bool
	// Play goes on by this much of the session's time, with long pauses shortened.
	Play time.Duration
}

// Moment is the end of a thread as it was.
type Moment struct {
	Seq   int64
	Time  time.Time
	Cards []*thread.Card
	// Unplayed is the part of Move.Play that fell short of the next event, to be added to the next move.
	Unplayed time.Duration
}

// place is where the last call of At stopped.
type place struct {
	thread     *thread.Thread
	offset     int64
	moment     Moment
	lastChange int64
	count      int
}

// At returns up to count cards, exactly as a page that was watching showed them after the event at seq.
// They are good until the next call.
func (o *Outline) At(seq int64, move Move, count int) (Moment, error) {
	t, reader := o.Resume(seq, count)
	moment, lastChange := Moment{}, int64(0)
	// Playing and stepping on go on from where they were, which in one long command is far from any checkpoint.
	if p := o.place; p != nil && p.moment.Seq <= seq && p.offset >= reader.Offset && p.count >= count && !move.Settle {
		t, reader, moment, lastChange = p.thread, o.session.Reader(p.offset), p.moment, p.lastChange
	}
	moment.Unplayed = move.Play
	stepping, next := move.Step > 0, int64(-1)
	var settling *thread.Card
	err := reader.Read(func(e *event.Event) error {
		if pause := min(max(0, e.Time.Sub(moment.Time)), MaxIdle); e.Seq > seq && !stepping && (settling == nil || !settling.Busy()) {
			if move.Play == 0 || pause > moment.Unplayed {
				next = reader.Line.Offset
				return store.Enough
			}
			moment.Unplayed -= pause
		}
		if t.Apply(e, reader.Line.Offset) != nil {
			lastChange, stepping = e.Seq, stepping && e.Seq <= seq
		}
		if move.Settle && e.Seq <= seq && len(t.Cards) > 0 {
			settling = t.Cards[len(t.Cards)-1]
		}
		moment.Seq, moment.Time = e.Seq, e.Time.Time
		return nil
	})
	if next < 0 {
		next = reader.Offset
	}
	t.Cards = t.Cards[max(0, len(t.Cards)-count):]
	o.place = &place{t, next, moment, lastChange, count}
	if move.Step < 0 && lastChange > 1 {
		return o.At(lastChange-1, Move{}, count)
	}
	moment.Cards = t.Cards
	return moment, err
}
