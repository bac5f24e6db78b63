package browser

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"agentd/lib/tool"
)

const (
	maxConsoleLines = 100
	maxConsoleLine  = 4000
)

// request is one that a page has under way.
type request struct {
	label string
	began time.Time
	// awaited is when an action stops waiting for it.
	awaited time.Time
}

func (b *browser) onNetwork(name string, t *tab, e *details) {
	r := t.requests[e.RequestID]
	switch {
	case name == "requestWillBeSent" && len(t.requests) < 1000:
		r = &request{label: e.Request.Method + " " + clip(e.Request.URL, maxConsoleLine), began: time.Now()}
		// A worker's script has no loader, and its end is told elsewhere.
		if e.LoaderID != "" && (e.Type == "XHR" || e.Type == "Fetch" || e.Type == "Script" || e.Type == "Stylesheet") {
			r.awaited = r.began.Add(requestPatience)
		}
		t.requests[e.RequestID] = r
	case r == nil:
	case name == "responseReceived":
		if e.Type == "Document" && e.FrameID == t.target {
			t.status = e.Response.Status
		}
		if e.Response.Status >= 400 && !strings.HasSuffix(r.label, "/favicon.ico") {
			t.log(true, fmt.Sprintf("request %s: status %d", r.label, e.Response.Status))
		}
		fallthrough
	case name == "dataReceived":
		// A stream, or a body that the page never reads, has no end to wait for.
		if !r.awaited.IsZero() {
			r.awaited = time.Now().Add(400 * time.Millisecond)
		}
	case name == "loadingFailed" && !e.Canceled:
		t.log(true, fmt.Sprintf("request %s: %s", r.label, e.ErrorText))
		fallthrough
	case name == "loadingFailed", name == "loadingFinished":
		delete(t.requests, e.RequestID)
	}
}

func (b *browser) logConsole(t *tab, e *details) {
	words := make([]string, len(e.Args))
	for i, arg := range e.Args {
		words[i] = arg.String()
	}
	t.log(e.Type == "error" || e.Type == "assert", e.Type+" "+strings.Join(words, " "))
}

func (t *tab) log(failure bool, line string) {
	if failure {
		t.errors++
	}
	t.console = append(t.console[max(0, len(t.console)-maxConsoleLines+1):], clip(line, maxConsoleLine))
}

func (b *browser) readConsole(_ context.Context, a *action, _ struct{}) (tool.Result, error) {
	var lines []string
	b.update(func() { lines, a.tab.console, a.tab.errorsTold = a.tab.console, nil, a.tab.errors })
	size, first := 0, len(lines)
	for ; first > 0 && size < maxOutline; first-- {
		lines[first-1] = clip(b.vault.redactAll(lines[first-1]), 600)
		size += len(lines[first-1])
	}
	text := cmp.Or(strings.Join(lines[first:], "\n"), "Nothing since the last look.")
	if first > 0 || len(lines) == maxConsoleLines {
		text = "(Earlier messages are left out.)\n" + text
	}
	return tool.Result{Text: asData(text)}, nil
}
