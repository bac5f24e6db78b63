package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/config"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// How long an action waits for each thing that it may cause.
const (
	loadPatience     = 30 * time.Second
	requestPatience  = 5 * time.Second
	restPatience     = time.Second
	downloadPatience = time.Minute
	// callPatience is for a page whose script never yields.
	callPatience = 45 * time.Second
	maxWait      = 5 * time.Minute
)

var (
	errDialog  = errors.New("a dialog is open")
	errCrashed = errors.New("the page is lost; navigate to it again")
	errStuck   = errors.New("the page did not answer in time, so its script was stopped; if it stays stuck, close it with browser_tabs")
)

// action is a call in progress.
type action struct {
	*tool.Call
	cfg   *config.Config
	began time.Time
	// tab and url are where it began.
	tab      *tab
	url      string
	watchdog *time.Timer
	// showAll asks for the outline even of a page that is known, and reported lists refs that the result has told of.
	showAll  bool
	reported []string
	// quiet says that it turned out not to touch the page.
	quiet bool

	// The rest are under the browser's lock.
	interrupt context.CancelCauseFunc
	// popups counts the tabs that the page has asked for and that have yet to appear.
	popups    int
	popupURL  string
	uploading bool
	// click is what the page said of the last press of a button, and dragged what it has begun to drag.
	click   string
	dragged jsontext.Value
}

// manner is how a tool treats the page.
type manner int

const (
	// reads leaves the page as it is.
	reads manner = iota
	// acts is filmed, waits for what it caused, and reports what changed.
	acts
	// steers is acts for a tool that works while a dialog is open.
	steers
)

type step func(context.Context, *action) (tool.Result, error)

// perform runs one step on the current tab, and adds all that came of it to the result.
func (b *browser) perform(outer context.Context, a *action, how manner, do step) (tool.Result, error) {
	ctx, interrupt := context.WithCancelCause(outer)
	defer interrupt(nil)
	defer context.AfterFunc(b.wire.alive, func() { interrupt(errBrowserGone) })()
	if a.tab = b.front(); a.tab == nil {
		var err error
		if a.tab, err = b.openTab(ctx); err != nil {
			return tool.Result{}, err
		}
	}
	if how != steers && b.openDialog() != nil {
		return tool.Result{}, errors.New("nothing was done. " + b.openDialog().String())
	}
	a.began, a.interrupt, a.watchdog = time.Now(), interrupt, time.AfterFunc(callPatience, func() { interrupt(errStuck) })
	defer a.watchdog.Stop()
	b.update(func() { b.acting, a.url = a, a.tab.url })
	defer b.update(func() { b.acting = nil })
	if how == steers { // the last call's picture must be taken before its page goes
		b.camera.catchUp(ctx)
	}
	if how != reads {
		defer store.Signal(b.saveSoon)
		defer b.camera.roll(ctx, a.Call)()
		b.begin(a.tab)
	}
	result, err := do(ctx, a)
	var outcome string
	if err == nil && how != reads && !a.quiet {
		outcome, err = b.conclude(ctx, a)
	} else if how != reads && !a.quiet {
		b.camera.shoot(ctx, nil)
	}
	switch {
	case errors.Is(err, errDialog):
		b.camera.shoot(outer, nil)
		if open := b.openDialog(); open != nil {
			outcome = open.String()
		}
		result.Failed = result.Failed || how == reads
	case err != nil:
		if errors.Is(err, errStuck) {
			a.tab.post("Runtime.terminateExecution", nil)
		}
		result.Failed, outcome = true, err.Error()
	}
	result.Text = paragraphs(result.Text, b.news(a), outcome)
	return result, nil
}

func paragraphs(parts ...string) (text string) {
	for _, part := range parts {
		if part != "" {
			text += "\n" + part
		}
	}
	return strings.TrimPrefix(text, "\n")
}

func (b *browser) begin(t *tab) {
	for _, d := range b.documentsOf(t) {
		d.post("Runtime.evaluate", params{"expression": "agentd.begin()", "contextId": d.world})
	}
}

func (b *browser) conclude(ctx context.Context, a *action) (string, error) {
	b.settle(ctx, a)
	t := b.front()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	} else if t == nil {
		return "No tab is open now.", nil
	} else if b.openDialog() != nil {
		return "", errDialog
	}
	b.camera.finish(t)
	text, err := b.whatChanged(ctx, a, t)
	if err != nil && b.front() != t { // it closed itself meanwhile
		return b.conclude(ctx, a)
	}
	return text, err
}

