// Package console draws a thread's cards in a terminal, or as plain text.
package console

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/term"
	"agentd/lib/thread"
)

var outputLimit = term.Limit{HeadLines: 40, Lines: 100, Bytes: 32 << 10}

const maxDiffLines = 200

var (
	normal = term.Style{}
	faint  = term.Style{Faint: true}
	bold   = term.Style{Bold: true}
	accent = term.Style{Fg: term.Cyan, Bold: true}
)

var stateStyles = map[thread.State]term.Style{
	thread.Failed: {Fg: term.Red}, thread.Declined: {Fg: term.Yellow}, thread.Asking: {Fg: term.Yellow},
	thread.Prompting: {Fg: term.Yellow}, thread.Paused: {Fg: term.Yellow}, thread.Interrupted: {Fg: term.Yellow},
	thread.Done: faint, thread.Running: faint, thread.Background: faint,
}

// Draw returns a card's lines as it now stands.
func Draw(card *thread.Card) []term.Line {
	switch card.Kind {
	case thread.User:
		return drawPrompt(card)
	case thread.Assistant:
		return drawReply(card)
	case thread.Note:
		return hang("· ", faint, term.Styled(card.Text, faint))
	case thread.Summary:
		return append(hang("· ", faint, term.Styled("The conversation so far was summarised, to fit the model's context:", faint)), gutter(term.Styled(card.Text, faint))...)
	case thread.Plan:
		return append(hang("• ", accent, term.Styled("Plan", bold)), gutter(term.Styled(Checklist(card), normal))...)
	case thread.End:
		return hang("■ ", stateStyles[card.State], term.Styled(card.Text, stateStyles[card.State]))
	}
	lines := append(Heading(card), body(card)...)
	if status := card.Status(); status != "" && card.State != thread.Asking && card.State != thread.Listening {
		lines = append(lines, term.Line{{Text: "└ ", Style: faint}, {Text: status, Style: stateStyles[card.State]}})
	}
	return lines
}

// settled returns the first lines of a busy card, which will not change.
func settled(card *thread.Card) []term.Line {
	switch card.Kind {
	case thread.Assistant:
		lines := drawReply(card)
		return lines[:max(0, len(lines)-1)]
	case thread.Terminal:
		return append(Heading(card), gutter(card.Output.Start(outputLimit))...)
	case thread.Step:
		if card.Approval == nil {
			return nil // it may yet turn out to be a question
		}
	}
	return Heading(card)
}

// Checklist returns a plan's steps, one a line.
func Checklist(card *thread.Card) string {
	var list strings.Builder
	for i, step := range card.Steps {
		fmt.Fprintf(&list, "%d. %s%s\n", i+1, step.Text, map[event.StepState]string{event.StepDone: " ✓"}[step.State])
	}
	return list.String()
}

func drawQuestion(card *thread.Card) []term.Line {
	lines := hang("? ", stateStyles[thread.Asking], term.Styled(card.Subject, bold))
	for _, choice := range card.Choices {
		lines = append(lines, hang("  - ", faint, term.Styled(choice, normal))...)
	}
	if card.Reply != "" {
		lines = append(lines, gutter(term.Styled(card.Reply, faint))...)
	}
	return lines
}

func drawPrompt(card *thread.Card) []term.Line {
	if _, isCommand := event.Command(card.Text); isCommand {
		return nil // its terminal card follows
	}
	lines := term.Styled(card.Text, bold)
	if card.Context != "" {
		lines = append(lines, term.Styled("(and "+humanize.Bytes(uint64(len(card.Context)))+" attached)", faint)...)
	}
	return hang("› ", accent, lines)
}

func drawReply(card *thread.Card) []term.Line {
	var lines []term.Line
	if thought := strings.TrimSpace(card.Reasoning); thought != "" {
		lines = term.Styled(thought, term.Style{Faint: true, Italic: true})
	}
	if strings.TrimSpace(card.Text) != "" {
		lines = append(lines, term.Styled(strings.TrimLeft(card.Text, "\r\n"), normal)...)
	}
	if card.State == thread.Abandoned {
		lines = append(lines, term.Styled("(this reply was abandoned)", faint)...)
	}
	return lines
}

