package term

import (
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"agentd/lib/plain"
)

// scroller draws output that never leaves its line: text, colour and progress bars. That is nearly
// all output, and unlike an emulator it is fast and leaves long lines and tabs as they were written.
type scroller struct {
	lines  []Line
	cells  []cell
	column int
	pen    uv.Style
	style  Style
	parser *ansi.Parser
}

// scroll returns ok false for output that moves between lines, unless told to ignore such moves.
func scroll(raw string, ignoreMoves bool) (lines []Line, ok bool) {
	var s scroller
	for text := range strings.Lines(raw) {
		text = strings.TrimRight(text, "\r\n")
		if !strings.ContainsAny(text, "\x1b\r\b\a\x0e\x0f") {
			s.lines = append(s.lines, Line{{plain.Inert(text), s.style}})
		} else if !s.drawLine(text) && !ignoreMoves {
			return nil, false
		}
	}
	return s.lines, true
}

func (s *scroller) drawLine(text string) (stayed bool) {
	if s.parser == nil {
		s.parser = new(ansi.Parser)
		s.parser.SetParamsSize(maxParameters + 2)
		s.parser.SetDataSize(64)
	}
	s.cells, s.column, stayed = s.cells[:0], 0, true
	for text != "" {
		sequence, width := nextSequence(text)
		text = text[len(sequence):]
		switch {
		case width > 0 || sequence == "\t" || sequence == "\x00":
			s.put(sequence)
		case sequence == "\r":
			s.column = 0
		case sequence == "\b":
			s.column = max(0, s.column-1)
		case ansi.HasCsiPrefix(sequence):
			stayed = s.control(sequence) && stayed
		case sequence == "\x1bM", sequence == "\x1b8", sequence == "\x1bc":
			stayed = false
		case sequence[0] >= 0xc2 && s.column > 0 && s.column <= len(s.cells):
			s.cells[s.column-1].text += sequence // a combining mark
		}
	}
	s.lines = append(s.lines, lineOf(s.cells))
	return stayed
}

// maxParameters is the most that a control sequence may have; the parser does not check its own room.
const maxParameters = 30

func nextSequence(text string) (sequence string, width int) {
	_, width, size, _ := ansi.DecodeSequence(text, ansi.NormalState, nil)
	return text[:max(size, 1)], width
}

func (s *scroller) put(character string) {
	for len(s.cells) <= s.column {
		s.cells = append(s.cells, cell{text: " "})
	}
	s.cells[s.column] = cell{character, s.style}
	s.column++
}

func (s *scroller) control(sequence string) (stayed bool) {
	if strings.Count(sequence, ";")+strings.Count(sequence, ":") > maxParameters {
		return true
	}
	ansi.DecodeSequence(sequence, ansi.NormalState, s.parser)
	command := ansi.Cmd(s.parser.Command())
	if command.Prefix() != 0 || command.Intermediate() != 0 {
		return !alternateOn.MatchString(sequence)
	}
	parameter, _ := s.parser.Param(0, 0)
	count := min(max(parameter, 1), Columns)
	switch command.Final() {
	case 'm':
		uv.ReadStyle(s.parser.Params(), &s.pen)
		s.style = styleOf(s.pen)
	case 'K':
		s.erase(parameter)
	case 'J':
		s.erase(0)
		return parameter == 0
	case 'G':
		s.column = count - 1
	case 'C':
		s.column = max(s.column, min(s.column+count, Columns))
	case 'D':
		s.column = max(0, s.column-count)
	case 'A', 'B', 'E', 'F', 'H', 'f', 'd', 'L', 'M', 'P', 'S', 'T', 'X', '@', 'b', 'r', 'u':
		return false
	}
	return true
}

func (s *scroller) erase(part int) {
	before := s.cells[:min(s.column, len(s.cells))]
	switch part {
	case 0:
		s.cells = before
	case 1:
		for i := range before {
			before[i] = cell{text: " "}
		}
	default:
		s.cells = s.cells[:0]
	}
}
