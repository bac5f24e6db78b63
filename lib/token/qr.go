package token

import (
	"fmt"
	"strings"

	"rsc.io/qr"
)

// quietZone is the white margin, in modules, that scanners need.
const quietZone = 4

// QR is a QR code. It is always drawn black on white, since not every scanner reads the reverse.
type QR struct{ code *qr.Code }

// NewQR encodes text.
func NewQR(text string) (QR, error) {
	code, err := qr.Encode(text, qr.M)
	return QR{code}, err
}

// SVG draws the code as an element that fills the width it is given. None of the text is in the markup.
func (q QR) SVG() string {
	var path strings.Builder
	for y := range q.code.Size {
		for x := range q.code.Size {
			if q.code.Black(x, y) {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x+quietZone, y+quietZone)
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="qr" role="img" aria-label="QR code" viewBox="0 0 %d %[1]d" shape-rendering="crispEdges">`+
		`<rect width="100%%" height="100%%" fill="#fff"/><path fill="#000" d="%s"/></svg>`, q.code.Size+2*quietZone, path.String())
}

// Terminal draws the code with two rows of modules to a line, in colours that no theme changes.
func (q QR) Terminal() string {
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var out strings.Builder
	for y := -quietZone; y < q.code.Size+quietZone; y += 2 {
		out.WriteString("\x1b[38;5;16;48;5;231m")
		for x := -quietZone; x < q.code.Size+quietZone; x++ {
			out.WriteString(blocks[[2]bool{q.code.Black(x, y), q.code.Black(x, y+1)}])
		}
		out.WriteString("\x1b[0m\n")
	}
	return out.String()
}
