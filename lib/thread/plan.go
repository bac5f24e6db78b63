package thread

import (
	"fmt"
	"slices"

	"agentd/lib/event"
)

// applyPlan keeps one checklist for the turn. That scrolls away, so each new step also gets a line where it begins.
func (t *Thread) applyPlan(e *event.Event, add func(Kind, State) *Card) *Card {
	if t.plan == nil {
		t.plan = add(Plan, Done)
		t.plan.Steps = e.Steps
		return t.plan
	}
	before, now := activeStep(t.plan.Steps), activeStep(e.Steps)
	if t.plan.Steps, t.plan.Changed = e.Steps, e.Seq; now < 0 || now == before {
		return nil
	}
	card := add(Note, Done)
	card.Text = fmt.Sprintf("Step %d of %d: %s", now+1, len(e.Steps), e.Steps[now].Text)
	return card
}

func activeStep(steps []event.Step) int {
	return slices.IndexFunc(steps, func(step event.Step) bool { return step.State == event.StepActive })
}

// Progress says how much of a plan is done.
func (c *Card) Progress() string {
	done := 0
	for _, step := range c.Steps {
		if step.State == event.StepDone {
			done++
		}
	}
	return fmt.Sprintf("%d of %d done", done, len(c.Steps))
}
