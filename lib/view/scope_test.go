package view

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"agentd/lib/config"
	"agentd/lib/testkit"
	"agentd/lib/token"
)

// scoped is a viewer with one session, and a token of each scope that is named after it.
type scoped struct {
	client
	world   *testkit.World
	session string
	secrets []string
}

func newScoped(t *testing.T) scoped {
	world := testkit.NewWorld(t)
	world.Run("agent-run", "!echo hi")
	listening := httptest.NewServer(New(config.Source{Dir: world.State}, "127.0.0.1:0").Handler())
	t.Cleanup(listening.Close)
	s := scoped{client: client{t, listening.URL}, world: world, session: world.Last().ID}
	for _, name := range token.Scopes {
		secret, err := token.Create(world.State, string(name), name)
		testkit.Must(t, err)
		s.secrets = append(s.secrets, secret)
	}
	return s
}

func (s scoped) bearer(held scope) []string {
	return []string{"Authorization", "Bearer " + s.secrets[held]}
}

func (s scoped) cookie(held scope) []string {
	_, header, _ := s.do("GET", "/?token="+s.secrets[held], "")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	return []string{"Cookie", cookie, "Origin", s.origin}
}

func TestEachScopeAgainstEveryRoute(t *testing.T) {
	s := newScoped(t)
	for _, route := range routes() {
		method, path := requestFor(route, s.session, "none")
		// What a route must ask for is worked out here from what it is, so that a slip in its own scope shows.
		least := readScope
		if regexp.MustCompile(`settings|secret|token|key|provider|instructions|model`).MatchString(route.pattern) {
			least = adminScope
		} else if method != "GET" {
			least = opsScope
		}
		if route.scope < least {
			t.Errorf("%s is open to %s, but should need %s", route.pattern, token.Scopes[route.scope], token.Scopes[least])
		}
		for held := readScope; held <= adminScope; held++ {
			for _, headers := range [][]string{s.bearer(held), s.cookie(held)} {
				got, _, body := s.do(method, path, "{}", headers...)
				if got == http.StatusUnauthorized || (got == http.StatusForbidden) != (held < route.scope) {
					t.Errorf("%s with %s as %s: %d, %.200s", route.pattern, token.Scopes[held], headers[0], got, body)
				}
			}
		}
	}
}

func TestOpsReachesNoSettingThroughASession(t *testing.T) {
	s := newScoped(t)
	inbox := "/api/sessions/" + s.session + "/inbox"
	for _, c := range []struct {
		path, body string
		refused    bool
	}{
		{"/api/sessions", `{"text":"x","base_url":"http://127.0.0.1:1/v1"}`, true},
		{"/api/sessions", `{"text":"x","approval":"watch"}`, true},
		{inbox, `{"type":"configure","base_url":"http://127.0.0.1:1/v1"}`, true},
		{inbox, "\ufeff" + `{"text":"x","base_\u0075rl":"http://127.0.0.1:1/v1"}`, true},
		{inbox, `{"type":"configure","provider":"ollama"}`, true},
		{inbox, `{"type":"configure","max_steps":9999}`, true},
		{inbox, `{"type":"configure","max_cost":-1}`, true},
		{inbox, `{"type":"configure","max_steps":5,"name":"a","pin":"on"}`, false},
		{inbox, `{"type":"configure","sandbox":"none"}`, true},
		{inbox, `{"type":"approval","call":"c","answer":"always"}`, true},
		{inbox, `{"type":"approval","call":"c","answer":"allow"}`, false},
		{inbox, `{"type":"configure","model":"other","approval":"ask"}`, false},
		{"/api/sessions", `{"text":"!true","approval":"guard","cwd":"/"}`, false},
	} {
		before, _ := os.ReadFile(s.world.State.WakeFile())
		got, _, body := s.do("POST", c.path, c.body, s.bearer(opsScope)...)
		after, _ := os.ReadFile(s.world.State.WakeFile())
		if (got == http.StatusForbidden) != c.refused || (len(after) == len(before)) != c.refused {
			t.Errorf("ops sends %s: %d, %s", c.body, got, body)
		}
		if got, _, body := s.do("POST", c.path, c.body, s.bearer(adminScope)...); got == http.StatusForbidden {
			t.Errorf("admin sends %s: %s", c.body, body)
		}
	}
}

