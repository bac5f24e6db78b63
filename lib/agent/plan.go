package agent

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/model"
	"agentd/lib/plain"
	"agentd/share"
)

const (
	maxPlanSteps = 10
	maxStepBytes = 2000
	// planWindow is the most tokens that a planner is given, since it reads them outside any cache.
	planWindow = 32_000
)

// plan is the steps that the turn is working through.
type plan struct {
	steps  []string
	active int
	// interrupted says that the user has spoken since the last reply.
	interrupted bool
}

// makePlan breaks the goal into steps, if the session plans. It returns an ending if that is all that is wanted.
func (r *Runner) makePlan(ctx context.Context) error {
	mode := cmp.Or(r.standing().Plan, r.config.Get(config.Plan))
	r.plan = plan{}
	if mode == event.PlanOff || (mode == event.PlanOn && r.resumePlan()) {
		return nil
	}
	if _, err := r.endpoint(); err != nil {
		return err
	}
	steps, err := r.askForPlan(ctx)
	r.awaitControl(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case mode == event.PlanOnly && err != nil:
		return &ending{event.Failed, event.CodePlanFailed, sentence("planning failed, and nothing was run: " + err.Error())}
	case mode == event.PlanOnly:
		if len(steps) == 0 {
			steps = []string{"Answer directly."}
		}
		r.recordPlan(steps, -1)
		return &ending{reason: event.Done}
	case err != nil:
		r.record(event.Event{Type: event.Notice, Code: event.CodePlanFailed, Text: sentence("planning failed, so the goal runs whole: " + err.Error())})
	case len(steps) > 0:
		r.plan.steps = steps
		r.recordPlan(steps, 0)
	}
	return nil
}

var meansGoOn = regexp.MustCompile(`(?i)^\W*((ok|okay|yes|please)\W+)*(continue|resume|proceed|go on|go ahead|carry on|keep going|try again)(\W+please)?\W*$`)

// resumePlan takes up an unfinished plan, if the message says only to go on. Any other may change the
// goal, so it is for the planner.
func (r *Runner) resumePlan() bool {
	left := recall(r, (*history.History).PlanLeft)
	next := slices.IndexFunc(left, func(step event.Step) bool { return step.State != event.StepDone })
	if next < 0 || !meansGoOn.MatchString(recall(r, (*history.History).LastSaid)) {
		return false
	}
	for _, step := range left {
		r.plan.steps = append(r.plan.steps, step.Text)
	}
	r.plan.active = next
	r.recordPlan(r.plan.steps, next)
	return true
}

func (r *Runner) askForPlan(ctx context.Context) ([]string, error) {
	r.recordPrompt()
	request, system := r.request(nil), share.PlanPrompt
	system += "\n<agent>\n" + request.System + "</agent>"
	room := bytesIn(min(cmp.Or(r.room(ctx), planWindow), planWindow), recall(r, (*history.History).Size)) * 2 / 3
	reply, err := r.askAside(ctx, model.Request{System: system, Messages: []*model.Message{{Role: model.User,
		Text: "<transcript>\n" + history.Transcript(request.Messages, max(room-len(system), room/4)) + "\n</transcript>\n\nPlan the latest request."}}})
	if err != nil {
		return nil, err
	}
	if reply.CutOff {
		return nil, errors.New("the plan was cut off at the model's output limit")
	}
	return parsePlan(r.secrets().Redact(reply.Text))
}

var (
	numbered = regexp.MustCompile(`(?mi)^[#* ]{0,6}?(?:step )?\d+[.):]\** +(\S.*)$`)
	bulleted = regexp.MustCompile(`(?m)^[-*•] +(\S.*)$`)
	// arrayStart finds an array that begins a line or a member, and so is not part of a step's words.
	arrayStart = regexp.MustCompile(`(?m)(?:^|:)\s*\[`)
)

// parsePlan reads the JSON that was asked for, wherever it is in the reply, or else a list.
func parsePlan(reply string) ([]string, error) {
	steps, found := stepsOfJSON(reply)
	for _, list := range []*regexp.Regexp{numbered, bulleted} {
		if len(steps) == 0 {
			for _, match := range list.FindAllStringSubmatch(reply, -1) {
				steps, found = append(steps, match[1]), true
			}
		}
	}
	if !found {
		return nil, errors.New("the model's reply held no list of steps")
	}
	steps = slices.DeleteFunc(steps, func(step string) bool { return strings.TrimSpace(step) == "" })
	if len(steps) > maxPlanSteps { // dropping the rest would drop work
		steps = append(steps[:maxPlanSteps-1], strings.Join(steps[maxPlanSteps-1:], "; "))
	}
	for i, step := range steps {
		steps[i] = plain.OneLine(step, maxStepBytes)
	}
	return steps, nil
}

func stepsOfJSON(reply string) (steps []string, found bool) {
	start := arrayStart.FindStringIndex(reply)
	var items []jsontext.Value
	if start == nil || json.UnmarshalDecode(jsontext.NewDecoder(strings.NewReader(reply[start[1]-1:]), event.Lenient), &items) != nil {
		return nil, false
	}
	for _, item := range items {
		var step string
		_ = json.Unmarshal(item, &step, event.Lenient) // it may be an object instead
		for _, name := range []string{"text", "step", "description", "title"} {
			step = cmp.Or(step, event.Field[string](item, name))
		}
		if step == "" {
			return nil, false
		}
		steps = append(steps, step)
	}
	return steps, true
}

// followPlan takes a reply with no calls as the end of the active step, and starts the next. One that
// only answers the user leaves the step to be done.
func (r *Runner) followPlan(reply model.Reply) {
	interrupted := r.plan.interrupted
	r.plan.interrupted = false
	if len(reply.Calls) > 0 || r.plan.active >= len(r.plan.steps) {
		return
	}
	if strings.Contains(strings.ToLower(reply.Text), history.PlanStopped) {
		r.plan = plan{}
		return
	}
	if !interrupted {
		r.plan.active++
	}
	r.recordPlan(r.plan.steps, r.plan.active)
}

func (r *Runner) recordPlan(texts []string, active int) {
	steps := make([]event.Step, len(texts))
	for i, text := range texts {
		steps[i] = event.Step{Text: text, State: [...]event.StepState{event.StepDone, event.StepActive, event.StepPending}[1+cmp.Compare(i, active)]}
	}
	r.record(event.Event{Type: event.PlanUpdate, Work: event.Work{Steps: steps}})
}
