package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/publicsuffix"

	"agentd/lib/internal/picture"
	"agentd/lib/plain"
	"agentd/lib/tool"
)

const (
	maxRedirects = 10
	pageSize     = 24 << 10
	errorExcerpt = 2000
)

type fetchArgs struct {
	URL  string `json:"url"`
	Page int    `json:"page,omitzero"`
	Full bool   `json:"full,omitzero" jsonschema:"keep menus and footers"`
}

// fetched is a result's data.
type fetched struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
	Type   string `json:"content_type"`
	Title  string `json:"title,omitzero"`
	Page   int    `json:"page,omitzero"`
	Pages  int    `json:"pages,omitzero"`
}

// document is a reply as text, in pages.
type document struct {
	fetched
	asked fetchArgs
	pages []string
	notes []string
}

func (w *web) fetch(ctx context.Context, call *tool.Call, args fetchArgs) (tool.Result, error) {
	number := cmp.Or(args.Page, 1)
	if number < 1 {
		return tool.Result{}, fmt.Errorf("page counts from 1, so it cannot be %d", number)
	}
	if last := w.last; number > 1 && last != nil && last.asked.Full == args.Full && (args.URL == last.asked.URL || args.URL == last.URL) {
		return last.show(number)
	}
	address, err := parseAddress(args.URL)
	if err != nil {
		return tool.Result{}, err
	}
	got, err := w.get(ctx, address)
	if err != nil {
		return tool.Result{}, fmt.Errorf("cannot fetch %s: %w", address.Redacted(), err)
	}
	about := fetched{URL: got.url.Redacted(), Status: got.status, Type: got.mediaType()}
	if got.ok() && picture.Is(got.body) {
		return showPicture(call, about, got.body)
	}
	read, err := got.read(ctx, args.Full)
	if !got.ok() {
		text := fmt.Sprintf("%s answered %s.", about.URL, got.statusLine())
		if read.text != "" {
			text += "\n" + asData(plain.Shorten(read.text, errorExcerpt))
		}
		return tool.Result{Failed: true, Text: text, Data: about}, nil
	} else if err != nil {
		return tool.Result{}, fmt.Errorf("cannot read %s: %w", about.URL, err)
	}
	about.Title = read.title
	w.last = &document{about, args, paginate(read.text, pageSize), read.notes}
	return w.last.show(number)
}

// hasScheme tells mailto:a from localhost:80.
var hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:\D`)

// parseAddress takes a URL as people write it. With no scheme it means https, or http on this machine.
func parseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	address, err := url.Parse(text)
	if !hasScheme.MatchString(text) {
		if address, err = url.Parse("https://" + text); err == nil {
			if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" {
				address.Scheme = "http"
			}
		}
	}
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fmt.Errorf("%.200q is not an http or https address, such as https://example.com/page", text)
	}
	address.RawQuery = escapeQuery(address.RawQuery)
	return address, nil
}

// escapeQuery encodes the spaces and letters beyond ASCII that net/url would send as they are.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (w *web) get(ctx context.Context, address *url.URL) (*reply, error) {
	cfg, err := w.settings()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	// Some sites redirect until a cookie comes back. The jar lasts for this call alone.
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return w.exchange(cfg, http.Client{Jar: jar, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if len(before) > maxRedirects {
			return fmt.Errorf("it redirects more than %d times", maxRedirects)
		}
		next.URL.RawQuery = escapeQuery(next.URL.RawQuery)
		return nil
	}}, request)
}

func showPicture(call *tool.Call, about fetched, data []byte) (tool.Result, error) {
	prepared, size, err := picture.Prepare(data)
	if err != nil {
		return tool.Result{}, err
	}
	blob, err := call.Stage(prepared)
	return tool.Result{Text: fmt.Sprintf("%s is a picture of %d by %d.", about.URL, size.X, size.Y), Data: about, Blob: blob}, err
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
