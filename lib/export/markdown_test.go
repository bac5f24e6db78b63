package export

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/thread"
)

// trusting is a reader that passes on any HTML, image and link.
var trusting = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))

func drawn(t *testing.T, markdown string) string {
	var out bytes.Buffer
	testkit.Must(t, trusting.Convert([]byte(markdown), &out))
	return out.String()
}

func TestNoTextBecomesATagAnImageOrTheNextCardsFence(t *testing.T) {
	pieces := []string{"<x-tag>", "`<x-tag>`", "![a](http://h/i)", "!", "[b](http://h/)", "[c](javascript:x)", "[", "]", "](", "[r]: http://h/", "![r]", "`", "``", "```", "~~~", "~~",
		"\n", "\n", "\n\n", "\r", " ", "    ", "\t", "> ", "- ", "1. ", "# ", "|", "\n|-|\n", `\`, "*", "_", "&lt;", "&#10;", "http://h.com/", "www.h.com", "<!--", "===", "word"}
	live := regexp.MustCompile(`<x-tag|<img|<!--|href="javascript`)
	for number, random := range testkit.Seeded(1500) {
		text := testkit.Mix(random, 14, pieces...)
		for _, kind := range []thread.Kind{thread.User, thread.Assistant, thread.Terminal, thread.Edit, thread.Step, thread.Question, thread.Plan, thread.Summary, thread.Note} {
			card := &thread.Card{Kind: kind, Text: text, Reasoning: text, Subject: text, Tool: text, Reply: text,
				Steps: []event.Step{{Text: text}}, Changes: []thread.Change{{Path: text, Diff: text}}}
			card.Output.Write(text)
			markdown := join("\n\n", blocksOf(card)...) + "\n\n# End\n"
			if result := drawn(t, markdown); live.MatchString(result) || !strings.HasSuffix(result, "<h1>End</h1>\n") {
				t.Fatalf("case %d: %q in a %s card became:\n%s\nwhich reads as:\n%s", number, text, kind, markdown, result)
			}
		}
	}
}

func TestAnOrdinaryReplyReadsTheSame(t *testing.T) {
	for _, reply := range []string{
		"Use `a_b` or __init__, *not* ~~c~~: 2 * 3 < 7 & a[0].\nNext line, costing $5.",
		"- [x] one\n- [ ] two\n\n3. three\n4. four",
		"> quoted\n>\n> ```go\n> x := `y`\n> ```",
		"See https://example.com/a_b?c=1&d=2 and [this](https://example.com/x).",
		"| a | b |\n|:-:|---|\n| `c` | d \\| e |",
		"1\\. not a list, \\_nor\\_ this, at C:\\Users and 3.5",
	} {
		if got, want := drawn(t, prose(reply)), drawn(t, reply); got != want {
			t.Errorf("%q reads as\n%s\nand not\n%s", reply, got, want)
		}
	}
}

func TestAReplyNestedTooDeeplyIsExportedAsText(t *testing.T) {
	recording := &Recording{cards: []*thread.Card{{Kind: thread.Assistant, Text: strings.Repeat("> ", 600) + "deep"}, {Kind: thread.Note, Text: "after"}}}
	for name, format := range Formats {
		var out strings.Builder
		if err := format.Write(&out, recording); err != nil || !strings.Contains(out.String(), " deep") || !strings.Contains(out.String(), "after") {
			t.Errorf("%s gave %v, and %d bytes", name, err, out.Len())
		}
	}
}
