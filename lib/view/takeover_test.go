package view

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

func TestAPersonTakesOverVimWhileTheAgentWaits(t *testing.T) {
	world := testkit.NewWorld(t)
	model := testkit.NewModel(t, `call bash {"command":"vim -u NONE -i NONE -n notes"}

		wait `+world.Path("go")+`
		call bash {"command":"cat notes"}

		say Thanks.`)
	world.Env = append(world.Env, model.Env()...)
	world.Daemon()
	browser := chromium.Launch(t)
	page := browser.Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 900)
	page.Submit("textarea", "edit")
	page.Click(".terminal[data-state=prompting] [data-action=seize]")
	page.Await(`document.activeElement.dataset.seat == "terminal"`)
	world.Write("go", "")
	session := world.Last()
	world.AwaitEvent(session, event.AssistantMessage, 2)

	testkit.Must(t, page.InsertText("iby hand é"))
	testkit.Must(t, page.Keyboard.Type(input.Escape))
	page.AwaitText(".painted .reverse", "é")
	testkit.Must(t, page.InsertText(":w"))
	testkit.Must(t, page.Keyboard.Type(input.Enter))
	testkit.Await(t, "the file", func() bool { return world.Read("notes") == "by hand é\n" })
	if calls := testkit.Events(session, event.ToolCall); len(calls) != 1 {
		t.Errorf("the agent made %d calls, and did not wait", len(calls))
	}
	page.Click("[data-held] .keys button")
	page.AwaitText(".prose", "Thanks")
	if told := model.Requests()[2]; !strings.Contains(told.Last(), "has handed it back") || !strings.Contains(told.Body, `"by hand é"`) {
		t.Errorf("the model was told %s", told.Last())
	}
	awaitState(page, "done")
	checkSameThread(t, browser, page)
}

// loginSite has a password field at a known place, and says whether it got the right one.
func loginSite(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if r.FormValue("password") == "corr€ct-horse" {
			fmt.Fprint(w, "<title>Account</title><h1>Welcome back</h1>")
			return
		}
		fmt.Fprint(w, `<title>Sign in</title><form method=post><input type=password name=password aria-label=Password
			style="position:absolute; left:540px; top:330px; width:200px; height:60px"><button>Sign in</button></form>`)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

const offline = `AGENT_BROWSER_FLAGS='--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'`

func TestAPersonTypesAPasswordIntoTheAgentsBrowser(t *testing.T) {
	model := testkit.NewModel(t, `call browser_navigate {"url":"`+loginSite(t)+`"}
		call browser_handoff {"reason":"Please sign in"}

		call browser_snapshot {}

		say Signed in.

		say Noted.`)
	world := testkit.NewWorld(t, append(model.Env(), offline)...)
	world.Daemon()
	browser := chromium.Launch(t)
	page := browser.Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 900)
	page.Submit("textarea", "sign in")
	page.Await(`document.querySelector(".seat img")?.naturalWidth`)
	awaitState(page, "waiting")
	page.Click(".seat") // its middle, where the field is
	testkit.Must(t, page.InsertText("corr€ct-horsex"))
	testkit.Must(t, page.Keyboard.Type(input.Backspace, input.Enter))
	page.Await(`document.querySelector(".seat img")?.alt == "Account"`)
	page.Click("[data-action=release]")
	page.AwaitText(".prose", "Signed in.")
	awaitState(page, "done")
	checkSameThread(t, browser, page)
	if told := model.Requests()[2].Body; !strings.Contains(told, "Welcome back") || strings.Contains(told, "ct-horse") {
		t.Errorf("the model was told %s", told)
	}

	// A person can also take it unasked, between turns, and the strip shows where they clicked.
	page.Await(`document.querySelector(".strip .click")`)
	page.Click(".screen:not(.older) .seize")
	page.Submit("form.address input", loginSite(t))
	page.Await(`document.querySelector(".seat img")?.alt == "Sign in"`)
	page.Click("[data-action=release]")
	page.Await(`!document.querySelector("[data-held]")`)
	page.Submit("#composer textarea", "go on")
	page.AwaitText(".prose", "Noted.")
	if told := model.Requests()[3].Last(); !strings.Contains(told, "handed it back") {
		t.Errorf("the model was told %s", told)
	}
	world.Run("agent-log", "verify")
	if found := testkit.FilesHolding(filepath.Dir(world.Work), "ct-horse"); len(found) > 0 {
		t.Errorf("the password is in %v", found)
	}
}
