package view

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"agentd/lib/config"
	"agentd/lib/testkit"
)

type client struct {
	t      *testing.T
	origin string
}

// do sends headers given as names and values in turn.
func (c client) do(method, path, body string, headers ...string) (int, http.Header, string) {
	c.t.Helper()
	request, err := http.NewRequest(method, c.origin+path, strings.NewReader(body))
	testkit.Must(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testkit.Must(c.t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(answer)
}

// requestFor fills a route's pattern in. Only reading names the session, so that no route removes it.
func requestFor(route route, session, blob string) (method, path string) {
	if !strings.HasPrefix(route.pattern, "GET ") {
		session = "20000101-000000-none"
	}
	filled := strings.NewReplacer("{$}", "", "{id}", session, "{file}", "main.js", "{name}", blob).Replace(route.pattern)
	method, path, _ = strings.Cut(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(filled, "4"), " ")
	return method, path
}

func TestEveryRouteIsBehindTheGate(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Run("agent-run", "!echo hi")
	blob, err := world.Last().PutBlob([]byte("<script>alert(1)</script>"))
	testkit.Must(t, err)
	server := New(config.Source{Dir: world.State}, "127.0.0.1:0")
	listening := httptest.NewServer(server.Handler())
	defer listening.Close()
	c := client{t, listening.URL}
	token, _ := config.ViewerToken(world.State, false)
	status, header, _ := c.do("GET", "//other.test/?token="+token, "")
	cookie, attributes, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	if status != http.StatusSeeOther || header.Get("Location") != "/other.test/" || strings.Contains(cookie, token) || !strings.Contains(attributes, "HttpOnly") {
		t.Fatalf("the exchange gave %d, %v", status, header)
	}
	bearer := "Bearer " + token
	for _, route := range routes() {
		pattern := route.pattern
		method, path := requestFor(route, world.Last().ID, blob)
		for want, cases := range map[int][][]string{
			http.StatusUnauthorized: {{}, {"Authorization", "Bearer "}, {"Authorization", "Bearer x"}, {"Cookie", cookie + "x"}, {"Origin", c.origin}},
			http.StatusForbidden: {
				{"Cookie", cookie, "Origin", "http://other.test"}, {"Cookie", cookie, "Origin", "null"}, {"Cookie", cookie, "Origin", "http://127.0.0.1:1"},
				{"Authorization", bearer, "Origin", "http://other.test"}, {"Authorization", bearer, "Host", "other.test"},
				{"Cookie", cookie, "Sec-Fetch-Site", "same-site"}, {"Cookie", cookie, "Upgrade", "websocket"},
			},
		} {
			for _, headers := range cases {
				if got, _, _ := c.do(method, path, "{}", headers...); got != want {
					t.Errorf("%s with %q: %d, want %d", pattern, headers, got, want)
				}
			}
		}
		for _, headers := range [][]string{{"Authorization", bearer}, {"Cookie", cookie, "Origin", c.origin}} {
			got, header, body := c.do(method, path, "{}", headers...)
			if got == http.StatusUnauthorized || got == http.StatusForbidden || got == http.StatusInternalServerError ||
				!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s with %q: %d, %s", pattern, headers[0], got, body)
			}
			if strings.Contains(pattern, "blobs/") && method == "GET" && !strings.HasPrefix(header.Get("Content-Type"), "text/plain") {
				t.Errorf("a blob is served as %s", header.Get("Content-Type"))
			}
		}
	}

	if _, _, body := c.do("GET", "/", "", "Authorization", bearer, "Host", "other.test"); !strings.Contains(body, "agent-config set hosts") {
		t.Errorf("an unknown host is told %s", body)
	}
	world.Run("agent-config", "set", "hosts", "a.test, Other.test")
	if got, _, _ := c.do("GET", "/", "", "Authorization", bearer, "Host", "other.test", "Origin", "https://other.test"); got != http.StatusOK {
		t.Errorf("a listed host gets %d", got)
	}
	for _, path := range []string{"/api/sessions/..%2F../events", "/api/sessions/" + world.Last().ID + "/blobs/..%2F..%2F..%2Fsecrets.json", "/static/..%2Ftemplates%2Fpage.html"} {
		if got, _, _ := c.do("GET", path, "", "Authorization", bearer); got != http.StatusNotFound {
			t.Errorf("%s gets %d", path, got)
		}
	}
	world.Run("agent-config", "url", "--renew")
	if got, _, _ := c.do("GET", "/", "", "Cookie", cookie); got != http.StatusUnauthorized {
		t.Errorf("an old cookie gets %d", got)
	}
}

func TestAScriptCanStartAndReadASession(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Daemon()
	viewer := world.Viewer("127.0.0.1:0")
	call := func(method, path, body string) (int, string) {
		status, _, answer := client{t, viewer.Origin}.do(method, path, body, "Authorization", "Bearer "+viewer.Token)
		return status, answer
	}
	for _, body := range []string{"", `{"text":" "}`, `{"text":"x","cwd":"/nowhere"}`, `{"text":"x","approval":"no"}`} {
		if status, _ := call("POST", "/api/sessions", body); status != http.StatusBadRequest {
			t.Errorf("%q gets %d", body, status)
		}
	}
	status, created := call("POST", "/api/sessions", `{"text":"!pwd"}`)
	session := world.Last()
	world.AwaitEvent(session, "turn.end", 1)
	_, listed := call("GET", "/api/sessions", "")
	_, events := call("GET", "/api/sessions/"+session.ID+"/events?after=2", "")
	if status != http.StatusCreated || !strings.Contains(created, session.ID) || strings.Count(listed, `"id"`) != 1 ||
		!strings.HasPrefix(events, `{"seq":3,`) || !strings.Contains(events, `"text":"`+world.Work+`"`) {
		t.Errorf("%d %s\n%s\n%s", status, created, listed, events)
	}
}
