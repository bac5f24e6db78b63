// Package status says where sessions stand: one fold for a session, and an index over all of them.
package status

import (
	"cmp"
	"slices"

	"agentd/lib/event"
	"agentd/lib/plain"
)

// Status is the fold of a log that stays small however long the log is.
type Status struct {
	Title   string     `json:"title"`
	Format  int        `json:"format"`
	Started event.Time `json:"started"`
	Updated event.Time `json:"updated"`
	Seq     int64      `json:"seq"`
	event.Setup
	// Home is the directory that a person chose. Cwd also follows the shell.
	Home string `json:"home"`

	TurnOpen   bool         `json:"turn_open,omitzero"`
	LastReason event.Reason `json:"last_reason,omitzero"`
	// Calls have no result yet, Asking wait for approval, and Jobs run on after their result.
	Calls  []string `json:"calls,omitempty"`
	Asking []string `json:"asking,omitempty"`
	Jobs   []string `json:"jobs,omitempty"`
	// Held are the calls that a person has taken over, and Question is one that waits for their words.
	Held     []string `json:"held,omitempty"`
	Question string   `json:"question,omitzero"`
	Spent    Spent    `json:"spent,omitzero"`
	// Requests counts the inbox requests that have been carried out, and LastRequest names the latest.
	Requests    int    `json:"requests,omitzero"`
	LastRequest string `json:"last_request,omitzero"`
	SealKey     string `json:"seal_key,omitzero"`
}

// Apply folds in the next event.
func (s *Status) Apply(e *event.Event) {
	s.Seq = max(s.Seq, e.Seq)
	if s.Started.IsZero() {
		s.Started = e.Time
	}
	s.Spent.apply(e)
	if e.Request != "" {
		s.Requests, s.LastRequest = s.Requests+1, e.Request
	}
	if e.Type != event.SessionAttach && e.Type != event.SessionDetach && e.Name+e.Pin == "" {
		s.Updated = e.Time
	}
	switch e.Type {
	case event.SessionStart:
		s.Format, s.Setup, s.Home, s.Title = e.Format, e.Setup, e.Cwd, plain.OneLine(e.Name, 200)
	case event.SessionConfig:
		s.Setup, s.Home = s.With(e.Setup), cmp.Or(e.Cwd, s.Home)
		s.Title = cmp.Or(plain.OneLine(e.Name, 200), s.Title)
	case event.SessionAttach, event.SessionDetach:
		s.SealKey = e.SealKey
	case event.UserMessage:
		if !s.TurnOpen {
			s.TurnOpen, s.Spent.Turn = true, s.Spent.Turn+1
		}
		if s.Title == "" {
			s.Title = plain.OneLine(e.Text, 80)
		}
	case event.ToolCall:
		s.Calls = append(slices.Clip(s.Calls), e.Call)
	case event.ApprovalRequest:
		s.Asking = append(slices.Clip(s.Asking), e.Call)
	case event.ApprovalAnswer:
		s.Asking = without(s.Asking, e.Call)
	case event.TakeoverStart:
		s.Held = append(slices.Clip(s.Held), e.Call)
	case event.TakeoverEnd:
		s.Held = without(s.Held, e.Call)
	case event.QuestionAsk:
		s.Question = e.Call
	case event.QuestionAnswer:
		s.Question = ""
	case event.ToolResult:
		if s.Question == e.Call {
			s.Question = ""
		}
		s.Calls, s.Asking = without(s.Calls, e.Call), without(s.Asking, e.Call)
		s.Setup = s.With(event.Setup{Cwd: e.Cwd})
		if e.Running {
			s.Jobs = append(slices.Clip(s.Jobs), e.Call)
		}
	case event.JobEnd:
		s.Jobs = without(s.Jobs, e.Call)
	case event.TurnEnd:
		s.TurnOpen, s.LastReason, s.Asking, s.Question = false, e.Reason, nil, ""
		s.Calls = slices.DeleteFunc(slices.Clone(s.Calls), func(call string) bool { return !slices.Contains(s.Held, call) })
	}
}

// without leaves calls as it is, since copies of a Status share it. Appends are clipped for the same reason.
func without(calls []string, call string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(c string) bool { return c == call })
}

// Unsettled reports whether the log shows work in progress, which is over if no runner is attached.
func (s *Status) Unsettled() bool { return s.TurnOpen || len(s.Jobs)+len(s.Held) > 0 }

// State is a session's standing in one word: those below, or the reason that its last turn ended.
type State string

// The states that are not the end of a turn.
const (
	New     State = "new"
	Running State = "running"
	Waiting State = "waiting"
)

// State needs to know whether a runner is attached, because a crash leaves no mark in the log.
func (s *Status) State(attached bool) State {
	switch {
	case s.TurnOpen && !attached:
		return State(event.Interrupted)
	case attached && (len(s.Asking)+len(s.Held) > 0 || s.Question != ""):
		return Waiting
	case s.TurnOpen:
		return Running
	case s.LastReason == "":
		return New
	}
	return State(s.LastReason)
}
