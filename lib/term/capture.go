package term

import (
	"strings"
	"unicode/utf8"

	"agentd/lib/plain"
)

const (
	headSize = 4 << 10
	tailSize = 64 << 10

	enterAlternate = "\x1b[?1049h"
	leaveAlternate = "\x1b[?1049l"
)

// Capture keeps the start and the end of any amount of output, in bounded memory.
type Capture struct {
	// Bytes and Newlines count all that was written.
	Bytes    int64
	Newlines int64

	head string
	// tail holds the last writes as they came, so that a flood is never copied.
	tail      []string
	tailBytes int
	// dropped says that there is a gap before tail, and alternate that it ended on the alternate screen.
	dropped   bool
	alternate bool
}

// Write adds output. It must not end inside a character or an escape sequence.
func (c *Capture) Write(text string) {
	if len(c.head) < headSize && c.Bytes == int64(len(c.head)) {
		c.head += plain.Head(text, headSize-len(c.head))
	}
	c.Bytes += int64(len(text))
	c.Newlines += int64(strings.Count(text, "\n"))
	c.tail, c.tailBytes = append(c.tail, text), c.tailBytes+len(text)
	c.keep(tailSize)
}

// Skip notes output that was not recorded.
func (c *Capture) Skip(size int64) {
	c.keep(0)
	c.Bytes += size
}

// keep drops the start of the tail until about size bytes are left.
func (c *Capture) keep(size int) {
	for c.tailBytes > size {
		first := c.tail[0]
		kept := plain.Tail(first, len(first)-(c.tailBytes-size))
		if kept == "" {
			c.tail[0] = ""
			c.tail = c.tail[1:]
		} else {
			c.tail[0] = kept
		}
		gone := first[:len(first)-len(kept)]
		c.tailBytes, c.dropped = c.tailBytes-len(gone), true
		if strings.Contains(gone, "\x1b[?1049") {
			c.alternate = strings.LastIndex(gone, enterAlternate) > strings.LastIndex(gone, leaveAlternate)
		}
	}
}

// Excerpt is output cut to a size that can be shown.
type Excerpt struct {
	// Head is empty unless Cut is set.
	Head, Tail []Line
	Cut        bool
	// HeadBytes is where in the output the part that was left out begins.
	HeadBytes int
	// LeftOut counts the whole lines between Head and Tail.
	LeftOut int64
	Painted bool
	Binary  bool
}

// Limit bounds an excerpt.
type Limit struct {
	HeadLines, Lines, Bytes int
	// Cursor also draws the cursor of a painted screen, for somebody who is typing into it.
	Cursor bool
}

// Excerpt draws the output, or its head and tail if it is past the limit.
func (c *Capture) Excerpt(limit Limit) Excerpt {
	raw := strings.Join(c.tail, "")
	if IsBinary(raw) {
		return Excerpt{Binary: true}
	}
	if c.dropped {
		// The first line is a fragment, and may begin inside an escape sequence.
		if start := strings.IndexAny(plain.Head(raw, headSize), "\n\r\x1b"); start >= 0 {
			raw = strings.TrimPrefix(strings.TrimPrefix(raw[start:], "\r"), "\n")
		}
		if c.alternate {
			raw = enterAlternate + raw
		}
	}
	screen := render(strings.ToValidUTF8(raw, "\ufffd"), limit.Cursor)
	tail, whole := lastLines(screen.Lines, limit.Lines, limit.Bytes)
	if whole && (!c.dropped || screen.Painted) {
		return Excerpt{Tail: tail, Painted: screen.Painted}
	}
	head := firstLines(c.head, limit.HeadLines, limit.Bytes/4)
	excerpt := Excerpt{Cut: true, HeadBytes: len(head), Painted: screen.Painted}
	excerpt.Head, _ = scroll(strings.ToValidUTF8(head, "\ufffd"), true)
	rest := screen.Lines
	if !c.dropped && strings.HasSuffix(head, "\n") {
		rest = rest[min(len(excerpt.Head), len(rest)):]
	}
	excerpt.Tail, _ = lastLines(rest, limit.Lines-len(excerpt.Head), limit.Bytes*3/4)
	lines := c.Newlines
	if !strings.HasSuffix(raw, "\n") {
		lines++
	}
	excerpt.LeftOut = max(0, lines-int64(len(excerpt.Head)+len(excerpt.Tail)))
	return excerpt
}

// Start draws the whole lines that every excerpt within this limit will begin with, whatever comes next.
func (c *Capture) Start(limit Limit) []Line {
	head := firstLines(c.head, limit.HeadLines, limit.Bytes/4)
	lines, ok := scroll(head[:strings.LastIndexByte(head, '\n')+1], false)
	if !ok || IsBinary(c.head) {
		return nil
	}
	return trimBlank(lines)
}

// firstLines returns the start of raw, ending at a line's end unless the first line is too long.
func firstLines(raw string, count, size int) string {
	raw = plain.Head(raw, size)
	end := 0
	for range count {
		newline := strings.IndexByte(raw[end:], '\n')
		if newline < 0 && end == 0 {
			return raw
		}
		end += newline + 1
	}
	return raw[:end]
}

// lastLines returns as many lines from the end as fit, and whether that is all of them.
func lastLines(lines []Line, count, size int) (kept []Line, whole bool) {
	start := len(lines)
	for ; start > 0 && len(lines)-start < count; start-- {
		text := lines[start-1].Text()
		if size -= len(text) + 1; size < 0 {
			if start == len(lines) {
				return []Line{{{Text: "…" + plain.Tail(text, size+len(text))}}}, false
			}
			break
		}
	}
	return lines[start:], start == 0
}

// IsBinary reports whether output is too far from text to be worth drawing.
func IsBinary(raw string) bool {
	odd := 0
	for _, c := range raw {
		if c == utf8.RuneError || c < '\a' || (c > 0x0f && c < ' ' && c != 0x1b) {
			odd++
		}
	}
	return odd > 32 && odd > len(raw)/8
}
