// Package inspect searches and checks stored sessions.
package inspect

import (
	"context"
	"regexp"
	"strings"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/term"
	"agentd/lib/thread"
)

// Match is a line that a search found.
type Match struct {
	Session string     `json:"session"`
	Seq     int64      `json:"seq"`
	Type    event.Type `json:"type"`
	Line    string     `json:"line"`
}

// Search finds lines as a person saw them: free of JSON's escapes and a terminal's, whole however
// they were streamed, and each once.
func Search(ctx context.Context, session store.Session, pattern *regexp.Regexp, found func(Match)) error {
	type stream struct {
		lines term.Lines
		seq   int64
	}
	streams := map[string]*stream{}
	try := func(seq int64, kind event.Type) func(string) {
		return func(line string) {
			if pattern.MatchString(line) {
				found(Match{session.ID, seq, kind, line})
			}
		}
	}
	err := session.Reader(0).Read(func(e *event.Event) error {
		s := streams[e.Call]
		switch {
		case e.Type == event.TermOutput:
			if s == nil {
				s = new(stream)
				streams[e.Call] = s
			}
			s.seq = e.Seq
			s.lines.Write(e.Text, try(e.Seq, e.Type))
		case s != nil && (e.Type == event.ToolResult || e.Type == event.JobEnd):
			s.lines.Flush(try(s.seq, event.TermOutput)) // the result only repeats the output
		default:
			for line := range strings.Lines(textOf(e)) {
				try(e.Seq, e.Type)(strings.TrimRight(line, "\r\n"))
			}
		}
		return ctx.Err()
	})
	for _, s := range streams {
		s.lines.Flush(try(s.seq, event.TermOutput))
	}
	return err
}

func textOf(e *event.Event) string {
	switch e.Type {
	case event.AssistantDelta, event.AssistantReasoning, event.SessionPrompt, event.SessionDetach:
		return ""
	case event.ToolCall:
		if command := event.Field[string](e.Args, "command"); e.Tool == "bash" {
			return command
		}
		return e.Tool + " " + thread.Arguments(e.Args)
	}
	var text strings.Builder
	for _, part := range []string{e.Reasoning, e.Text, e.Context, e.Diff} {
		if part != "" {
			text.WriteString(strings.TrimSuffix(part, "\n") + "\n")
		}
	}
	return text.String()
}
