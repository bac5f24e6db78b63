package page

import (
	"fmt"
	"html"
	"html/template"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentd/lib/term"
	"agentd/lib/thread"
)

var outputLimit = term.Limit{HeadLines: 40, Lines: 240, Bytes: 48 << 10}

// previewLines is how much of a command's output shows without a click.
const previewLines = 5

// screen is a command's output as a card shows it.
type screen struct {
	// Head, Gap and Earlier are folded away above Latest.
	Head, Earlier, Latest template.HTML
	Gap                   string
	Folded                int64
	Painted, Binary       bool
}

func screenOf(card *thread.Card) *screen {
	limit := outputLimit
	limit.Cursor = card.Held
	excerpt := card.Output.Excerpt(limit)
	split := len(excerpt.Tail) - previewLines
	if split < 3 || (excerpt.Painted && len(excerpt.Tail) <= term.Rows) {
		split = 0
	}
	return &screen{
		Head: linesHTML(excerpt.Head), Earlier: linesHTML(excerpt.Tail[:split]), Latest: linesHTML(excerpt.Tail[split:]),
		Gap: card.Gap(excerpt), Folded: int64(len(excerpt.Head)+split) + excerpt.LeftOut,
		Painted: excerpt.Painted, Binary: excerpt.Binary,
	}
}

// linesHTML uses classes alone, because the page's policy forbids inline styles.
func linesHTML(lines []term.Line) template.HTML {
	var out strings.Builder
	for _, line := range lines {
		for _, span := range line {
			if text := html.EscapeString(span.Text); span.Style == (term.Style{}) {
				out.WriteString(text)
			} else {
				out.WriteString(`<span class="` + classesOf(span.Style) + `">` + text + "</span>")
			}
		}
		out.WriteByte('\n')
	}
	return template.HTML(out.String())
}

func classesOf(style term.Style) string {
	var classes []string
	if style.Reverse {
		style.Fg, style.Bg, classes = style.Bg, style.Fg, append(classes, "reverse")
	}
	for i, on := range []bool{style.Bold, style.Faint, style.Italic, style.Underline} {
		if on {
			classes = append(classes, []string{"bold", "faint", "italic", "underline"}[i])
		}
	}
	if style.Fg != 0 {
		classes = append(classes, fmt.Sprint("f", style.Fg.Index()))
	}
	if style.Bg != 0 {
		classes = append(classes, fmt.Sprint("b", style.Bg.Index()))
	}
	return strings.Join(classes, " ")
}

// namedColors are the first sixteen, chosen to be readable on the cards' dark ground.
var namedColors = strings.Fields("3b3f4c f7768e 8fd88a e8c170 7aa7f9 c79bf2 67d4e0 d4d7e0 7c8296 ff9aab b0ecaa f6d796 a3c2ff ddbcff 97e8f0 ffffff")

// Palette returns the style sheet for the 256 colours of a terminal.
func Palette() []byte {
	var css []byte
	for index := range 256 {
		r, g, b, _ := ansi.IndexedColor(index).RGBA()
		color := fmt.Sprintf("%02x%02x%02x", r>>8, g>>8, b>>8)
		if index < len(namedColors) {
			color = namedColors[index]
		}
		css = fmt.Appendf(css, ".tty .f%d{color:#%s}.tty .b%[1]d{background:#%[2]s}\n", index, color)
	}
	return css
}
