package view

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

const threadHTML = `document.querySelector("#thread").innerHTML`

func awaitState(page *chromium.Page, state string) {
	page.Await(`document.querySelector("#head")?.dataset.state == "` + state + `"`)
}

// checkSameThread compares a page that watched with one that is opened now.
func checkSameThread(t *testing.T, browser *chromium.Browser, live *chromium.Page) {
	t.Helper()
	later := browser.Open(live.Value("location.href"), 1200, 800)
	defer later.Close()
	if watched, opened := live.Value(threadHTML), later.Value(threadHTML); watched != opened || !strings.Contains(opened, "card") {
		t.Errorf("the page that watched holds:\n%s\n\nand the one opened afterwards:\n%s", watched, opened)
	}
	if problems := append(live.Errors(), later.Errors()...); len(problems) > 0 {
		t.Errorf("the pages reported %q", problems)
	}
}

func TestFromFirstRunToAFinishedTask(t *testing.T) {
	world := testkit.NewWorld(t)
	model := testkit.NewModel(t, `say OK

		think Let me see.
		say I will **look**
		wait `+world.Path("go")+`
		say " first."
		call bash {"command":"printf '\\e[32mearly\\e[m\\n'; until test -e more; do sleep 0.02; done; seq 400"}

		call patch_file {"path":"main.go","old":"old","new":"fresh"}
		call read_file {"path":"missing"}
		call bash {"command":"rm go"}

		say Half a
		cut

		say "All done:\n\n~~~go\nfunc main() {}\n~~~"`)
	model.Key = "sk-viewer-0123456789abcdef"
	world.Write("main.go", "package old\n")
	world.Daemon()
	browser := chromium.Launch(t)
	page := browser.Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 800)

	page.Fill("[name=base_url]", model.URL)
	page.Fill("[name=key]", "sk-wrong-0123456789")
	page.Submit("[name=model]", "scripted")
	page.AwaitText("#model .problem", "key was not accepted")
	if saved := world.Run("agent-config", "get", "model"); saved != "" {
		t.Errorf("%q was saved before it worked", saved)
	}
	page.Submit("[name=key]", model.Key)
	page.AwaitText("h1", "What should we work on?")

	page.Submit("textarea", "Do the task")
	page.AwaitText(".assistant[data-state=running] strong", "look")
	world.Write("go", "")
	page.AwaitText(".terminal[data-state=running] .f2", "early")
	page.Submit("textarea", "and be quick")
	page.AwaitText(".queued", "and be quick")
	world.Write("more", "")
	page.AwaitText(".row.added", "package fresh")
	page.Click(".approval [value=always]")
	page.AwaitText(".prose .t-keyword", "func")
	awaitState(page, "done")
	checkSameThread(t, browser, page)

	if steered := model.Requests()[2].Last(); steered != "and be quick" || world.Run("agent-config", "rules") != "rm" {
		t.Errorf("the model was last told %q", steered)
	}
	page.Await(`(s => s.scrollTop > 0 && s.scrollHeight - s.scrollTop - s.clientHeight < 3)(document.querySelector("#scroller"))`)
	if all := page.Value(`fetch(document.querySelector(".gap a").href).then(r => r.text())`); strings.Count(all, "\n") != 401 {
		t.Errorf("the whole output is %.40q", all)
	}
	if source := page.Value("fetch(location.href).then(r => r.text())"); source == "" || strings.Contains(source, model.Key) {
		t.Error("the key reached the browser")
	}
}

func TestThePageMissesAndRepeatsNothingAcrossRestarts(t *testing.T) {
	world := testkit.NewWorld(t)
	daemon, viewer, browser := world.Daemon(), world.Viewer("127.0.0.1:0"), chromium.Launch(t)
	page := browser.Open(viewer.SignIn, 1200, 800)
	page.Submit("textarea", "!echo before; until test -e go; do sleep 0.02; done; echo after")
	page.AwaitText(".output", "before")
	page.Value("window.neverReloaded = true")
	session := world.Last()

	testkit.Stop(viewer.Cmd, syscall.SIGKILL)
	page.AwaitText("#offline", "Reconnecting")
	world.Write("go", "")
	for i := range 6 {
		world.Run("agent-run", "--detach", "--session", session.ID, fmt.Sprint("!echo missed ", i))
	}
	world.Run("agent-run", "--detach", "--session", session.ID, "!rm go")
	world.AwaitEvent(session, event.ApprovalRequest, 1)
	world.Viewer(viewer.Address)
	awaitState(page, "waiting")
	checkSameThread(t, browser, page)

	testkit.Stop(daemon, syscall.SIGKILL)
	page.AwaitText("#tray", "agentd is not running")
	page.AwaitText(".terminal[data-state=interrupted]", "rm go")
	world.Daemon()
	page.AwaitText(".end", "ended without warning")
	page.Submit("textarea", "!echo running; sleep 600")
	page.AwaitText(".output", "running")
	page.Click("#stop")
	awaitState(page, "stopped")
	checkSameThread(t, browser, page)
	if page.Value("window.neverReloaded") != "true" {
		t.Error("the page reloaded")
	}
}

