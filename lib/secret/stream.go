package secret

import "strings"

// minHeld is the shortest start of a secret that is held back. Holding every "s" that might begin
// "sk-" would make typing lag; anything shorter goes out, and is remembered to catch the rest.
const minHeld = 4

const maxHeld = 1 << 20

// Stream redacts text that arrives in pieces, so that a secret split between two is still found.
type Stream struct {
	shown string
	held  string
}

// Write returns as much of the stream as is safe to show after text.
func (s *Stream) Write(r *Redactor, text string) string {
	if len(r.secrets) == 0 && s.held == "" {
		return text
	}
	all, from := s.shown+s.held+text, len(s.shown)
	matches := r.find(all)
	shown := withoutColour(all)
	opened := r.openEnd(shown.text)
	open, cut := shown.source(len(shown.text)-opened), len(all)
	if len(all)-open > maxHeld { // colour codes without end
		open = len(all)
	} else if opened >= minHeld {
		cut = max(open, from)
	}
	// A match that ends after the cut is held whole.
	for len(matches) > 0 && matches[len(matches)-1].end > cut {
		cut = max(from, min(cut, matches[len(matches)-1].start))
		matches = matches[:len(matches)-1]
	}
	for i := range matches {
		matches[i].end = min(matches[i].end, cut)
	}
	s.shown, s.held = strings.Clone(all[min(open, cut):cut]), strings.Clone(all[cut:])
	return mask(all[:cut], from, matches)
}

// Flush returns what is held, at the end of the stream.
func (s *Stream) Flush(r *Redactor) string {
	all, from := s.shown+s.held, len(s.shown)
	*s = Stream{}
	return mask(all, from, r.find(all))
}

// openEnd returns the length of the longest end of text that a secret begins with and goes on from.
func (r *Redactor) openEnd(text string) int {
	longest := 0
	for _, secret := range r.secrets {
		for size := min(len(secret.value)-1, len(text)); size > longest; size-- {
			if strings.HasSuffix(text, secret.value[:size]) {
				longest = size
			}
		}
	}
	return longest
}
