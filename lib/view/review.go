package view

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentd/lib/changes"
	"agentd/lib/inspect"
	"agentd/lib/plain"
	"agentd/lib/status"
)

const (
	maxHits           = 200
	maxHitsPerSession = 5
	searchTime        = 5 * time.Second
	maxQuery          = 200
)

// changesPage shows what a session's edits add up to.
func (s *Server) changesPage(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	summary := s.listing.index.Get(session)
	files, err := changes.Of(session, summary.Cwd)
	if err != nil {
		return err
	}
	return s.writeOther(w, r, otherPage{Title: "Changes", Styles: []string{"review.css"}}, "changes", map[string]any{"Session": summary, "Files": files})
}

// hit is a line that a search found, cut around the match.
type hit struct {
	Seq                  int64
	Kind                 string
	Before, Match, After string
}

type hitsOfSession struct {
	status.Summary
	Hits []hit
	// More says that this session has others.
	More bool
}

type searchResults struct {
	Query string
	// Within is the one session that was searched, if it was only one.
	Within   *status.Summary
	Sessions []hitsOfSession
	// Partial says that the search stopped at a limit.
	Partial bool
}

var kindsOfHit = map[string]string{"user": "You", "assistant": "Agent", "tool": "Call", "term": "Output", "file": "Edit"}

func (s *Server) searchPage(w http.ResponseWriter, r *http.Request) error {
	results := searchResults{Query: plain.Head(strings.ToValidUTF8(strings.TrimSpace(r.URL.Query().Get("q")), ""), maxQuery)}
	summaries, err := s.listing.index.List()
	if err != nil {
		return err
	}
	perSession := maxHitsPerSession
	if id := r.URL.Query().Get("in"); id != "" {
		if summaries = slices.DeleteFunc(summaries, func(s status.Summary) bool { return s.ID != id }); len(summaries) == 0 {
			return errNoSession
		}
		results.Within, perSession = &summaries[0], maxHits
	}
	if results.Query != "" {
		ctx, cancel := context.WithTimeout(r.Context(), searchTime)
		defer cancel()
		if err := s.search(ctx, &results, summaries, perSession); err != nil {
			return err
		}
	}
	return s.writeOther(w, r, otherPage{Title: "Search", Styles: []string{"review.css"}}, "search", results)
}

func (s *Server) search(ctx context.Context, results *searchResults, summaries []status.Summary, perSession int) error {
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(results.Query))
	total := 0
	for _, summary := range summaries {
		if results.Partial = total >= maxHits || ctx.Err() != nil; results.Partial {
			break
		}
		found := hitsOfSession{Summary: summary}
		within, enough := context.WithCancel(ctx)
		err := inspect.Search(within, s.source.Dir.Session(summary.ID), pattern, func(m inspect.Match) {
			if found.More = len(found.Hits) == perSession; found.More {
				enough()
			} else {
				found.Hits = append(found.Hits, hitOf(m, pattern))
			}
		})
		if enough(); err != nil && !errors.Is(err, within.Err()) {
			return err
		}
		if results.Partial = ctx.Err() != nil; len(found.Hits) > 0 || pattern.MatchString(summary.Title) {
			results.Sessions, total = append(results.Sessions, found), total+max(1, len(found.Hits))
		}
	}
	return nil
}

func hitOf(m inspect.Match, pattern *regexp.Regexp) hit {
	at := pattern.FindStringIndex(m.Line)
	family, _, _ := strings.Cut(string(m.Type), ".")
	before := plain.Tail(m.Line[:at[0]], 60)
	if len(before) < at[0] {
		before = "…" + before
	}
	return hit{m.Seq, kindsOfHit[family], before, m.Line[at[0]:at[1]], plain.Shorten(m.Line[at[1]:], 140)}
}
