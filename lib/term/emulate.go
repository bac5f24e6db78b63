package term

import (
	"io"
	"regexp"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

var (
	alternateOn    = regexp.MustCompile(`\x1b\[\?(1049|1047|47)h`)
	alternateVisit = regexp.MustCompile(`(?s)\x1b\[\?(1049|1047|47)h.*?\x1b\[\?(1049|1047|47)l`)
	placesCursor   = regexp.MustCompile(`\x1b\[[0-9;]*H`)
)

// Screen is drawn output.
type Screen struct {
	Lines []Line
	// Painted says that a program such as top or vim draws the whole screen, so only all of it makes sense.
	Painted bool
}

// Render draws raw terminal output, which must be valid UTF-8.
func Render(raw string) Screen { return render(raw, false) }

func render(raw string, cursor bool) Screen {
	if lines, ok := scroll(raw, false); ok {
		return Screen{Lines: trimBlank(lines)}
	}
	// What a full-screen program showed before it quit leaves no trace.
	raw = alternateVisit.ReplaceAllString(raw, "")
	if lines, ok := scroll(raw, false); ok {
		return Screen{Lines: trimBlank(lines)}
	}
	lines, ok := emulate(raw, cursor)
	if !ok {
		lines, _ = scroll(raw, true)
	}
	return Screen{Lines: trimBlank(lines), Painted: alternateOn.MatchString(raw) || placesCursor.MatchString(raw)}
}

func emulate(raw string, cursor bool) (lines []Line, ok bool) {
	// The emulator indexes out of range on some sequences, such as margins beyond the screen.
	defer func() { ok = recover() == nil }()
	emulator := vt.NewEmulator(Columns, Rows)
	// Write blocks on a query until somebody reads the reply, unless that pipe is closed.
	if replies, isPipe := emulator.InputPipe().(io.Closer); isPipe {
		replies.Close()
	}
	for _, repeating := range []int{'b', 'I', 'Z'} {
		emulator.RegisterCsiHandler(repeating, func(params ansi.Params) bool {
			count, _, _ := params.Param(0, 1)
			return count > Columns // handled, by doing nothing
		})
	}
	_, _ = emulator.WriteString(raw) // fails only after Close
	if at := emulator.CursorPosition(); cursor && !emulator.CursorHidden() {
		under := emulator.CellAt(at.X, at.Y).Clone()
		under.Style.Attrs ^= uv.AttrReverse
		emulator.SetCell(at.X, at.Y, under)
	}
	if !emulator.IsAltScreen() {
		for y := range emulator.ScrollbackLen() {
			lines = append(lines, readRow(emulator.ScrollbackCellAt, y))
		}
	}
	for y := range Rows {
		lines = append(lines, readRow(emulator.CellAt, y))
	}
	return lines, true
}

func readRow(cellAt func(x, y int) *uv.Cell, y int) Line {
	var cells []cell
	used := 0
	for x := range Columns {
		c := cellAt(x, y)
		if c == nil {
			break
		}
		style := styleOf(c.Style)
		cells = append(cells, cell{c.Content, style})
		if c.Content != " " || style.Bg != 0 || style.Reverse {
			used = len(cells)
		}
	}
	return lineOf(cells[:used])
}

func trimBlank(lines []Line) []Line {
	for len(lines) > 0 && lines[len(lines)-1].Text() == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}
