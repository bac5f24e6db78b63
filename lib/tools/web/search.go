package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/tool"
)

const (
	usualHits = 8
	maxHits   = 20
	// maxQuery, in characters, is the most that Brave takes.
	maxQuery = 400
)

type searchArgs struct {
	Query string `json:"query"`
	Count int    `json:"count,omitzero"`
}

type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Content string `json:"content"`
}

type searched struct {
	Service string `json:"service"`
	Results []hit  `json:"results"`
}

func (w *web) search(ctx context.Context, _ *tool.Call, args searchArgs) (tool.Result, error) {
	args.Query, args.Count = strings.TrimSpace(args.Query), min(cmp.Or(max(args.Count, 0), usualHits), maxHits)
	if args.Query == "" || len([]rune(args.Query)) > maxQuery {
		return tool.Result{}, fmt.Errorf("the query must have from 1 to %d characters", maxQuery)
	}
	cfg, err := w.settings(config.Search, config.SearxngURL, config.BraveURL, config.TavilyURL)
	if err != nil {
		return tool.Result{}, err
	}
	chosen, err := chooseService(cfg)
	if err != nil {
		return tool.Result{}, err
	}
	hits, err := w.ask(ctx, cfg, chosen, args)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the search through %s failed: %w", chosen.name, err)
	}
	found := searched{chosen.name, hits[:min(len(hits), args.Count)]}
	if len(hits) == 0 {
		return tool.Result{Text: chosen.name + " found nothing; try other words.", Data: found}, nil
	}
	var entries []string
	for i, h := range found.Results {
		h = hit{plain.OneLine(h.Title, 200), plain.OneLine(h.URL, 2000), plain.OneLine(h.Content, 600)}
		found.Results[i] = h
		entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n   %s\n   %s", i+1, h.Title, h.URL, h.Content)))
	}
	return tool.Result{Text: "Results from " + chosen.name + ":\n" + asData(strings.Join(entries, "\n")), Data: found}, nil
}

// chooseService never falls back from one service to another, since that would send a query where the user did not mean it to go.
func chooseService(cfg *config.Config) (*service, error) {
	choice, own, braveKey := cfg.Get(config.Search), cfg.Get(config.SearxngURL), cfg.SearchKey(braveVariable)
	switch {
	case choice == "off":
		return nil, errors.New("searching is turned off by the setting search")
	case choice == "searxng" && own == "":
		return nil, errors.New("SearXNG has no address; give it with agent-config set searxng_url URL")
	case choice == "brave" && braveKey == "":
		return nil, errors.New("there is no key for Brave; set " + braveVariable + ", or save a secret of that name")
	case choice == "searxng", choice == "auto" && own != "":
		return searxng(own), nil
	case choice == "brave", choice == "auto" && braveKey != "":
		return brave(cfg.Get(config.BraveURL), braveKey), checkKey(braveVariable, braveKey)
	}
	key := cfg.SearchKey(tavilyVariable)
	return tavily(cfg.Get(config.TavilyURL), key), checkKey(tavilyVariable, key)
}

func checkKey(name, key string) error {
	if err := config.CheckKey(key); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (w *web) ask(ctx context.Context, cfg *config.Config, s *service, args searchArgs) ([]hit, error) {
	request, err := s.request(ctx, args)
	if err != nil {
		return nil, err
	}
	request.Header = s.header
	request.Header.Set("Accept", "application/json")
	// A redirect would carry the key to another server.
	got, err := w.exchange(cfg, http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, request)
	if err != nil {
		return nil, err
	}
	var parsed answer
	if got.ok() && json.Unmarshal(got.body, &parsed, event.Lenient) == nil && (parsed.Results != nil || parsed.Type == "search") {
		return parsed.hits()
	}
	said, _ := got.read(ctx, false) // the status is enough without it
	if target := got.header.Get("Location"); target != "" {
		said.text = "Redirect, not followed, to " + target
	}
	return nil, fmt.Errorf("it answered %s and no results. %s\n%s", got.statusLine(), s.advice, asData(plain.OneLine(said.text, 600)))
}
