// Package thread is the one fold from events to cards. The viewer, the terminal and the exports only draw them.
package thread

import (
	"cmp"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/status"
)

// Thread is a session as a person sees it.
type Thread struct {
	Cards  []*Card
	Status status.Status

	// calls holds the cards that may still change, and reply the message being streamed.
	calls map[string]*Card
	// recent holds the last calls to end, whose last picture may come after their result.
	recent            []*Card
	plan, screen      *Card
	reply             *Card
	streamed, thought strings.Builder
}

// Resume returns a thread that goes on from the middle of a log, where a message or a call begins.
// plan is the turn's plan at that point, if it has one.
func Resume(standing status.Status, plan []event.Step) *Thread {
	t := &Thread{Status: standing}
	if plan != nil {
		t.plan = &Card{Steps: plan}
	}
	return t
}

// Apply folds in the next event, which is at offset in the log, and returns the card that it touched, if one.
func (t *Thread) Apply(e *event.Event, offset int64) *Card {
	if e.Seq <= t.Status.Seq { // written by hand, or by a second writer; ids must stay unique
		renumbered := *e
		renumbered.Seq = t.Status.Seq + 1
		e = &renumbered
	}
	defer t.Status.Apply(e)
	add := func(kind Kind, state State) *Card {
		card := &Card{ID: e.Seq, Offset: offset, Kind: kind, State: state, Code: e.Code, Began: e.Time.Time, Text: e.Text}
		t.Cards = append(t.Cards, card)
		return card
	}
	card := t.calls[e.Call]
	if i := slices.IndexFunc(t.recent, func(c *Card) bool { return c.Call == e.Call }); i >= 0 && e.Type == event.ScreenFrame {
		card = t.recent[i]
	}
	switch e.Type {
	case event.UserMessage:
		card = add(User, Done)
		card.Context, card.Images = e.Context, e.Images
	case event.AssistantDelta, event.AssistantReasoning, event.AssistantMessage, event.AssistantAbandoned:
		if t.reply == nil && strings.TrimSpace(e.Text+e.Reasoning) != "" {
			t.reply = add(Assistant, Running)
			t.streamed.Reset()
			t.thought.Reset()
		}
		card = t.applyReply(e)
	case event.ToolCall:
		card = add(kindOf(e.Tool), Running)
		t.openCall(card, e)
	case event.Notice:
		if card = add(Note, Done); e.Code == event.CodeDescribed {
			card.Text = "A vision model described the picture: " + e.Text
		}
	case event.ContextSummary:
		card = add(Summary, Done)
	case event.PlanUpdate:
		card = t.applyPlan(e, add)
	case event.BlobEvict:
		t.evict(e)
	case event.SessionConfig:
		if text := t.describeChange(e.Setup); text != "" {
			card = add(Note, Done)
			card.Text = text
		}
	case event.TurnEnd:
		t.closeTurn(e)
		if e.Reason != event.Done && e.Code != event.CodeCommandFailed {
			card = add(End, cmp.Or(endStates[e.Reason], Failed))
			card.Text = cmp.Or(e.Text, "The turn was "+string(card.State)+".")
		}
	default:
		if card != nil {
			t.applyToCall(card, e)
		}
	}
	if card != nil {
		card.Changed = e.Seq
	}
	return card
}

const recentCalls = 8

var endStates = map[event.Reason]State{event.Stopped: Stopped, event.Limit: Paused, event.Interrupted: Interrupted}

func kindOf(tool string) Kind {
	if tool == "bash" {
		return Terminal
	}
	return Step
}

func (t *Thread) applyReply(e *event.Event) *Card {
	card := t.reply
	switch {
	case card == nil:
	case e.Type == event.AssistantDelta:
		t.streamed.WriteString(e.Text)
		card.Text = t.streamed.String()
	case e.Type == event.AssistantReasoning:
		t.thought.WriteString(e.Text)
		card.Text, card.Reasoning = t.streamed.String(), t.thought.String()
	default:
		card.Text, card.Reasoning, card.State, t.reply = e.Text, e.Reasoning, Done, nil
		if e.Type == event.AssistantAbandoned {
			card.State = Abandoned
		}
	}
	return card
}

func (t *Thread) openCall(card *Card, e *event.Event) {
	if t.calls == nil {
		t.calls = map[string]*Card{}
	}
	t.calls[e.Call] = card
	card.Call, card.Tool, card.Args = e.Call, e.Tool, e.Args
	card.Subject = subjectOf(e, t.Status.Home, t.Status.Cwd)
	if t.Status.Cwd != t.Status.Home {
		card.Cwd = within(t.Status.Home, t.Status.Cwd)
	}
}

