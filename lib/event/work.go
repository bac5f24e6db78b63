package event

// Events of long and planned work.
const (
	// ContextSummary replaces the conversation so far, for the model alone, with the summary in Text.
	ContextSummary Type = "context.summary"
	// PlanUpdate holds the whole of the turn's plan as it now stands.
	PlanUpdate Type = "plan.update"
	// QuestionAsk waits for a person. The next message answers it, and is logged as QuestionAnswer.
	QuestionAsk    Type = "question.ask"
	QuestionAnswer Type = "question.answer"
)

// Codes of a notice or a turn.end in such work.
const (
	// CodeLoop is on the notice that tells the model that it repeats itself, and on the pause if it goes on.
	CodeLoop       Code = "loop"
	CodeMaxCost    Code = "max_cost"
	CodeUnpriced   Code = "unpriced"
	CodeCompacting Code = "compacting"
	CodeOverflow   Code = "overflow"
	CodePlanFailed Code = "plan_failed"
)

// The values of a setup's Plan.
const (
	PlanOn   = "on"
	PlanOff  = "off"
	PlanOnly = "only"
)

// Work holds the fields of those events.
type Work struct {
	Steps   []Step   `json:"steps,omitempty"`
	Choices []string `json:"choices,omitempty"`
	// Keep is how many bytes of the user's words and changed files' names go with a summary.
	Keep int `json:"keep,omitzero"`
}

// Step is one line of a plan.
type Step struct {
	Text  string    `json:"text"`
	State StepState `json:"state"`
}

// StepState is how far a step has got.
type StepState string

// The states of a step.
const (
	StepPending StepState = "pending"
	StepActive  StepState = "active"
	StepDone    StepState = "done"
)
