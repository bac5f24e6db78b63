package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
	"golang.org/x/image/math/fixed"

	"agentd/lib/tool"
)

type dialogArgs struct {
	Accept bool   `json:"accept"`
	Text   string `json:"text,omitzero" jsonschema:"the answer to a prompt"`
}

func (b *browser) answerDialog(ctx context.Context, _ *action, args dialogArgs) (tool.Result, error) {
	open := b.openDialog()
	if open == nil {
		return tool.Result{}, errors.New("no dialog is open; one that is drawn in the page has buttons to click")
	}
	if args.Accept {
		return tool.Result{Text: "Accepted."}, b.answer(ctx, open, true, args.Text)
	}
	return tool.Result{Text: "Dismissed."}, b.answer(ctx, open, false, "")
}

func (b *browser) answer(ctx context.Context, open *dialog, accept bool, text string) error {
	b.update(func() {
		if b.current != nil && b.current.dialog == open {
			b.current.dialog = nil
		}
	})
	return open.call(ctx, "Page.handleJavaScriptDialog", params{"accept": accept, "promptText": cmp.Or(text, open.suggestion)}, nil)
}

// Where a dialog is drawn.
var (
	dialogBox    = image.Rect(340, 60, 940, 260)
	cancelButton = image.Rect(660, 208, 790, 244)
	acceptButton = image.Rect(802, 208, 922, 244)
)

// showDialog draws a dialog over the last picture, since the browser's own is no part of the page.
func (c *camera) showDialog(t *tab, open *dialog, typed string) {
	canvas := image.NewRGBA(image.Rect(0, 0, viewWidth, viewHeight))
	paint := func(area image.Rectangle, with color.Color) {
		draw.Draw(canvas, area, image.NewUniform(with), image.Point{}, draw.Over)
	}
	write := func(at image.Point, ink image.Image, text string) {
		(&font.Drawer{Dst: canvas, Src: ink, Face: inconsolata.Regular8x16, Dot: fixed.P(at.X, at.Y)}).DrawString(text)
	}
	if page, err := jpeg.Decode(bytes.NewReader(c.lastOf(t))); err == nil {
		draw.Draw(canvas, canvas.Rect, page, image.Point{}, draw.Src)
	}
	paint(canvas.Rect, color.RGBA{A: 110})
	paint(dialogBox, color.White)
	message := c.b.vault.redact(open.message)
	lines := wrap(message, 70, 5)
	if open.kind == "prompt" { // it may be a password
		lines = append(lines, "> "+strings.Repeat("*", min(len([]rune(typed)), 60))+"_")
	}
	for i, line := range lines {
		write(dialogBox.Min.Add(image.Pt(20, 32+20*i)), image.Black, line)
	}
	paint(cancelButton, color.Gray{Y: 225})
	write(cancelButton.Min.Add(image.Pt(17, 23)), image.Black, "Cancel (Esc)")
	paint(acceptButton, color.RGBA{R: 30, G: 90, B: 200, A: 255})
	write(acceptButton.Min.Add(image.Pt(20, 23)), image.White, "OK (Enter)")
	var picture bytes.Buffer
	_ = jpeg.Encode(&picture, canvas, &jpeg.Options{Quality: 85}) // a buffer takes any write
	screen := c.describe(t)
	screen.Title = "The page asks: " + clip(message, 300)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.emit(picture.Bytes(), screen)
}

func wrap(text string, width, most int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; len(*last)+len(word) <= width {
			*last += word + " "
		} else if len(lines) < most {
			lines = append(lines, clip(word, width-2)+" ")
		}
	}
	return lines
}
