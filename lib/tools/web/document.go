package web

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"agentd/lib/plain"
	"agentd/lib/tool"
)

const (
	pageSize  = 24 << 10
	shelfSize = 8
)

// document is a reply as text, in pages.
type document struct {
	fetched
	asked fetchArgs
	pages []string
	notes []string
}

// shelf keeps the newest documents, so that their later pages continue the same text.
type shelf struct {
	mu        sync.Mutex
	documents []*document
}

func (s *shelf) put(d *document) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents = append([]*document{d}, s.documents[:min(len(s.documents), shelfSize-1)]...)
}

func (s *shelf) find(args fetchArgs) *document {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.documents, func(d *document) bool {
		return d.asked.Full == args.Full && (args.URL == d.asked.URL || args.URL == d.URL)
	}); i >= 0 {
		return s.documents[i]
	}
	return nil
}

func (d *document) show(number int) (tool.Result, error) {
	about := d.fetched
	about.Page, about.Pages = number, len(d.pages)
	if number > about.Pages {
		return tool.Result{}, fmt.Errorf("there is no page %d; %s ends at page %d", number, d.URL, about.Pages)
	}
	content := strings.TrimRight(d.pages[number-1], "\n")
	if d.Title != "" {
		content = "Title: " + d.Title + "\n\n" + content
	}
	lines := append([]string{d.URL, asData(content)}, d.notes...)
	if number < about.Pages {
		lines = append(lines, fmt.Sprintf("Page %d of %d. Ask for page %d to go on.", number, about.Pages, number+1))
	} else if number > 1 {
		lines = append(lines, fmt.Sprintf("Page %d of %[1]d.", number))
	}
	return tool.Result{Text: strings.Join(lines, "\n"), Data: about}, nil
}

// paginate cuts text into at least one page, at the best break in each page's second half.
func paginate(text string, size int) []string {
	var pages []string
	for len(text) > size {
		page := plain.Head(text, size)
		for _, gap := range []string{"\n\n", "\n", " "} {
			if at := strings.LastIndex(page, gap); at > size/2 {
				page = page[:at+len(gap)]
				break
			}
		}
		pages, text = append(pages, page), text[len(page):]
	}
	return append(pages, text)
}
