package thread

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/term"
)

// Kind is what a card shows.
type Kind string

// The kinds of card. Commands, edits and screens get their own, and any other call is a Step.
const (
	User      Kind = "user"
	Assistant Kind = "assistant"
	Terminal  Kind = "terminal"
	Edit      Kind = "edit"
	Screen    Kind = "screen"
	Step      Kind = "step"
	Question  Kind = "question"
	Plan      Kind = "plan"
	Summary   Kind = "summary"
	Note      Kind = "note"
	// End is a turn that did not simply finish.
	End Kind = "end"
)

// State is how a card stands.
type State string

// The states of a card.
const (
	Running State = "running"
	// Asking waits for approval, Listening for an answer, and Prompting for somebody to type.
	Listening State = "listening"
	Asking    State = "asking"
	Prompting State = "prompting"
	// Background has given its result, and runs on as a job.
	Background  State = "background"
	Done        State = "done"
	Failed      State = "failed"
	Declined    State = "declined"
	Stopped     State = "stopped"
	Interrupted State = "interrupted"
	Paused      State = "paused"
	// Abandoned is a reply that broke off, and that the model will not remember.
	Abandoned State = "abandoned"
)

// Card is one item of a thread. Its text is as the log has it, and is not yet safe to draw.
type Card struct {
	// ID is the seq of the event that began the card, and Changed that of the last to touch it.
	ID, Changed int64
	// Offset is where in the log the card begins.
	Offset int64
	Kind   Kind
	State  State
	Code   event.Code
	Began  time.Time
	// Took leaves out any wait for approval.
	Took time.Duration

	// Text is a message, a note, or what the model read from a call.
	Text      string
	Context   string
	Reasoning string

	Call string
	Tool string
	// Subject is a call's command, path or other main argument.
	Subject string
	// Deed says what a call did, where that is clearer than its Subject.
	Deed string
	// Args is dropped once a command or a diff shows the same.
	Args     jsontext.Value
	Cwd      string
	Approval *Approval
	Output   term.Capture
	// Skipped counts the bytes of output that the log left out.
	Skipped int64
	Exit    *int
	// Prompted says that the command returned to wait for input, and AsksSecret that it would not echo it.
	Prompted, AsksSecret bool
	Changes              []Change
	Images               []string
	Frames               []Frame
	// Held says that a person has taken it over, and Older that a later card shows the same screen.
	Held, Older bool

	Steps []event.Step
	// Choices are those of a question, and Reply is the answer.
	Choices []string
	Reply   string

	shot, stride int
	wasJob       bool
}

// Approval is a question to a person, and its answer once there is one.
type Approval struct {
	Why string
	// Arguments shows what is being approved, for a call that is not a command.
	Arguments string
	Rules     []string
	Answer    event.Answer
	Actor     string
}

// Busy reports whether the turn is waiting on the card.
func (c *Card) Busy() bool { return c.State == Running || c.State == Asking || c.State == Listening }

// Live reports whether a command is running, and so can be typed into.
func (c *Card) Live() bool {
	return c.Kind == Terminal && (c.State == Running || c.State == Prompting || c.State == Background)
}

// Orphaned returns the card as it stands if the runner has died, which no event says until the next one attaches.
func (c *Card) Orphaned() *Card {
	if !c.Busy() && !c.Live() {
		return c
	}
	orphan := *c
	orphan.Held = false
	if orphan.State, orphan.wasJob = Interrupted, true; c.Kind == Assistant {
		orphan.State = Abandoned
	}
	return &orphan
}

// ShowsText reports whether a call's result says anything that its output, diff and status do not.
func (c *Card) ShowsText() bool {
	switch {
	case c.Text == "" || c.State == Declined:
		return false
	case c.Kind == Question:
		return false
	case c.Kind == Step || c.Kind == Screen:
		return true
	case c.Kind == Terminal && c.Tool != "bash":
		return true
	}
	return (c.State == Interrupted || c.State == Failed) && c.Exit == nil && !c.wasJob
}
