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

func (w *web) fetch(ctx context.Context, call *tool.Call, args fetchArgs) (tool.Result, error) {
	number := cmp.Or(args.Page, 1)
	if number < 1 {
		return tool.Result{}, fmt.Errorf("page counts from 1, so it cannot be %d", number)
	}
	if kept := w.shelf.find(args); number > 1 && kept != nil {
		return kept.show(number)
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
	fresh := &document{about, args, paginate(read.text, pageSize), read.notes}
	w.shelf.put(fresh)
	return fresh.show(number)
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
