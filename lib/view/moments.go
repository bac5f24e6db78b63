package view

import (
	"fmt"
	"net/http"
	"time"

	"agentd/lib/console"
	"agentd/lib/thread"
	"agentd/lib/timeline"
)

// cardsOfAMoment is more than fit on a screen, and few enough to draw at each step of a drag.
const cardsOfAMoment = 30

func (s *Server) withFeed(r *http.Request, use func(*feed) error) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	return s.feeds.with(session, use)
}

func (s *Server) earlierCards(w http.ResponseWriter, r *http.Request) error {
	var earlier window
	err := s.withFeed(r, func(f *feed) (err error) {
		earlier, err = f.before(number(r, "before"))
		return err
	})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, earlier)
}

// moment sends the end of the thread as it was at a seq, or after a move from there.
func (s *Server) moment(w http.ResponseWriter, r *http.Request) error {
	var answer struct {
		window
		Time     time.Time `json:"time"`
		Unplayed int64     `json:"unplayed"`
	}
	move := timeline.Move{Step: int(number(r, "step")), Settle: number(r, "settle") > 0, Play: time.Duration(min(max(0, number(r, "play")), 600_000)) * time.Millisecond}
	err := s.withFeed(r, func(f *feed) error {
		moment, err := f.outline.At(max(1, number(r, "at")), move, int(min(max(cardsOfAMoment, number(r, "cards")), maxDrawn/2)))
		answer.Seq, answer.Time, answer.Unplayed = moment.Seq, moment.Time, moment.Unplayed.Milliseconds()
		for _, card := range moment.Cards {
			f.dropEvicted(card)
			drawn, drawErr := f.draw(card, card.Changed)
			if card.Kind == thread.Screen { // it may differ from the live card with no event of its own
				delete(f.drawn, card.ID)
			}
			if answer.Cards = append(answer.Cards, drawn); drawErr != nil {
				return drawErr
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, answer)
}

// output sends all of a command's output, of which its card shows only the ends.
func (s *Server) output(w http.ResponseWriter, r *http.Request) error {
	var id int64
	_, _ = fmt.Sscan(r.PathValue("card"), &id) // nonsense finds no card
	var cards []*thread.Card
	err := s.withFeed(r, func(f *feed) error {
		moment, err := f.outline.At(id, timeline.Move{}, 1)
		for _, card := range moment.Cards {
			cards = append(cards, &thread.Card{ID: card.ID, Call: card.Call, Offset: card.Offset})
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(cards) == 0 || cards[0].ID != id || cards[0].Call == "" {
		return &problem{http.StatusNotFound, "There is no such command."}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	return console.WriteOutput(w, s.source.Dir.Session(r.PathValue("id")), cards[0])
}
