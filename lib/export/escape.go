package export

import (
	"regexp"
	"strings"

	"agentd/lib/plain"
)

var (
	// A < becomes an entity, since a bare address would swallow a backslash before it.
	punctuation = strings.NewReplacer("<", "&lt;", "[", `\[`, "]", `\]`, "&", "&amp;", `\`, `\\`, "`", "\\`", "*", `\*`, "|", `\|`, "~", `\~`)
	// An underscore inside a word means nothing.
	underscores = regexp.MustCompile(`\b_+|_+\b`)
	blockStart  = regexp.MustCompile(`(?m)^[ \t]*(\d*)([-+=#>:]|[.)](?:\s|$)|~~~)`)
	indented    = regexp.MustCompile(`(?m)^[ \t]`)
	backticks   = regexp.MustCompile("`+")
)

// escape makes text mean itself in the middle of a line.
func escape(text string) string {
	return underscores.ReplaceAllStringFunc(punctuation.Replace(plain.Inert(text)), func(run string) string { return strings.Repeat(`\_`, len(run)) })
}

// line is escape for text that must stay on one line.
func line(text string) string { return escape(strings.Join(strings.Fields(text), " ")) }

// unblock keeps each line of a paragraph from beginning a list, a heading or any other block.
func unblock(inline string) string {
	return strings.TrimSpace(blockStart.ReplaceAllString(inline, `$1\$2`))
}

func paragraph(text string) string { return unblock(line(text)) }

// verbatim keeps the lines of text that is not Markdown, and its indentation if it has any.
func verbatim(text string) string {
	text = strings.Trim(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	if indented.MatchString(text) {
		return fence("text", text)
	}
	return strings.ReplaceAll(strings.ReplaceAll(unblock(escape(text)), "\n", "  \n"), "  \n  \n", "\n\n")
}

// delimiter returns a run of backticks that is longer than any in text.
func delimiter(least int, text string) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func fence(language, text string) string {
	if text = strings.TrimRight(plain.Inert(strings.ReplaceAll(text, "\r\n", "\n")), "\n"); text == "" {
		return ""
	}
	mark := delimiter(3, text)
	return mark + language + "\n" + text + "\n" + mark
}

func codeSpan(text string) string {
	if text = plain.Inert(strings.ReplaceAll(text, "\n", " ")); text == "" {
		return ""
	}
	mark := delimiter(1, text)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + text + mark
}

// prefixed begins text's first line with first, and each later one with rest.
func prefixed(first, rest, text string) string {
	if text == "" {
		return ""
	}
	return first + strings.ReplaceAll(text, "\n", "\n"+rest)
}
