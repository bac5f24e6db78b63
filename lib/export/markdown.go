package export

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/paths"
	"agentd/lib/plain"
	"agentd/lib/term"
	"agentd/lib/thread"
)

var outputLimit = term.Limit{HeadLines: 40, Lines: 240, Bytes: 48 << 10}

// maxResult is the most that is shown of what the model read from a call.
const maxResult = 16000

func writeMarkdown(out *bufio.Writer, r *Recording) error {
	facts := []string{r.When(), paths.Short("", r.Home), r.Model, string(r.State)}
	out.WriteString("# " + line(r.Heading()) + "\n\n" + paragraph(join(" · ", facts...)) + "\n")
	for _, card := range r.cards {
		if text := join("\n\n", blocksOf(card)...); text != "" {
			out.WriteString("\n" + text + "\n")
		}
	}
	return nil
}

// join leaves out the parts that are empty.
func join(between string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), between)
}

func blocksOf(card *thread.Card) []string {
	switch card.Kind {
	case thread.User:
		if _, isCommand := event.Command(card.Text); isCommand {
			return nil // the command's own card follows
		}
		return []string{"## User", verbatim(card.Text), fence("text", card.Context), "## Agent"}
	case thread.Assistant:
		blocks := []string{titledQuote("Thinking", verbatim(card.Reasoning)), prose(card.Text)}
		if card.State == thread.Abandoned {
			blocks = append(blocks, "*This reply broke off.*")
		}
		return blocks
	case thread.Summary:
		return []string{titledQuote("Summary of the conversation so far", prose(card.Text))}
	case thread.Question:
		return []string{titledQuote("Question", prose(card.Subject)), titledQuote("Answer", verbatim(cmp.Or(card.Reply, "Not answered.")))}
	case thread.Plan:
		var steps []string
		for _, step := range card.Steps {
			steps = append(steps, map[bool]string{true: "- [x] ", false: "- [ ] "}[step.State == event.StepDone]+line(step.Text))
		}
		return []string{"**Plan** · " + card.Progress(), strings.Join(steps, "\n")}
	case thread.Terminal, thread.Edit, thread.Screen, thread.Step:
		return callBlocks(card)
	}
	return []string{prefixed("> ", "> ", verbatim(card.Text))}
}

func callBlocks(card *thread.Card) []string {
	var blocks, remarks []string
	excerpt := card.Output.Excerpt(outputLimit)
	output := strings.TrimRight(term.Text(excerpt.Tail), "\n")
	if gap := card.Gap(excerpt); gap != "" {
		output = join("\n", strings.TrimRight(term.Text(excerpt.Head), "\n"), "["+gap+"]", output)
	}
	if card.Tool == "bash" {
		output = join("\n", "$ "+card.Subject, output)
	} else if card.Kind != thread.Edit {
		blocks = append(blocks, join(" ", "**"+line(cmp.Or(card.Verb(), "Call"))+"**", codeSpan(card.Subject)))
	}
	blocks = append(blocks, fence("console", output))
	for _, change := range card.Changes {
		blocks = append(blocks, "**"+change.Verb()+"** "+codeSpan(change.Path), fence("diff", change.Diff))
		if change.Whole != "" {
			remarks = append(remarks, "the diff goes on")
		}
	}
	if card.ShowsText() {
		blocks = append(blocks, fence("text", plain.Shorten(card.Text, maxResult)))
	}
	if card.Cwd != "" && card.Tool == "bash" {
		remarks = append(remarks, "in "+card.Cwd)
	}
	if card.Approval != nil && card.Approval.Answer != "" {
		remarks = append(remarks, card.Approval.Verdict())
	}
	if count := len(card.Frames) + len(card.Images); count > 0 {
		remarks = append(remarks, fmt.Sprint("pictures left out: ", count))
	}
	if remark := line(join(" · ", append(remarks, card.Status())...)); remark != "" {
		blocks = append(blocks, "*"+remark+"*")
	}
	return blocks
}

func titledQuote(title, body string) string {
	if body == "" {
		return ""
	}
	return prefixed("> ", "> ", "**"+title+"**\n\n"+body)
}
