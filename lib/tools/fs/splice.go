package fs

import (
	"errors"
	"fmt"
	"strings"
)

func withoutCR(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// splice replaces old in content, treating CRLF and LF as the same. Only the bytes in which old and
// replacement differ are rewritten, and new lines end as the line that they join does.
func splice(content, old, replacement string, all bool) (string, error) {
	unix := withoutCR(content)
	old, replacement = withoutCR(old), withoutCR(replacement)
	first := strings.Index(unix, old)
	switch {
	case old == "":
		return "", errors.New("old is empty; give the text to replace, or use write_file")
	case old == replacement:
		return "", errors.New("old and new are the same")
	case first < 0:
		return "", notFound(unix, old)
	case !all && strings.LastIndex(unix, old) != first:
		return "", fmt.Errorf("old occurs more than once, first on line %d and last on line %d; add some of the text around it, or set all",
			lineAt(unix, first), lineAt(unix, strings.LastIndex(unix, old)))
	}
	prefix, suffix := sharedEnds(old, replacement)
	inserted := replacement[prefix : len(replacement)-suffix]
	source := cursor{text: content}
	var out strings.Builder
	for from := 0; ; {
		at := strings.Index(unix[from:], old)
		if at < 0 {
			return out.String() + content[source.offset:], nil
		}
		out.WriteString(source.advance(from + at + prefix))
		if strings.Contains(inserted, "\n") && source.lineEndsInCRLF() {
			out.WriteString(strings.ReplaceAll(inserted, "\n", "\r\n"))
		} else {
			out.WriteString(inserted)
		}
		from += at + len(old)
		source.advance(from - suffix)
	}
}

func sharedEnds(a, b string) (prefix, suffix int) {
	shorter := min(len(a), len(b))
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// cursor walks a text by positions in its withoutCR form.
type cursor struct {
	text             string
	offset, position int
	// lineEnd is just past the next newline, once it has been looked for.
	lineEnd int
	crlf    bool
}

// advance returns the original bytes up to a position.
func (c *cursor) advance(position int) string {
	start := c.offset
	for ; c.position < position; c.position++ {
		if strings.HasPrefix(c.text[c.offset:], "\r\n") {
			c.offset++
		}
		c.offset++
	}
	return c.text[start:c.offset]
}

func (c *cursor) lineEndsInCRLF() bool {
	if c.offset >= c.lineEnd {
		newline := c.offset + strings.IndexByte(c.text[c.offset:], '\n')
		if c.lineEnd = newline + 1; newline < c.offset { // the last line has no end, so copy the one before
			newline, c.lineEnd = strings.LastIndexByte(c.text, '\n'), len(c.text)+1
		}
		c.crlf = newline > 0 && c.text[newline-1] == '\r'
	}
	return c.crlf
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func notFound(content, old string) error {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	if at := strings.Index(content, strings.TrimSpace(firstLine)); at >= 0 && firstLine != "" {
		return fmt.Errorf("old was not found, though its first line is on line %d; read from there and copy the text exactly, white space included", lineAt(content, at))
	}
	return errors.New("old was not found; read the file and copy the text exactly")
}
