package view

import (
	"html/template"
	"net/url"
	"reflect"
	"slices"

	"agentd/lib/page"
	"agentd/lib/thread"
)

const maxDrawn = 1000

type drawnCard struct {
	ID      int64         `json:"id"`
	HTML    template.HTML `json:"html"`
	changed int64
}

type drawnPart struct {
	data any
	html template.HTML
}

// window is a run of cards.
type window struct {
	Cards []drawnCard `json:"cards"`
	// From is the id before which there are more, or 0 if there are none.
	From int64 `json:"from"`
	Seq  int64 `json:"seq"`
}

// latest draws the cards that a page opens with.
func (f *feed) latest() (w window, err error) {
	cards := f.thread.Cards[max(0, len(f.thread.Cards)-pageOfCards):]
	if len(cards) > 0 && (f.forgotten > 0 || len(cards) < len(f.thread.Cards)) {
		w.From = cards[0].ID
	}
	w.Seq = f.thread.Status.Seq
	w.Cards, err = f.drawLive(cards, 0)
	return w, err
}

// before draws the page of cards that ends just before an id, or with none the latest.
func (f *feed) before(id int64) (w window, err error) {
	if id <= 0 {
		return f.latest()
	}
	cards, err := f.outline.Before(id, pageOfCards+1)
	if err != nil {
		return w, err
	}
	if len(cards) > pageOfCards {
		cards = cards[1:]
		w.From = cards[0].ID
	}
	for i, card := range cards {
		if at := f.index(card.ID); at < len(f.thread.Cards) && f.thread.Cards[at].ID == card.ID {
			cards[i] = f.thread.Cards[at]
		} else if card.Kind == thread.Screen {
			card.Older = true
			f.dropEvicted(card)
		}
	}
	w.Cards, err = f.drawLive(cards, 0)
	return w, err
}

// dropEvicted is for a card from a fold that stopped before it could hear of evictions.
func (f *feed) dropEvicted(card *thread.Card) {
	card.Frames = slices.DeleteFunc(card.Frames, func(frame thread.Frame) bool { return !f.session.HasBlob(frame.Blob) })
}

// drawLive draws those of cards that have changed since a seq.
func (f *feed) drawLive(cards []*thread.Card, since int64) ([]drawnCard, error) {
	var drawn []drawnCard
	for _, card := range cards {
		// An open card changes with no event when its runner dies.
		version := card.Changed
		if !f.attached && card.Orphaned() != card {
			card, version = card.Orphaned(), -version
		} else if version <= since {
			continue
		}
		next, err := f.draw(card, version)
		if err != nil {
			return nil, err
		}
		drawn = append(drawn, next)
	}
	return drawn, nil
}

func (f *feed) draw(card *thread.Card, version int64) (drawnCard, error) {
	if f.drawn[card.ID].changed != version {
		html, err := page.Card(card, "/api/sessions/"+url.PathEscape(f.session.ID))
		if err != nil {
			return drawnCard{}, err
		}
		if len(f.drawn) >= maxDrawn {
			clear(f.drawn)
		}
		f.drawn[card.ID] = drawnCard{card.ID, html, version}
	}
	return f.drawn[card.ID], nil
}

// part draws a template once for all the watchers who want it with the same data.
func (f *feed) part(name string, data any) (template.HTML, error) {
	if last, ok := f.parts[name]; ok && reflect.DeepEqual(last.data, data) {
		return last.html, nil
	}
	html, err := page.Render(name, data)
	f.parts[name] = drawnPart{data, html}
	return html, err
}
