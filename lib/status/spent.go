package status

import "agentd/lib/event"

// Spent is what a session has used of its model.
type Spent struct {
	// Turn numbers the current or latest turn, from 1.
	Turn int `json:"turn,omitzero"`
	// Context is the size in tokens of the latest request and its reply.
	Context int `json:"context,omitzero"`
	// Cost is in US dollars, and leaves out the Unpriced requests.
	Cost     float64 `json:"cost,omitzero"`
	Unpriced int     `json:"unpriced,omitzero"`
}

func (s *Spent) apply(e *event.Event) {
	switch {
	case e.Type.FromTool():
		return
	case e.Type == event.ContextSummary:
		s.Context = 0
	case e.Type == event.AssistantMessage && e.Usage != nil:
		s.Context = e.Usage.Input + e.Usage.Output
	}
	if e.Usage != nil && e.Usage.Cost != nil {
		s.Cost += *e.Usage.Cost
	} else if e.Usage != nil {
		s.Unpriced++
	}
}
