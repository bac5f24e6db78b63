package history

import (
	"fmt"
	"slices"
	"strings"

	"agentd/lib/event"
)

// PlanStopped is what the model says to leave a plan unfinished.
const PlanStopped = "[plan stopped]"

// planText returns what the model is told of a plan, and whether that sets it to work on a step.
func planText(steps []event.Step) (text string, working bool) {
	list := listOf(steps)
	active := slices.IndexFunc(steps, func(step event.Step) bool { return step.State == event.StepActive })
	if active < 0 {
		if len(steps) == 0 || steps[len(steps)-1].State == event.StepDone {
			return "", false
		}
		return "[This plan was shown to the user, and none of it was carried out:\n" + list + "]", false
	}
	then := "say in a line what came of it"
	if active == len(steps)-1 {
		then = "give your final answer to the whole request"
	}
	return fmt.Sprintf("[The plan:\n%sNow do step %d alone, then %s. A reply with no tool call marks the step done. "+
		"If the plan cannot or should not go on, say why and end with %s]", list, active+1, then, PlanStopped), true
}

func listOf(steps []event.Step) string {
	var list strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&list, "%d. %s (%s)\n", i+1, step.Text, step.State)
	}
	return list.String()
}

// PlanLeft returns the plan that an earlier turn left unfinished, if there is one.
func (h *History) PlanLeft() []event.Step { return h.Left }

// LastSaid returns the user's latest message.
func (h *History) LastSaid() string {
	if len(h.Said) == 0 {
		return ""
	}
	return h.Said[len(h.Said)-1].Text
}