// Heading returns the lines that say what a call is, and any question about it.
func Heading(card *thread.Card) []term.Line {
	var lines []term.Line
	if card.Kind == thread.Question {
		return drawQuestion(card)
	} else if card.Tool == "bash" {
		lines = hang("$ ", accent, term.Styled(card.Subject, bold))
	} else {
		lines = hang("• ", accent, []term.Line{{{Text: plain.Inert(card.Verb()) + " ", Style: bold}, {Text: strings.ReplaceAll(plain.Inert(card.Subject), "\n", "␊")}}})
	}
	if card.Cwd != "" && card.Tool == "bash" {
		lines[len(lines)-1] = append(lines[len(lines)-1], term.Styled("  (in "+card.Cwd+")", faint)[0]...)
	}
	if card.Kind == thread.Screen && strings.HasSuffix(card.Tool, "_handoff") {
		lines = append(lines, gutter(term.Styled("The screen is yours in agent-view, until you hand it back there.", stateStyles[thread.Asking]))...)
	}
	if approval := card.Approval; approval != nil {
		if approval.Arguments != "" {
			lines = append(lines, gutter(term.Styled(approval.Arguments, normal))...)
		}
		lines = append(lines, hang("? ", stateStyles[thread.Asking], term.Styled(approval.Why, stateStyles[thread.Asking]))...)
		if approval.Answer != "" {
			lines = append(lines, gutter(term.Styled(approval.Verdict(), faint))...)
		}
	}
	return lines
}

func body(card *thread.Card) []term.Line {
	var lines []term.Line
	for _, change := range card.Changes {
		lines = append(lines, drawDiff(change)...)
	}
	if card.Deed != "" {
		lines = append(lines, term.Styled(card.Deed, normal)...)
	}
	if frame := card.Latest(); frame != nil && frame.Title+frame.URL != "" {
		lines = append(lines, term.Styled(plain.OneLine(frame.Title+"  "+frame.URL, 200), faint)...)
	}
	if card.Output.Bytes > 0 {
		lines = append(lines, drawOutput(card)...)
	}
	if card.ShowsText() && (card.State != thread.Done || card.Tool == "job") {
		lines = append(lines, term.Styled(plain.Shorten(card.Text, 8<<10), normal)...)
	}
	return gutter(lines)
}

func drawOutput(card *thread.Card) []term.Line {
	excerpt := card.Output.Excerpt(outputLimit)
	if gap := card.Gap(excerpt); gap != "" {
		excerpt.Head = append(excerpt.Head, term.Styled("⋯ "+gap, faint)...)
	}
	return append(excerpt.Head, excerpt.Tail...)
}

func drawDiff(change thread.Change) []term.Line {
	styles := map[byte]term.Style{'+': {Fg: term.Green}, '-': {Fg: term.Red}}
	diff, _, _ := change.Lines()
	var lines []term.Line
	for _, line := range diff[:min(len(diff), maxDiffLines)] {
		text := plain.Inert(plain.Shorten(line.Text, 2000))
		if line.Mark == '@' {
			lines = append(lines, term.Line{{Text: "     " + text, Style: faint}})
		} else {
			lines = append(lines, term.Line{{Text: fmt.Sprintf("%4d ", line.Number), Style: faint}, {Text: string(line.Mark) + text, Style: styles[line.Mark]}})
		}
	}
	if more := len(diff) - maxDiffLines; more > 0 {
		lines = append(lines, term.Styled(fmt.Sprintf("⋯ %d more lines", more), faint)...)
	}
	return lines
}

// hang puts a mark before the first line, and indents the rest to match.
func hang(mark string, style term.Style, lines []term.Line) []term.Line {
	for i := range lines {
		lines[i] = append(term.Line{{Text: mark, Style: style}}, lines[i]...)
		mark, style = "  ", normal
	}
	return lines
}

// gutter marks every line, so that output cannot pass for a command or a question.
func gutter(lines []term.Line) []term.Line {
	for i := range lines {
		lines[i] = append(term.Line{{Text: "│ ", Style: faint}}, lines[i]...)
	}
	return lines
}
