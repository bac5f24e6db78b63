package view

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/lib/config"
	"agentd/lib/page"
	"agentd/lib/store"
	"agentd/lib/token"
)

const (
	basePolicy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; "
	pagePolicy = basePolicy + "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; manifest-src 'self'"
	cookieAge  = 90 * 24 * 60 * 60
	// recheck is how soon a connection that is open notices that its token has been revoked.
	recheck = 500 * time.Millisecond
)

var errNoToken = &problem{http.StatusUnauthorized, "This viewer needs a token. Open the address that agent-view printed, or that agent-config url prints."}

// pass is what the gate knows of a request that it lets through.
type pass struct {
	scope scope
	proof string
	// inAddress says that the token came in the query, and secure that the browser is on HTTPS.
	inAddress, secure bool
}

type passKey struct{}

// gate lets a request through only with a known Host, no foreign Origin, and a token.
// Being on loopback proves nothing: any web page and any local user can reach it.
func (s *Server) gate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": pagePolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
			"Agent-Version": page.Version(),
			// Otherwise nginx holds back a log that is being followed, and copies private pages to its disk.
			"X-Accel-Buffering": "no",
		} {
			w.Header().Set(name, value)
		}
		granted, err := s.admit(r)
		switch {
		case err != nil:
			fail(w, r, err)
		case granted.inAddress:
			exchange(w, r, granted)
		default:
			s.serveUntilRevoked(next, w, r, granted)
		}
	})
}

// serveUntilRevoked lets no socket or stream outlive its token, whatever route it came by.
func (s *Server) serveUntilRevoked(next http.Handler, w http.ResponseWriter, r *http.Request, granted pass) {
	ctx, end := context.WithCancel(context.WithValue(r.Context(), passKey{}, granted))
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end()
	watcher.Go(func() {
		for tick := time.Tick(recheck); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if _, err := s.scopeOfProof(granted.proof); err != nil {
					_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // also ends a write to a client that has stalled
					end()
				}
			}
		}
	})
	next.ServeHTTP(w, r.WithContext(ctx))
}

// admit reads the settings anew each time, so that a new token or host applies at once.
func (s *Server) admit(r *http.Request) (pass, error) {
	cfg, err := s.source.Read()
	if err != nil {
		return pass{}, err
	}
	host, public := hostOf(r.Host), cfg.PublicOrigin()
	_, publicHost, _ := strings.Cut(public, "://")
	if host == "" || (host != hostOf(publicHost) && !isLocal(r.Context(), host) && !slices.Contains(s.hostNames(cfg), host)) {
		return pass{}, &problem{http.StatusForbidden, fmt.Sprintf(
			"The host name %q is not known. If it is yours, add it with: agent-config set hosts NAME. Behind a proxy, set public_url instead.", host)}
	}
	if isForeign(r, public) {
		return pass{}, &problem{http.StatusForbidden, "Requests from other sites are refused. Behind a proxy, name its address with: agent-config set public_url URL"}
	}
	granted, err := s.identify(r)
	granted.secure = r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || public == "https://"+strings.ToLower(r.Host)
	return granted, err
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

// hostNames lists the names that the server answers to directly.
func (s *Server) hostNames(cfg *config.Config) []string {
	names := append(cfg.HostNames(), "localhost")
	if s.listenHost != "" && net.ParseIP(s.listenHost) == nil {
		names = append(names, strings.ToLower(s.listenHost))
	}
	return names
}

// isLocal reports whether host is loopback or the very address that was dialled. No other site can rebind to an address.
func isLocal(ctx context.Context, host string) bool {
	ip := net.ParseIP(host)
	local, _ := ctx.Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ip.IsLoopback() || (local != nil && local.IP.Equal(ip))
}

func isForeign(r *http.Request, public string) bool {
	// Another port of localhost is "same-site", and gets our cookie, but is not us.
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "same-site" || site == "cross-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate" {
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != public && origin != "https://"+r.Host && (r.TLS != nil || origin != "http://"+r.Host)
}

// identify takes the first token that is offered: in the address, in a header, or as a cookie.
// One that is wrong is not made up for by the next, so that nobody gets a scope they did not expect.
func (s *Server) identify(r *http.Request) (granted pass, err error) {
	secret := r.URL.Query().Get("token")
	granted.inAddress = secret != "" && r.Method == http.MethodGet
	if !granted.inAddress {
		secret = bearerOf(r)
	}
	if secret != "" {
		granted.proof = token.Proof(strings.TrimSpace(secret))
		granted.scope, err = s.scopeOfProof(granted.proof)
		return granted, err
	}
	err = errNoToken
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		granted.proof = cookie.Value
		if granted.scope, err = s.scopeOfProof(granted.proof); err == nil {
			break
		}
	}
	// Browsers always send an Origin with these.
	if err == nil && r.Header.Get("Origin") == "" && (r.Method != http.MethodGet || r.Header.Get("Upgrade") != "") {
		err = &problem{http.StatusForbidden, "A request with a cookie needs an Origin. Scripts should send Authorization: Bearer TOKEN."}
	}
	return granted, err
}

// bearerOf ignores other schemes, such as the Basic of a proxy that asks for a password.
func bearerOf(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return secret
	}
	return ""
}

func (s *Server) scopeOfProof(proof string) (scope, error) {
	owner, err := config.ViewerToken(s.source.Dir, false)
	if err != nil {
		return readScope, err
	}
	if subtle.ConstantTimeCompare([]byte(proof), []byte(token.Proof(owner))) == 1 {
		return adminScope, nil
	}
	name, err := token.ScopeOf(s.source.Dir, proof)
	if err != nil {
		return readScope, err
	}
	if i := slices.Index(token.Scopes, name); i >= 0 {
		return scope(i), nil
	}
	return readScope, errNoToken
}

// cookieName differs by port, which cookies ignore, so that two viewers do not sign each other out.
func cookieName(r *http.Request) string {
	return "agent_" + store.Sum([]byte((&url.URL{Host: r.Host}).Port()))[:8]
}

// exchange swaps the token for a cookie, and takes it out of the address bar.
func exchange(w http.ResponseWriter, r *http.Request, granted pass) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: granted.proof, Path: "/", MaxAge: cookieAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: granted.secure,
	})
	query := r.URL.Query()
	query.Del("token")
	target := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, `/\`), RawQuery: query.Encode()}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}
