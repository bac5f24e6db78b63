package term

import "strings"

// maxPartial is how much of one line is gathered before it is passed on as if it had ended.
const maxPartial = 1 << 20

// Lines turns a stream of output of any length into plain lines. It ignores moves between lines.
type Lines struct{ partial []byte }

// Write passes each line that text completes to emit.
func (l *Lines) Write(text string, emit func(string)) {
	end := strings.LastIndexByte(text, '\n') + 1
	if l.partial = append(l.partial, text[:end]...); end > 0 || len(l.partial) > maxPartial {
		l.Flush(emit)
	}
	l.partial = append(l.partial, text[end:]...)
}

// Flush passes on a last line that has no end.
func (l *Lines) Flush(emit func(string)) {
	lines, _ := scroll(string(l.partial), true)
	for _, line := range lines {
		emit(line.Text())
	}
	l.partial = l.partial[:0]
}