func (t *Thread) applyToCall(card *Card, e *event.Event) {
	switch e.Type {
	case event.ApprovalRequest:
		card.State, card.Approval = Asking, &Approval{Why: e.Text, Rules: e.Rules}
		if card.Tool != "bash" && card.Tool != "delete_file" {
			card.Approval.Arguments = Arguments(card.Args)
		}
	case event.ApprovalAnswer:
		if card.Approval != nil {
			card.Approval.Answer, card.Approval.Actor = e.Answer, e.Actor
		}
		card.State, card.Began = Running, e.Time.Time
	case event.TermOutput:
		card.Kind = Terminal
		card.Output.Write(e.Text)
	case event.UserInput:
		if card.State == Prompting {
			card.State = Background
		}
	case event.TermGap:
		card.Skipped += e.Bytes
		card.Output.Skip(e.Bytes)
	case event.FileEdit:
		card.Kind, card.Changes = Edit, append(card.Changes, ChangeOf(e, t.Status.Home))
	case event.ScreenFrame:
		if t.showScreen(card, e); e.Blob != "" {
			card.addFrame(e)
		}
	case event.TakeoverStart:
		if card.Held = true; card.Kind != Terminal {
			t.showScreen(card, e)
		}
	case event.TakeoverEnd:
		card.Held = false
	case event.QuestionAsk:
		card.Kind, card.State, card.Subject, card.Choices = Question, Listening, e.Text, e.Choices
	case event.QuestionAnswer:
		card.State, card.Reply, card.Began = Running, e.Text, e.Time.Time
	case event.ToolResult:
		if card.Text = e.Text; e.Blob != "" {
			card.Images = []string{e.Blob}
		}
		// A ref means nothing to a person, but the result's first line names the element.
		if deed, _, _ := strings.Cut(e.Text, "\n"); e.Succeeded() && event.Field[string](card.Args, "ref") != "" && strings.HasSuffix(deed, ".") {
			card.Deed = plain.Shorten(deed, 200)
		}
		t.closeCall(card, e)
	case event.JobEnd:
		t.closeCall(card, e)
	}
}

func (t *Thread) showScreen(card *Card, e *event.Event) {
	if t.screen != nil && t.screen.ID > card.ID { // a late picture of an earlier call
		card.Kind, card.Older = Screen, true
		return
	}
	if t.screen != nil && t.screen != card {
		t.screen.Older, t.screen.Changed = true, e.Seq
	}
	card.Kind, card.Older, t.screen = Screen, false, card
}

var stateOfCode = map[event.Code]State{event.CodeDeclined: Declined, event.CodeCancelled: Stopped, event.CodeInterrupted: Interrupted}

func (t *Thread) closeCall(card *Card, e *event.Event) {
	if card.State != Asking {
		card.Took = e.Time.Sub(card.Began)
	}
	card.Code, card.Exit = e.Code, cmp.Or(event.Field[*int](e.Data, "exit"), card.Exit)
	card.AsksSecret = event.Field[bool](e.Data, "secret")
	switch {
	case e.Running && event.Field[bool](e.Data, "waiting"):
		card.State, card.Prompted = Prompting, true
	case e.Running:
		card.State = Background
	case e.Succeeded():
		card.State = Done
	default:
		card.State = cmp.Or(stateOfCode[e.Code], Failed)
	}
	if card.wasJob = card.wasJob || e.Running; !e.Running {
		card.Held, t.recent = false, append(t.recent[max(0, len(t.recent)-recentCalls+1):], card)
		delete(t.calls, e.Call)
	}
	if card.Kind == Edit || card.Tool == "bash" {
		card.Args = nil
	}
}

// MayChange reports whether later events can still change a card.
func (t *Thread) MayChange(card *Card) bool {
	return card == t.reply || card == t.plan || t.calls[card.Call] == card || slices.Contains(t.recent, card)
}

// OpenCall returns the card of a call that has not ended, or nil.
func (t *Thread) OpenCall(call string) *Card { return t.calls[call] }

// closeTurn settles what a damaged log, or a crash in the middle of a reply, leaves open.
func (t *Thread) closeTurn(e *event.Event) {
	t.plan = nil
	if t.reply != nil {
		t.reply.State, t.reply.Changed, t.reply = Abandoned, e.Seq, nil
	}
	for call, card := range t.calls {
		if card.Busy() && !card.Held {
			card.State, card.Changed = Interrupted, e.Seq
			delete(t.calls, call)
		}
	}
}

// describeChange says what a person changed. A session taking its first model is no news.
func (t *Thread) describeChange(change event.Setup) string {
	var parts []string
	if now := t.Status.With(change); t.Status.Model != "" && (now.Model != t.Status.Model || now.BaseURL != t.Status.BaseURL) {
		parts = append(parts, "The model is now "+now.Model+" at "+now.BaseURL+".")
	}
	if change.Approval != "" && change.Approval != t.Status.Approval {
		parts = append(parts, "Approval is now "+change.Approval+".")
	}
	if change.Cwd != "" && change.Cwd != t.Status.Cwd {
		parts = append(parts, "The directory is now "+change.Cwd+".")
	}
	return strings.Join(parts, " ")
}
