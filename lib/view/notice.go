package view

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"sync"

	"agentd/lib/page"
	"agentd/share"
)

// noticeStyle goes inline, allowed by its hash, because whoever is turned away cannot fetch a file.
var noticeStyle = sync.OnceValues(func() (template.CSS, string) {
	css, _ := fs.ReadFile(share.Web, "web/static/notice.css") // it is built in
	sum := sha256.Sum256(css)
	return template.CSS(css), "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
})

func writeNotice(w http.ResponseWriter, p *problem) {
	style, hash := noticeStyle()
	html, _ := page.Render("notice", map[string]any{"Style": style, "Text": p.text, "Status": p.status}) // the status says enough
	w.Header().Set("Content-Security-Policy", basePolicy+"style-src "+hash)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.status)
	fmt.Fprint(w, html)
}

// offline is the page that the service worker keeps for when the server cannot be reached.
func (*Server) offline(w http.ResponseWriter, _ *http.Request) error {
	writeNotice(w, &problem{http.StatusOK, "This device is offline, or the viewer is not running. Running sessions carry on without this page."})
	return nil
}