func TestRevokingEndsWhatIsOpen(t *testing.T) {
	s := newScoped(t)
	cookie := s.cookie(readScope)
	socket, upgraded, err := websocket.DefaultDialer.Dial("ws"+s.origin[4:]+"/ws?session="+s.session, http.Header{"Cookie": {cookie[1]}, "Origin": {s.origin}})
	testkit.Must(t, err)
	defer upgraded.Body.Close()
	defer socket.Close()
	request, _ := http.NewRequest(http.MethodGet, s.origin+"/api/sessions/"+s.session+"/events?follow", nil)
	request.Header.Set("Authorization", s.bearer(readScope)[1])
	stream, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
	testkit.Must(t, err)
	defer stream.Body.Close()
	_, err = stream.Body.Read(make([]byte, 1))
	testkit.Must(t, err)

	s.world.Run("agent-config", "token", "revoke", "read-only")
	if _, err := io.ReadAll(stream.Body); os.IsTimeout(err) {
		t.Error("the stream stayed open")
	}
	testkit.Must(t, socket.SetReadDeadline(time.Now().Add(testkit.Patience)))
	for err == nil {
		_, _, err = socket.ReadMessage()
	}
	if os.IsTimeout(err) {
		t.Error("the socket stayed open")
	}
	for want, headers := range map[int][]string{http.StatusUnauthorized: cookie, http.StatusOK: s.bearer(opsScope)} {
		if got, _, _ := s.do("GET", "/", "", headers...); got != want {
			t.Errorf("%s gets %d, want %d", headers[0], got, want)
		}
	}
}

func TestTheTokenFileSignsNobodyIn(t *testing.T) {
	s := newScoped(t)
	file, err := os.ReadFile(s.world.State.Join("tokens.json"))
	testkit.Must(t, err)
	name, proof, _ := strings.Cut(s.cookie(readScope)[1], "=")
	sum := regexp.MustCompile(`[0-9a-f]{64}`).FindString(string(file))
	if sum == "" || strings.Contains(string(file), s.secrets[readScope]) || strings.Contains(string(file), proof) {
		t.Fatalf("the file holds %s", file)
	}
	for _, headers := range [][]string{{"Authorization", "Bearer " + sum}, {"Cookie", name + "=" + sum}} {
		if got, _, _ := s.do("GET", "/", "", headers...); got != http.StatusUnauthorized {
			t.Errorf("the stored sum as %s gets %d", headers[0], got)
		}
	}
}

func TestOneSettingAdmitsAProxy(t *testing.T) {
	s := newScoped(t)
	const public = "https://agent.test:8443"
	// A proxy may pass the Host on, drop its port, or put in its own.
	check := func(want int) {
		for _, host := range []string{"agent.test:8443", "agent.test", s.origin[len("http://"):]} {
			if got, _, body := s.do("GET", "/", "", append(s.bearer(readScope), "Host", host, "Origin", public)...); got != want ||
				(got == http.StatusForbidden && !strings.Contains(body, "public_url")) {
				t.Errorf("%s gets %d, want %d: %.200s", host, got, want, body)
			}
		}
	}
	check(http.StatusForbidden)
	s.world.Run("agent-config", "set", "public_url", public+"/")
	check(http.StatusOK)
	if got, _, _ := s.do("GET", "/", "", append(s.bearer(readScope), "Host", "agent.test:8443", "Origin", "https://agent.test")...); got != http.StatusForbidden {
		t.Errorf("another port's Origin gets %d", got)
	}
	if _, header, _ := s.do("GET", "/?token="+s.secrets[readScope], "", "Host", "agent.test:8443"); !strings.Contains(header.Get("Set-Cookie"), "Secure") {
		t.Errorf("the cookie is %s", header.Get("Set-Cookie"))
	}
}
