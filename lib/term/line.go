// Package term turns what a program wrote to a terminal into the lines that a person would see.
//
// Lines hold printable text and styles and nothing else, so whatever draws them cannot be made to
// pass on a control sequence.
package term

import (
	"image/color"
	"strconv"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"agentd/lib/plain"
)

// The size of every command's terminal.
const (
	Columns = 120
	Rows    = 36
)

// Color is an index into the 256-colour palette plus one. Zero is the terminal's default.
type Color uint16

// Index returns the colour's place in the palette.
func (c Color) Index() int { return int(c) - 1 }

// The named colours.
const (
	Red Color = iota + 2
	Green
	Yellow
	Blue
	Magenta
	Cyan
)

// Style is how text looks.
type Style struct {
	Fg, Bg                                  Color
	Bold, Faint, Italic, Underline, Reverse bool
}

func styleOf(pen uv.Style) Style {
	return Style{
		Fg: colorOf(pen.Fg), Bg: colorOf(pen.Bg),
		Bold: pen.Attrs&uv.AttrBold != 0, Faint: pen.Attrs&uv.AttrFaint != 0, Italic: pen.Attrs&uv.AttrItalic != 0,
		Underline: pen.Underline != 0, Reverse: pen.Attrs&uv.AttrReverse != 0,
	}
}

func colorOf(c color.Color) Color {
	switch c := c.(type) {
	case nil:
		return 0
	case ansi.BasicColor:
		return Color(c) + 1
	default:
		return Color(ansi.Convert256(c)) + 1
	}
}

// Span is text in one style.
type Span struct {
	Text string
	Style
}

// Line is one line of a screen.
type Line []Span

// Text returns the line without styles.
func (l Line) Text() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
	}
	return text.String()
}

// ANSI returns the line with the escape sequences for its styles.
func (l Line) ANSI() string {
	var text strings.Builder
	for _, span := range l {
		if span.Style == (Style{}) {
			text.WriteString(span.Text)
		} else {
			text.WriteString("\x1b[" + span.codes() + "m" + span.Text + "\x1b[m")
		}
	}
	return text.String()
}

func (s Style) codes() string {
	var codes []string
	for code, on := range []bool{1: s.Bold, 2: s.Faint, 3: s.Italic, 4: s.Underline, 7: s.Reverse} {
		if on {
			codes = append(codes, strconv.Itoa(code))
		}
	}
	for layer, c := range []Color{s.Fg, s.Bg} {
		if base := 30 + 10*layer; c.Index() >= 8 {
			codes = append(codes, strconv.Itoa(base+8)+";5;"+strconv.Itoa(c.Index()))
		} else if c != 0 {
			codes = append(codes, strconv.Itoa(base+c.Index()))
		}
	}
	return strings.Join(codes, ";")
}

// Text joins lines without their styles.
func Text(lines []Line) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text()
	}
	return strings.Join(texts, "\n")
}

// Styled returns any text as inert lines in one style.
func Styled(text string, style Style) []Line {
	var lines []Line
	for line := range strings.SplitSeq(strings.TrimRight(plain.Inert(text), "\n"), "\n") {
		lines = append(lines, Line{{line, style}})
	}
	return lines
}

// cell is one character on a screen.
type cell struct {
	text  string
	style Style
}

func lineOf(cells []cell) Line {
	var line Line
	for start := 0; start < len(cells); {
		var text strings.Builder
		style := cells[start].style
		for ; start < len(cells) && cells[start].style == style; start++ {
			text.WriteString(cells[start].text)
		}
		line = append(line, Span{plain.Inert(text.String()), style})
	}
	return line
}
