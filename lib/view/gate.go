package view

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"html/template"

	"agentd/lib/config"
	"agentd/lib/page"
	"agentd/lib/store"
	"agentd/share"
)

const (
	basePolicy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; "
	pagePolicy = basePolicy + "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"
	cookieAge  = 90 * 24 * 60 * 60
)

var errNoToken = &problem{http.StatusUnauthorized, "This viewer needs its token. Open the address that agent-view printed, or that agent-config url prints."}

// gate lets a request through only with a known Host, no foreign Origin, and the token.
// Being on loopback proves nothing: any web page and any local user can reach it.
func (s *Server) gate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": pagePolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		token, err := s.admit(r)
		switch {
		case err != nil:
			fail(w, r, err)
		case r.Method == http.MethodGet && same(r.URL.Query().Get("token"), token):
			exchange(w, r, token)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// admit reads the settings anew each time, so that a new token or host applies at once.
func (s *Server) admit(r *http.Request) (token string, err error) {
	cfg, err := s.source.Read()
	if err != nil {
		return "", err
	}
	if host := (&url.URL{Host: r.Host}).Hostname(); !s.knows(cfg, host) {
		return "", &problem{http.StatusForbidden, fmt.Sprintf("The host name %q is not known. If it is yours, add it with: agent-config set hosts NAME", host)}
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	// Another port of localhost is "same-site", and gets our cookie, but is not us.
	foreign := (site == "same-site" || site == "cross-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate"
	if foreign || (origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host) {
		return "", &problem{http.StatusForbidden, "Requests from other sites are refused. Behind a proxy, pass the Host header on unchanged."}
	}
	if token, err = config.ViewerToken(cfg.Dir, false); err != nil {
		return "", err
	}
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if same(bearer, token) || (r.Method == http.MethodGet && same(r.URL.Query().Get("token"), token)) {
		return token, nil
	}
	name, value := cookieFor(token)
	if !slices.ContainsFunc(r.CookiesNamed(name), func(cookie *http.Cookie) bool { return same(cookie.Value, value) }) {
		return "", errNoToken
	}
	// Browsers always send an Origin with these.
	if origin == "" && (r.Method != http.MethodGet || r.Header.Get("Upgrade") != "") {
		return "", &problem{http.StatusForbidden, "A request with a cookie needs an Origin. Scripts should send Authorization: Bearer TOKEN."}
	}
	return token, nil
}

func (s *Server) knows(cfg *config.Config, host string) bool {
	known := strings.FieldsFunc(cfg.Get(config.Hosts), func(c rune) bool { return c == ',' || c == ' ' })
	return net.ParseIP(host).IsLoopback() || slices.ContainsFunc(append(known, "localhost", s.listenHost), func(name string) bool {
		return host != "" && (strings.EqualFold(name, host) || strings.EqualFold((&url.URL{Host: name}).Hostname(), host))
	})
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// cookieFor derives the cookie, so that the browser never keeps the token itself. Cookies ignore
// ports, so its name differs too, and two viewers do not sign each other out.
func cookieFor(token string) (name, value string) {
	return "agent_" + store.Sum([]byte("name " + token))[:8], store.Sum([]byte("value " + token))
}

// exchange swaps the token for a cookie, and takes it out of the address bar.
func exchange(w http.ResponseWriter, r *http.Request, token string) {
	name, value := cookieFor(token)
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: cookieAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	query := r.URL.Query()
	query.Del("token")
	target := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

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

// scopeOf returns what an admitted request's token allows.
func scopeOf(*http.Request) scope { return adminScope }
