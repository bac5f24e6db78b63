package web

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"agentd/lib/event"
	"agentd/lib/plain"
)

const (
	braveVariable  = "BRAVE_API_KEY"
	tavilyVariable = "TAVILY_API_KEY"
)

// service is one search service's side of the wire.
type service struct {
	name string
	// advice is the next step when it refuses.
	advice  string
	header  http.Header
	request func(context.Context, searchArgs) (*http.Request, error)
}

// endpoint joins a path to a setting, which may well end with it already.
func endpoint(base, path string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), path) + path
}

func searxng(base string) *service {
	return &service{
		name:   "SearXNG",
		advice: "Check searxng_url, and that its settings.yml lists json under search.formats.",
		header: http.Header{},
		request: func(ctx context.Context, args searchArgs) (*http.Request, error) {
			query := url.Values{"q": {args.Query}, "format": {"json"}}
			return http.NewRequestWithContext(ctx, http.MethodGet, endpoint(base, "/search")+"?"+query.Encode(), nil)
		},
	}
}

func brave(base, key string) *service {
	return &service{
		name:   "Brave",
		advice: "Check " + braveVariable + " and its plan's limits.",
		header: http.Header{"X-Subscription-Token": {key}},
		request: func(ctx context.Context, args searchArgs) (*http.Request, error) {
			query := url.Values{"q": {args.Query}, "count": {strconv.Itoa(args.Count)}, "text_decorations": {"false"}}
			return http.NewRequestWithContext(ctx, http.MethodGet, endpoint(base, "/res/v1/web/search")+"?"+query.Encode(), nil)
		},
	}
}

func tavily(base, key string) *service {
	s := &service{
		name:   "Tavily",
		advice: "Check " + tavilyVariable + " and its plan's limits.",
		header: http.Header{"Content-Type": {"application/json"}},
		request: func(ctx context.Context, args searchArgs) (*http.Request, error) {
			body := event.JSON(map[string]any{"query": args.Query, "max_results": args.Count})
			return http.NewRequestWithContext(ctx, http.MethodPost, endpoint(base, "/search"), bytes.NewReader(body))
		},
	}
	if key == "" {
		s.name, s.advice = "Tavily (keyless)", "Use without a key is rationed; set "+tavilyVariable+", "+braveVariable+" or searxng_url."
		s.header.Set("X-Tavily-Access-Mode", "keyless")
	} else {
		s.header.Set("Authorization", "Bearer "+key)
	}
	return s
}

// answer holds the reply of any of the services.
type answer struct {
	// Results are SearXNG's and Tavily's.
	Results []hit `json:"results"`
	// Unresponsive pairs each of SearXNG's failed engines with the reason.
	Unresponsive [][]any `json:"unresponsive_engines"`
	// Type and Web are Brave's, which leaves out Web when nothing is found.
	Type string `json:"type"`
	Web  struct {
		Results []struct {
			Title       string `json:"title"`
			URL         string `json:"url"`
			Description string `json:"description"`
		} `json:"results"`
	} `json:"web"`
}

func (a *answer) hits() ([]hit, error) {
	hits := a.Results
	for _, result := range a.Web.Results {
		hits = append(hits, hit{html.UnescapeString(result.Title), result.URL, html.UnescapeString(result.Description)})
	}
	if len(hits) == 0 && len(a.Unresponsive) > 0 {
		return nil, fmt.Errorf("nothing was found, but these engines did not answer: %s", plain.OneLine(fmt.Sprint(a.Unresponsive), 400))
	}
	return hits, nil
}
