package export

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"io/fs"
	"regexp"
	"sync"

	"agentd/lib/page"
	"agentd/share"
)

var (
	styleLink  = regexp.MustCompile(`href="/static/([\w-]+\.css)`)
	importLine = regexp.MustCompile(`(?m)^import .*\n`)
)

// assets is what the viewer would have served, and a policy that allows that and nothing else.
type assets struct {
	Style  template.CSS
	Script template.JS
	Policy string
}

var loadAssets = sync.OnceValues(func() (assets, error) {
	links, err := page.Render("links", nil)
	var style, script []byte
	read := func(name string) []byte {
		if name == "palette.css" {
			return page.Palette()
		}
		data, readErr := fs.ReadFile(share.Web, "web/static/"+name)
		if readErr != nil {
			err = readErr
		}
		return data
	}
	for _, link := range styleLink.FindAllStringSubmatch(string(links), -1) {
		style = append(style, read(link[1])...)
	}
	style = append(style, read("export.css")...)
	for _, module := range []string{"dom.js", "export.js", "film.js"} {
		script = append(script, importLine.ReplaceAll(read(module), nil)...)
	}
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hashOf(style) + "; script-src " + hashOf(script)
	return assets{template.CSS(style), template.JS(script), policy}, err
})

func hashOf(source []byte) string {
	sum := sha256.Sum256(source)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// writeHTML goes a card at a time, so that it never holds more than one card's pictures.
func writeHTML(out *bufio.Writer, r *Recording) error {
	files, err := loadAssets()
	if err != nil {
		return err
	}
	frame := func(name string) error {
		drawn, err := page.Render(name, struct {
			*Recording
			assets
			Empty bool
		}{r, files, len(r.cards) == 0})
		out.WriteString(string(drawn))
		return err
	}
	if err := frame("export-start"); err != nil {
		return err
	}
	cards := detacher{session: r.session, inlined: map[string]bool{}}
	for _, card := range r.cards {
		if err := cards.write(out, card); err != nil {
			return err
		}
	}
	return frame("export-end")
}