func TestADoubleClickAnswersOneQuestion(t *testing.T) {
	world := testkit.NewWorld(t, testkit.NewModel(t, `call bash {"command":"rm -f a"}`+"\n"+`call bash {"command":"rm -f b"}`).Env()...)
	world.Daemon()
	page := chromium.Launch(t).Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 800)
	page.Submit("textarea", "go")
	page.Click("[data-call=c1] [value=allow]")
	page.Await(`document.querySelector("[data-call=c2] [value=allow]")?.dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 2}))`)
	page.Click("#stop")
	awaitState(page, "stopped")
	if answers := testkit.Events(world.Last(), event.ApprovalAnswer); len(answers) != 1 {
		t.Errorf("%d questions were answered", len(answers))
	}
}

func TestAPersonTypesAPasswordThatNoFileHolds(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Daemon()
	page := chromium.Launch(t).Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 800)
	page.Submit("textarea", `!read -sp 'Password: ' x; read -p "${#x} letters. Go? " y; echo "got $y"`)
	page.Submit(".keys [type=password]", "correct-horse")
	page.AwaitText(".output", "13 letters")
	page.Submit(".keys input", "yes")
	page.AwaitText(".terminal[data-state=done] .output", "got yes")
	if found := testkit.FilesHolding(string(world.State), "correct-horse"); len(found) > 0 {
		t.Errorf("the password is in %v", found)
	}
}

func TestTextFromModelsAndToolsIsInert(t *testing.T) {
	stranger := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page fetched %s", r.URL) }))
	defer stranger.Close()
	tag := "<img src=x onerror=window.owned=1>"
	reply := fmt.Sprintf("%s <script>window.owned=1</script>\n\n<div onclick=x>b</div>\n\n[a](javascript:alert(1)) [b](JaVa&#115;cript:x) <javascript:x> [c](data:text/html,x) "+
		"[d](/api/sessions) ![e](%s/pixel) [fine](https://example.com)\n\n```\"><b>\n</code>%[1]s\n```", tag, stranger.URL)
	model := testkit.NewModel(t, fmt.Sprintf("think %s\n"+`call write_file {"path":"%[1]s.html","content":"%[1]s"}`+"\n"+
		`call bash {"command":"echo '%[1]s'; printf '\\e]8;;javascript:x\\alink'"}`+"\ncall <b>tool {\"%[1]s\":1}\n\nsay %q", tag, reply))
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", tag)
	viewer := world.Viewer("127.0.0.1:0")
	page := chromium.Launch(t).Open(viewer.Origin+"/s/"+world.Last().ID+"?token="+viewer.Token, 1200, 800)
	for _, place := range []string{"#sessions", "#head h1", ".bubble", ".file header", ".row", ".command", ".output", ".prose p", ".prose pre"} {
		page.AwaitText(place, tag)
	}
	links := page.Value(`[...document.querySelectorAll("#thread [href]:not(use, .mark)")].map(a => a.href)`)
	live := page.Value(`document.querySelectorAll("body :is(img, script, b, [onerror], [onclick], [style])").length + ":" + window.owned`)
	if links != stranger.URL+"/pixel,https://example.com/" || live != "0:undefined" {
		t.Errorf("the page has the links %s, and %s live elements", links, live)
	}
	// The policy stands behind the escaping.
	page.Value(`document.body.insertAdjacentHTML("beforeend", '<img src="` + stranger.URL + `" onerror="window.owned=1">')`)
	testkit.Await(t, "the policy to object twice", func() bool { return len(page.Errors()) >= 2 })
	if page.Value("window.owned") != "undefined" {
		t.Error("an inline handler ran")
	}
}

func TestALongThreadOpensAtItsEndAndLeavesAReaderAlone(t *testing.T) {
	model := testkit.NewModel(t, strings.Repeat("call list_dir {}\n", 150)+"\nsay The end.")
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", "the start")
	viewer := world.Viewer("127.0.0.1:0")
	page := chromium.Launch(t).Open(viewer.Origin+"/s/"+world.Last().ID+"?token="+viewer.Token, 1200, 800)
	page.Await(`document.querySelectorAll(".card").length == 100 && scroller.scrollTop > 1000`)
	page.Click("#earlier")
	page.Await(`document.querySelectorAll(".card").length == 152 && earlier.hidden && !latest.hidden`)
	const where = `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(Math.round(thread.children[52].getBoundingClientRect().top)))))`
	place := page.Value(where)
	world.Run("agent-run", "--session", "last", "!echo from the terminal")
	page.AwaitText(".output", "from the terminal")
	if now := page.Value(where); now != place || len(place) > 3 {
		t.Errorf("the reader was moved from %s to %s", place, now)
	}
}
