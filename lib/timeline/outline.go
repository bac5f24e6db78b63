// Package timeline finds any moment of a session without reading the log from its start.
package timeline

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/status"
	"agentd/lib/store"
)

const (
	outlineFile    = "outline.json"
	outlineVersion = 1
	// spacing is the least distance between checkpoints, and so about what a jump has to read.
	spacing = 128 << 10
	// saveAfter is how much of a log may have to be read again after a restart.
	saveAfter = 1 << 20
	maxMarks  = 400
)

// Outline is the fold that knows where things are in a log. Its file can be deleted at any time.
type Outline struct {
	Version int `json:"version"`
	// End is the state after the last event so far, which begins at End.Offset.
	End         checkpoint   `json:"end"`
	EndTime     event.Time   `json:"end_time"`
	Checkpoints []checkpoint `json:"checkpoints"`
	Marks       []Mark       `json:"marks"`
	Edits       int          `json:"edits"`

	session store.Session
	savedAt int64
	place   *place
}

// checkpoint is all that a thread needs to go on from an offset.
type checkpoint struct {
	Offset int64         `json:"offset"`
	Status status.Status `json:"status"`
	Plan   []event.Step  `json:"plan,omitzero"`
	// Cards counts the cards before it, never too many.
	Cards int `json:"cards"`
}

// Mark is a moment worth jumping to.
type Mark struct {
	Seq   int64  `json:"seq"`
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

// Open returns a session's outline, up to date.
func Open(session store.Session) (*Outline, error) {
	o := new(Outline)
	data, _ := os.ReadFile(filepath.Join(session.Folder, outlineFile)) // there may be none
	if json.Unmarshal(data, o) != nil || o.Version != outlineVersion || !o.fits(session) {
		o = &Outline{Version: outlineVersion, Checkpoints: []checkpoint{{}}, End: checkpoint{Offset: -1}}
	}
	o.session, o.savedAt = session, o.End.Offset
	reader := session.Reader(max(0, o.End.Offset))
	err := reader.Skim(func(e *event.Event) error {
		o.Apply(e, reader.Line.Offset)
		return nil
	})
	o.Save()
	return o, err
}

// fits checks that the log still has, where it should, the last event that the outline saw.
func (o *Outline) fits(session store.Session) (fits bool) {
	_ = session.Reader(max(0, o.End.Offset)).Read(func(e *event.Event) error { // a failure leaves it false
		fits = e.Seq == o.End.Status.Seq && e.Time.Equal(o.EndTime.Time) && len(o.Checkpoints) > 0
		return store.Enough
	})
	return fits
}

// Save writes the outline if it has grown enough. It only saves time, so a failure is not reported.
func (o *Outline) Save() {
	if o.End.Offset-o.savedAt >= max(saveAfter, o.savedAt/100) {
		o.savedAt = o.End.Offset
		_ = store.WriteFile(filepath.Join(o.session.Folder, outlineFile), event.JSON(o), nil)
	}
}

// Apply folds in the event at an offset, unless it has been already.
func (o *Outline) Apply(e *event.Event, offset int64) {
	if offset <= o.End.Offset {
		return
	}
	o.End.Offset, o.EndTime = offset, e.Time
	switch e.Type {
	case event.UserMessage, event.ToolCall:
		if offset-o.Checkpoints[len(o.Checkpoints)-1].Offset >= spacing {
			o.Checkpoints = append(o.Checkpoints, o.End)
		}
		o.End.Cards++
	case event.PlanUpdate:
		o.End.Plan = e.Steps
	case event.TurnEnd:
		o.End.Plan = nil
	case event.FileEdit:
		o.Edits++
	}
	o.End.Status.Apply(e)
	if kind, label := markOf(e); kind != "" {
		o.mark(Mark{e.Seq, kind, plain.OneLine(label, 80)})
	}
}

func markOf(e *event.Event) (kind, label string) {
	switch {
	case e.Type == event.UserMessage:
		return "prompt", e.Text
	case e.Type == event.FileEdit:
		return "edit", "Edited " + filepath.Base(e.Path)
	case e.Type == event.ApprovalRequest, e.Type == event.QuestionAsk:
		return "approval", "Asked: " + e.Text
	case e.Type == event.ToolResult && !e.Succeeded() && e.Code != event.CodeDeclined && e.Code != event.CodeCancelled:
		return "error", "Failed: " + plain.Tail(e.Text, 70)
	case e.Type == event.TurnEnd && e.Reason == event.Failed && e.Text != "":
		return "error", e.Text
	}
	return "", ""
}

// mark adds one. When there are more than a screen could show, each stretch of the log keeps one of each kind.
func (o *Outline) mark(m Mark) {
	if o.Marks = append(o.Marks, m); len(o.Marks) <= maxMarks {
		return
	}
	type slot struct {
		kind    string
		stretch int64
	}
	taken, width := map[slot]bool{}, m.Seq/(maxMarks/8)+1
	o.Marks = slices.DeleteFunc(o.Marks, func(m Mark) bool {
		at := slot{m.Kind, m.Seq / width}
		defer func() { taken[at] = true }()
		return taken[at]
	})
}

// before returns the latest checkpoint that has at least so many cards between it and a seq.
func (o *Outline) before(seq int64, cards int) checkpoint {
	i, _ := slices.BinarySearchFunc(o.Checkpoints, seq, func(c checkpoint, seq int64) int { return cmp.Compare(c.Status.Seq, seq) })
	i = max(0, i-1)
	reached := o.Checkpoints[i].Cards
	if seq > o.End.Status.Seq {
		reached = o.End.Cards
	}
	for i > 0 && reached-o.Checkpoints[i].Cards < cards {
		i--
	}
	return o.Checkpoints[i]
}
