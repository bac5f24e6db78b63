//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agentd/lib/testkit"
)

// browserPage is a page to time the drivers on.
type browserPage struct {
	name, path, about string
	warmUp, rounds    int
	hasGoals          bool
}

// witness reports what was last typed before a real click on a button. It does so when the page is
// left, so that a driver which waits for a click's requests is not made to wait for this one.
const witness = `<script>{
let typed, clicked
addEventListener('input', e => typed = e.target.value, true)
addEventListener('click', e => { if (e.isTrusted && e.target.closest('button')) clicked = typed }, true)
addEventListener('pagehide', () => navigator.sendBeacon('/saw/' + clicked))
}</script>`

func formPage(links int) string {
	var page strings.Builder
	page.WriteString(`<!doctype html><title>Bench</title><link rel=icon href="data:,"><h1>Bench</h1>
<form onsubmit="return false"><label>Name <input id=who></label>
<button type=button onclick="out.textContent=who.value">Save</button></form><p id=out></p><ul>`)
	for i := range links {
		fmt.Fprintf(&page, `<li><a href="/item/%d">Item %[1]d</a></li>`, i)
	}
	return page.String() + "</ul>"
}

type browserSite struct {
	url  string
	seen sync.Map
}

func newBrowserSite(b *bench) *browserSite {
	site, routes := new(browserSite), http.NewServeMux()
	serve := func(pattern, page string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Cache-Control", "no-store")
			fmt.Fprint(w, page, witness)
		})
	}
	serve("/form", formPage(1000))
	serve("/blank", `<!doctype html><link rel=icon href="data:,">`)
	serve("/huge", formPage(25_000))
	routes.HandleFunc("POST /saw/{value}", func(_ http.ResponseWriter, r *http.Request) { site.seen.Store(r.PathValue("value"), true) })
	if *browserApp != "" {
		index, err := os.ReadFile(filepath.Join(*browserApp, "index.html"))
		testkit.Must(b, err)
		serve("/{$}", string(index))
		routes.Handle("/", http.FileServer(http.Dir(*browserApp)))
	}
	server := httptest.NewServer(routes)
	b.Cleanup(server.Close)
	site.url = server.URL
	return site
}

func (*browserSite) pages(b *bench) []browserPage {
	pages := []browserPage{
		{"form", "/form", "A form and 1,000 links", 2, 3 * b.runs, true},
		{"app", "/", "The app in " + *browserApp, 1, b.runs, false},
		{"huge", "/huge", "A form and 50,000 elements", 0, b.runs, false},
	}
	if *browserApp == "" || !b.isolated { // an app may call home
		return append(pages[:1], pages[2])
	}
	return pages
}

// confirm leaves the page, and waits for its report.
func (s *browserSite) confirm(d *driver, value string) error {
	if _, err := d.do("navigate", s.url+"/blank"); err != nil {
		return err
	}
	if !testkit.Eventually(func() bool { _, seen := s.seen.Load(value); return seen }) {
		return errors.New("the page saw no click after the typed value")
	}
	return nil
}
