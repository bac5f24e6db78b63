package view

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

// addFilm appends a browser's call whose pictures have these widths. One of 0 has been lost.
func addFilm(t *testing.T, session store.Session, call, title string, widths ...int) {
	events := []event.Event{{Type: event.ToolCall, Tool: "browser_click"}}
	for _, width := range widths {
		blob := store.Sum(nil)
		if width > 0 {
			var picture bytes.Buffer
			err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 9)))
			testkit.Must(t, err)
			blob, err = session.PutBlob(picture.Bytes())
			testkit.Must(t, err)
		}
		events = append(events, event.Event{Type: event.ScreenFrame, Blob: blob, Screen: event.Screen{Title: title, URL: "javascript:x"}})
	}
	for _, e := range append(events, event.Event{Type: event.ToolResult, Text: title}) {
		e.Call, e.Time = call, event.Now()
		testkit.Must(t, store.AppendJSON(session.Events, &e))
	}
}

func TestAnExportOpensOfflineAndIsInert(t *testing.T) {
	t.Parallel()
	stranger := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the export fetched %s", r.URL) }))
	defer stranger.Close()
	tag := "<img src=x onerror=window.owned=1>"
	reply := fmt.Sprintf("%s </style></script><script>window.owned=1</script>\n\n[a](javascript:alert(1)) [d](/api/sessions) ![e](%s/pixel)", tag, stranger.URL)
	world := testkit.NewWorld(t, testkit.NewModel(t, fmt.Sprintf(`call write_file {"path":"%[1]s.html","content":"%[1]s"}`+"\n"+
		`call bash {"command":"seq 900; echo '%[1]s'"}`+"\n\nsay %q", tag, reply)).Env()...)
	world.Run("agent-run", tag)
	session := world.Last()
	addFilm(t, session, "f1", tag, 11, 0, 12)
	addFilm(t, session, "f2", tag, 12, 13)
	world.Daemon()
	world.Run("agent-run", "--detach", "--session", session.ID, "!rm x")
	world.AwaitEvent(session, event.ApprovalRequest, 1)

	file := world.Run("agent-replay", "--format", "html", "last")
	testkit.Must(t, os.WriteFile(world.Path("out.html"), []byte(file), 0o600))
	browser := chromium.Launch(t)
	page := browser.Open("file://"+world.Path("out.html"), 1200, 800)
	for _, place := range []string{"h1", ".bubble", ".file header", ".row", ".command", ".output", ".prose", ".address"} {
		page.AwaitText(place, tag)
	}
	page.AwaitText(".lost", "no longer kept")
	page.AwaitText(".approval", "Allow this?")
	links := page.Value(`[...document.querySelectorAll("[href]:not([href^='#'])")].map(a => a.href)`)
	live := page.Value(`document.querySelectorAll("form, input, textarea, button:not(.strip *), [onerror], [style], img:not([src^='data:'])").length + ":" + window.owned`)
	if links != stranger.URL+"/pixel" || live != "0:undefined" || strings.Count(file, "data:image/png") != 3 || len(page.Errors()) > 0 {
		t.Errorf("it has the links %s, %s live elements, %d pictures and the errors %q", links, live, strings.Count(file, "data:image/png"), page.Errors())
	}
	shown := func(call string, width int) {
		page.Await(fmt.Sprintf(`(i => i.checkVisibility() && i.naturalWidth == %d)(document.querySelector("[data-call=%s] .stage img"))`, width, call))
	}
	press(t, page, "[data-call=f1] .strip button", input.Enter)
	shown("f1", 11)
	page.Click("[data-call=f2] .strip button")
	shown("f2", 12)

	// The policy stands behind the escaping.
	page.Value(`document.body.insertAdjacentHTML("beforeend", '<img src="` + stranger.URL + `" onerror="window.owned=1">')`)
	testkit.Await(t, "the policy to object twice", func() bool { return len(page.Errors()) >= 2 })
	if page.Value("window.owned") != "undefined" {
		t.Error("an inline handler ran")
	}

	page = browser.Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 800)
	for _, format := range []string{"html", "md"} {
		got := page.Value(`fetch("/api/sessions/` + session.ID + `/export/` + format + `").then(async r => r.headers.get("Content-Disposition") + "\n" + await r.text())`)
		if want := "attachment; filename=agent-" + session.ID + "." + format + "\n" + world.Run("agent-replay", "--format", format, "last"); strings.TrimSpace(got) != want {
			t.Errorf("the %s download is not what agent-replay writes: %.200s", format, got)
		}
	}
}
