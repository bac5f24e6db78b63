package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentd/lib/tool"
)

type navigateArgs struct {
	URL    string `json:"url" jsonschema:"or back, forward or reload"`
	NewTab bool   `json:"new_tab,omitzero"`
}

func (b *browser) navigate(ctx context.Context, a *action, args navigateArgs) (_ tool.Result, err error) {
	if open := b.openDialog(); open != nil {
		err = b.answer(ctx, open, false, "")
	}
	t := a.tab
	if args.NewTab && err == nil {
		t, err = b.openTab(ctx)
	}
	if b.profile.jar != nil && err == nil {
		err = b.profile.jar.load(ctx, b.session)
	}
	if err != nil {
		return tool.Result{}, err
	}
	err = b.goTo(ctx, t, a.Cwd, args.URL)
	a.showAll = get(b, func() bool { return len(b.downloads) == 0 })
	return tool.Result{}, err
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:(\D|$)`)
	localHost = regexp.MustCompile(`^(localhost|[\d.]+|\[.*\]|[^/]*:\d+)(/|\?|$)`)
)

// address completes what a person would type in an address bar, and refuses the browser's own pages.
func (b *browser) address(ctx context.Context, cwd, typed string) (string, error) {
	switch {
	case hasScheme.MatchString(typed):
	case strings.HasPrefix(typed, "/") || strings.HasPrefix(typed, "./") || strings.HasPrefix(typed, "~/"):
		path, err := b.outsideState(cwd, typed)
		if err != nil {
			return "", err
		}
		typed = (&url.URL{Scheme: "file", Path: path}).String()
	case localHost.MatchString(typed):
		typed = "http://" + typed
	default:
		typed = "https://" + typed
	}
	switch scheme, _, _ := strings.Cut(strings.ToLower(typed), ":"); {
	case scheme == "http", scheme == "https", scheme == "data", typed == "about:blank":
		return typed, nil
	case scheme != "file":
		return "", fmt.Errorf("refused: the browser opens http, https, file and data addresses, not %s", scheme)
	}
	parsed, err := url.Parse(typed)
	if err == nil {
		_, err = b.outsideState("/", parsed.Path)
	}
	return typed, cmp.Or(err, b.guardFiles(ctx))
}

func (b *browser) goTo(ctx context.Context, t *tab, cwd, where string) error {
	switch where = strings.TrimSpace(where); where {
	case "back":
		return b.travel(ctx, t, -1)
	case "forward":
		return b.travel(ctx, t, 1)
	case "reload":
		b.expectLoad(t)
		return t.call(ctx, "Page.reload", nil, nil)
	}
	address, err := b.address(ctx, cwd, where)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, loadPatience, fmt.Errorf("%s did not answer in %v", address, loadPatience))
	defer cancel()
	var reply struct {
		ErrorText  string
		IsDownload bool
	}
	if err = t.call(limited, "Page.navigate", params{"url": address}, &reply); err != nil {
		if !errors.Is(err, errDialog) {
			t.post("Page.stopLoading", nil)
		}
		return err
	}
	if reply.ErrorText == "" || reply.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return nil
	}
	if (reply.IsDownload || reply.ErrorText == "net::ERR_ABORTED") && b.await(ctx, time.Second, func() bool { return len(b.downloads) > 0 }) {
		return nil
	}
	b.awaitDocument(ctx, t) // the browser's page about the error
	return fmt.Errorf("cannot open %s: %s", clip(address, 300), reply.ErrorText)
}

func (b *browser) expectLoad(t *tab) {
	b.update(func() { t.loads[t.target] = &load{began: time.Now()} })
}

func (b *browser) travel(ctx context.Context, t *tab, step int) error {
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	if err := t.call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	to := history.CurrentIndex + step
	if to < 0 || to >= len(history.Entries) {
		return errors.New("this tab has no page in that direction")
	}
	b.expectLoad(t)
	return t.call(ctx, "Page.navigateToHistoryEntry", params{"entryId": history.Entries[to].ID}, nil)
}

type tabsArgs struct {
	Select int `json:"select,omitzero"`
	Close  int `json:"close,omitzero"`
}

func (b *browser) manageTabs(ctx context.Context, a *action, args tabsArgs) (tool.Result, error) {
	open := func() []*tab { return slices.Clone(b.tabs) }
	numbered := map[int]*tab{0: nil}
	for _, t := range get(b, open) {
		numbered[t.number] = t
	}
	for _, number := range []int{args.Select, args.Close} {
		if _, ok := numbered[number]; !ok {
			return tool.Result{}, fmt.Errorf("there is no tab %d; browser_tabs with no arguments lists them", number)
		}
	}
	if t := numbered[args.Select]; t != nil {
		b.update(func() { b.current = t })
		t.post("Page.bringToFront", nil)
	}
	if t := numbered[args.Close]; t != nil {
		b.post("Target.closeTarget", params{"targetId": t.target})
		if !b.await(ctx, 10*time.Second, func() bool { return b.tabOf(t.target) == nil }) {
			return tool.Result{}, fmt.Errorf("tab %d did not close", t.number)
		}
	}
	a.quiet = b.front() == a.tab
	lines := get(b, func() (lines []string) {
		for _, t := range b.tabs {
			mark := map[bool]string{true: " (current)"}[t == b.current]
			lines = append(lines, fmt.Sprintf("%d%s: %s %q", t.number, mark, clip(b.vault.redact(t.url), 200), clip(b.vault.redact(t.title), 100)))
		}
		return lines
	})
	return tool.Result{Text: asData(strings.Join(lines, "\n"))}, nil
}
