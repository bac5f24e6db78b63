// Package page draws cards and pages as HTML. It knows nothing of HTTP.
package page

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/lib/event"
	"agentd/lib/paths"
	"agentd/lib/plain"
	"agentd/lib/status"
	"agentd/lib/thread"
	"agentd/share"
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"markdown":  markdown,
	"screen":    screenOf,
	"diffIn":    diffIn,
	"mark":      mark,
	"inert":     plain.Inert,
	"shorten":   func(size int, text string) string { return plain.Inert(plain.Shorten(text, size)) },
	"arguments": thread.Arguments,
	"comma":     humanize.Comma,
	"folder":    func(path string) string { return plain.Inert(paths.Short("", path)) },
	"frameOf":   frameOf,
	"spent":     spent,
	"oneLine":   func(text string, size int) string { return plain.Inert(plain.OneLine(text, size)) },
	"ago":       ago,
	"icon":      icon,
	"version":   Version,
	"isCommand": func(text string) bool { _, ok := event.Command(text); return ok },
}).ParseFS(share.Web, "web/templates/*.html"))

// Render draws one of the templates.
func Render(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := templates.ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

// Card draws a card. base is the address under which its session's blobs and output are found.
func Card(card *thread.Card, base string) (template.HTML, error) {
	return Render("card", struct {
		*thread.Card
		Base string
	}{card, base})
}

// icon refers to a symbol in icons.html. Only templates call it, with names of their own.
func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#i-` + name + `"></use></svg>`)
}

// mark is a card's icon in the gutter, which is also its permalink.
func mark(id int64, name string) template.HTML {
	return template.HTML(fmt.Sprintf(`<a class="mark" href="#card-%d" data-action="link" aria-label="Copy a link to this step" title="Copy a link">%s</a>`, id, icon(name)))
}

// frame is a picture with its address.
type frame struct {
	thread.Frame
	Source string
}

// frameOf gives a picture of unknown size the usual one, so that room can be kept for it.
func frameOf(base string, f thread.Frame) frame {
	if f.Width <= 0 || f.Height <= 0 {
		f.Width, f.Height = 1280, 720
	}
	return frame{f, base + "/blobs/" + url.PathEscape(f.Blob)}
}

// spent never shows an unknown price as zero.
func spent(s status.Spent) string {
	var parts []string
	if s.Context > 0 {
		parts = append(parts, strings.ReplaceAll(humanize.SIWithDigits(float64(s.Context), 1, ""), " ", "")+" tokens")
	}
	if cost := fmt.Sprintf("$%.2f", s.Cost); s.Cost > 0 {
		if s.Cost < 0.1 {
			cost = fmt.Sprintf("$%.4f", s.Cost)
		}
		if s.Unpriced > 0 {
			cost = "over " + cost
		}
		parts = append(parts, cost)
	}
	return strings.Join(parts, " · ")
}

func ago(at event.Time) string {
	switch age := time.Since(at.Time); {
	case at.IsZero():
		return ""
	case age < time.Minute:
		return "now"
	case age < time.Hour:
		return fmt.Sprintf("%dm", int(age.Minutes()))
	case age < 24*time.Hour:
		return fmt.Sprintf("%dh", int(age.Hours()))
	}
	return at.Local().Format("Jan 2")
}