// news takes the notes, and adds those on downloads and errors.
func (b *browser) news(a *action) (text string) {
	saved := b.collectDownloads(a)
	b.update(func() {
		if t := b.current; t != nil && t.errors > t.errorsTold {
			b.note("The page logged %d errors or failed requests; browser_console shows them.", t.errors-t.errorsTold)
			t.errorsTold = t.errors
		}
		text, b.notes = paragraphs(append(b.notes, saved...)...), nil
	})
	return text
}

func (b *browser) openDialog() *dialog {
	return get(b, func() *dialog {
		if b.current == nil {
			return nil
		}
		return b.current.dialog
	})
}

func (d *dialog) String() string {
	return fmt.Sprintf("A %s dialog is open; answer it with browser_dialog. It says:\n%s", d.kind, asData(clip(d.message, 2000)))
}

// arriving needs the lock. A request that the browser does not take up at once has come to nothing.
func (t *tab) arriving() bool {
	l := t.loads[t.target]
	return l != nil && !l.parsed && (l.started || time.Since(l.began) < time.Second)
}

// awaitDocument waits until a tab's document has been parsed. One that takes too long is stopped.
func (b *browser) awaitDocument(ctx context.Context, t *tab) {
	if !b.await(ctx, loadPatience, func() bool { return !t.arriving() || b.tabOf(t.target) == nil }) && ctx.Err() == nil {
		t.post("Page.stopLoading", nil)
		b.update(func() {
			clear(t.loads)
			b.note("The page had not arrived after %v, so loading was stopped.", loadPatience)
		})
	}
}

// outstanding names something that the action set off and that is not over. It needs the lock.
func (b *browser) outstanding(a *action) string {
	t := b.current
	if t == nil {
		return ""
	}
	for _, r := range t.requests {
		if r.began.After(a.began) && time.Now().Before(r.awaited) {
			return r.label
		}
	}
	for _, l := range t.loads {
		if l.began.After(a.began) && (time.Since(l.began) < time.Second || (l.started && time.Since(l.began) < requestPatience/2)) {
			return "the page"
		}
	}
	return ""
}

// settle waits for what an action caused: new tabs, loads, requests, timers, animations and downloads.
func (b *browser) settle(ctx context.Context, a *action) {
	deadline := time.Now().Add(requestPatience)
	for rounds := 0; ctx.Err() == nil; rounds++ {
		if !b.await(ctx, time.Second, func() bool { return a.popups <= 0 }) {
			b.update(func() { a.popups = 0 }) // it was blocked, or went to a tab that was open
		}
		t := b.front()
		if t == nil || b.openDialog() != nil {
			return
		}
		if get(b, t.arriving) {
			if b.awaitDocument(ctx, t); rounds < 3 {
				deadline = time.Now().Add(requestPatience)
				a.watchdog.Reset(callPatience)
			}
		}
		b.await(ctx, time.Until(deadline), func() bool { return b.outstanding(a) == "" })
		rested := b.rest(ctx, t)
		waiting := get(b, func() string { return b.outstanding(a) })
		if rested && waiting == "" && get(b, func() bool { return b.current == t && a.popups <= 0 }) {
			break
		} else if time.Now().After(deadline) {
			b.update(func() { b.note("Still loading: %s", clip(b.vault.redact(cmp.Or(waiting, "the page")), 200)) })
			break
		}
	}
	a.watchdog.Reset(downloadPatience + callPatience)
	b.await(ctx, downloadPatience, func() bool { return !b.downloading(a.began) })
}

// rest waits for the scripts of a tab and of the frames that the model has seen. It reports false if the page was left.
func (b *browser) rest(ctx context.Context, t *tab) bool {
	top, err := b.top(ctx, t)
	if err != nil {
		return false
	}
	documents := b.documentsOf(t)
	return len(gather(len(documents), func(i int) (bool, bool) {
		var page struct{ Title, URL string }
		if d := documents[i]; d != top && d.parent != nil {
			ctx, cancel := context.WithTimeout(ctx, restPatience+restPatience/2)
			defer cancel()
			_ = d.run(ctx, nil, "rest", restPatience.Milliseconds()) // a frame may go at any time
		} else if d == top && d.run(ctx, &page, "rest", restPatience.Milliseconds()) == nil {
			b.update(func() {
				if t.title = page.Title; d.present.Err() == nil && !strings.HasPrefix(page.URL, "chrome-error:") {
					t.url = page.URL
				}
			})
			return true, true
		}
		return false, false
	})) > 0
}
