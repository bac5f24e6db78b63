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
	if e.Request != "" {
		s.Requests, s.LastRequest = s.Requests+1, e.Request
	}
	if e.Type != event.SessionAttach && e.Type != event.SessionDetach {
		s.Updated = e.Time
	}
	switch e.Type {
	case event.SessionStart:
		s.Format, s.Setup, s.Home = e.Format, e.Setup, e.Cwd
	case event.SessionConfig:
		s.Setup, s.Home = s.With(e.Setup), cmp.Or(e.Cwd, s.Home)
	case event.SessionAttach, event.SessionDetach:
		s.SealKey = e.SealKey
	case event.UserMessage:
		s.TurnOpen = true
		if s.Title == "" {
			s.Title = plain.OneLine(e.Text, 80)
		}
	case event.ToolCall:
		s.Calls = append(s.Calls, e.Call)
	case event.ApprovalRequest:
		s.Asking = append(s.Asking, e.Call)
	case event.ApprovalAnswer:
		s.Asking = without(s.Asking, e.Call)
	case event.ToolResult:
		s.Calls, s.Asking = without(s.Calls, e.Call), without(s.Asking, e.Call)
		s.Setup = s.With(event.Setup{Cwd: e.Cwd})
		if e.Running {
			s.Jobs = append(s.Jobs, e.Call)
		}
	case event.JobEnd:
		s.Jobs = without(s.Jobs, e.Call)
	case event.TurnEnd:
		s.TurnOpen, s.LastReason, s.Calls, s.Asking = false, e.Reason, nil, nil
	}
}

// without leaves calls as it is, since copies of a Status share it.
func without(calls []string, call string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(c string) bool { return c == call })
}

// Unsettled reports whether the log shows work in progress, which is over if no runner is attached.
func (s *Status) Unsettled() bool { return s.TurnOpen || len(s.Jobs) > 0 }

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
	case len(s.Asking) > 0:
		return Waiting
	case s.TurnOpen:
		return Running
	case s.LastReason == "":
		return New
	}
	return State(s.LastReason)
}
