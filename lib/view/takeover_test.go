package view

import (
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
