package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"agentd/lib/config"
	"agentd/lib/testkit"
)

const (
	braveKey  = "brave-key-0123456789"
	tavilyKey = "tvly-key-0123456789"
	query     = `c++ & "é" #1`
)

// serveServices points every service at a strict server, which also refuses any key but its own.
func serveServices(t *testing.T) (searxngURL string) {
	strict := func(route, ownKey string, answer func(*http.Request) (int, string)) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			for _, key := range []string{braveKey, tavilyKey} {
				if key != ownKey && strings.Contains(fmt.Sprint(r.Header, r.URL), key) {
					t.Errorf("%s was sent %s", route, key)
				}
			}
			status, body := http.StatusNotFound, "{}"
			if r.Method+" "+r.URL.Path == route {
				status, body = answer(r)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	t.Setenv(braveVariable, "")
	t.Setenv(tavilyVariable, "")
	t.Setenv("AGENT_BRAVE_URL", strict("GET /res/v1/web/search", braveKey, answerAsBrave))
	t.Setenv("AGENT_TAVILY_URL", strict("POST /search", tavilyKey, answerAsTavily))
	return strict("GET /search", "", answerAsSearxng)
}

func answerAsBrave(r *http.Request) (int, string) {
	count, _ := strconv.Atoi(r.FormValue("count"))
	switch {
	case r.Header.Get("X-Subscription-Token") != braveKey:
		return 422, `{"type":"ErrorResponse","error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}`
	case count < 1 || count > 20 || r.Header.Get("Accept") != "application/json" || r.FormValue("text_decorations") != "false":
		return 422, `{"type":"ErrorResponse","error":{"code":"VALIDATION"}}`
	case r.FormValue("q") != query:
		return 200, `{"type":"search","query":{}}`
	}
	return 200, `{"type":"search","web":{"results":[{"title":"B","url":"https://b.test/","description":"it&#x27;s brave"}]}}`
}

func answerAsTavily(r *http.Request) (int, string) {
	var body struct {
		Query string `json:"query"`
		Most  int    `json:"max_results"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	keyless := r.Header.Get("X-Tavily-Access-Mode") == "keyless" && r.Header.Get("Authorization") == ""
	switch {
	case !keyless && r.Header.Get("Authorization") != "Bearer "+tavilyKey:
		return 401, `{"detail":{"error":"missing or invalid API key"}}`
	case decoder.Decode(&body) != nil || body.Most > 20 || r.Header.Get("Content-Type") != "application/json":
		return 400, `{"detail":{"error":"bad request"}}`
	case body.Query != query:
		return 429, `{"error":{"code":"limit","message":"the hour's cap is reached","retry_after_seconds":60}}`
	}
	return 200, `{"answer":null,"results":[{"title":"T","url":"https://t.test/","content":"from\ntavily","score":0.9,"raw_content":null}]}`
}

func answerAsSearxng(r *http.Request) (int, string) {
	switch {
	case r.FormValue("format") != "json" || r.FormValue("q") == "json is off":
		return 403, "Forbidden"
	case r.FormValue("q") != query:
		return 200, `{"results":[],"unresponsive_engines":[["google","CAPTCHA"]]}`
	}
	return 200, `{"results":[{"title":"S","url":"https://s.test/","content":null},{"title":"Second","url":"https://s.test/2"}],"unresponsive_engines":[["bing","timeout"]]}`
}

func TestEachServiceIsChosenAndRead(t *testing.T) {
	own, w := serveServices(t), newWeb(t)
	search := func(text string, count int) string { return said(w.search(t.Context(), nil, searchArgs{text, count})) }
	expect(t, search(query, 0), "from Tavily (keyless):", "<web_content", "1. T\n   https://t.test/\n   from tavily")
	expect(t, search("other", 0), "failed: ", "HTTP 429", "cap is reached", tavilyVariable)
	expect(t, search(" ", 0), "failed: the query must")

	t.Setenv(tavilyVariable, "wrong")
	expect(t, search(query, 0), "failed: ", "HTTP 401", tavilyVariable)
	testkit.Must(t, config.SaveSecret(w.state, tavilyVariable, config.Secret{Value: tavilyKey}))
	expect(t, search(query, 99), "from Tavily:")

	t.Setenv("AGENT_SEARCH", "brave")
	expect(t, search(query, 0), "failed: there is no key for Brave")
	t.Setenv("AGENT_SEARCH", "searxng")
	expect(t, search(query, 0), "failed: SearXNG has no address")
	t.Setenv("AGENT_SEARCH", "bing")
	expect(t, search(query, 0), "failed: the setting search must be one of")
	t.Setenv("AGENT_SEARCH", "")

	t.Setenv(braveVariable, braveKey+"\n")
	expect(t, search(query, 99), "from Brave:", "it's brave")
	expect(t, search("other", 0), "Brave found nothing", "!failed")

	t.Setenv("AGENT_SEARXNG_URL", own+"/search/")
	expect(t, search(query, 1), "from SearXNG:", "https://s.test/", "!Second")
	expect(t, search("other", 0), "failed: ", "google CAPTCHA")
	expect(t, search("json is off", 0), "failed: ", "search.formats")
	t.Setenv("AGENT_SEARXNG_URL", serveBody(t, "text/html", "<h1>Sign in</h1>"))
	expect(t, search(query, 0), "failed: ", "Sign in")
}

func TestAKeyDoesNotFollowARedirect(t *testing.T) {
	serveServices(t)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	t.Setenv(braveVariable, braveKey)
	t.Setenv("AGENT_BRAVE_URL", serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP))
	expect(t, said(newWeb(t).search(t.Context(), nil, searchArgs{Query: query})), "failed: ", "not followed")
}
