package view

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

// openSession shows the newest session of a world.
func openSession(t *testing.T, world *testkit.World) (*chromium.Browser, *chromium.Page) {
	viewer, browser := world.Viewer("127.0.0.1:0"), chromium.Launch(t)
	return browser, browser.Open(viewer.Origin+"/s/"+world.Last().ID+"?token="+viewer.Token, 1200, 800)
}

func TestThePastLooksAsItDidLiveAndWorksByKeyboard(t *testing.T) {
	model := testkit.NewModel(t, `call bash {"command":"echo early; until test -e go; do sleep 0.02; done; echo late"}
		call write_file {"path":"a.txt","content":"one\n"}

		say Finished.`)
	world := testkit.NewWorld(t, model.Env()...)
	world.Daemon()
	world.Run("agent-run", "--detach", "go")
	browser, page := openSession(t, world)
	page.AwaitText(".output", "early")
	then, seq := page.Value(threadHTML), page.Value("scrub.max")
	world.Write("go", "")
	awaitState(page, "done")
	now := page.Value(threadHTML)
	press := func(keys ...input.Key) {
		testkit.Must(t, page.KeyActions().Press(keys[:len(keys)-1]...).Type(keys[len(keys)-1]).Do())
	}

	page.Value("scrub.focus(), scrub.value = " + seq + ", scrub.dispatchEvent(new Event('input'))")
	page.Await("document.querySelector('.past .keys[inert]')")
	if past := strings.ReplaceAll(page.Value(threadHTML), ` inert=""`, ""); past != then {
		t.Errorf("then the page held:\n%s\nbut the timeline shows:\n%s", then, past)
	}
	press(input.ArrowRight)
	page.AwaitText(".output", "late")
	press(input.ArrowLeft)
	page.Await("!document.querySelector('.output').innerText.includes('late') && scrub.value == " + seq)
	press(input.ShiftLeft, input.ArrowRight)
	page.Await("document.querySelector('.edit') && !thread.innerText.includes('Finished')")
	page.Click("#range")
	page.Await("!document.querySelector('.terminal').checkVisibility() && document.querySelector('.edit').checkVisibility()")
	page.Value("scrub.focus()")
	press(input.End)
	page.Await("!document.querySelector('.past')")
	press(input.Space)
	page.Await("document.querySelector('.past')")
	page.Await("!document.querySelector('.past') && play.ariaPressed == 'false'")
	if page.Value(threadHTML) != now {
		t.Error("playing to the end did not come back to the live thread")
	}
	world.Run("agent-run", "--session", "last", "!echo afterwards")
	page.AwaitText(".output", "afterwards")
	awaitState(page, "done")
	checkSameThread(t, browser, page)
}

func TestSearchChangesAndLinksLeadToTheirCards(t *testing.T) {
	model := testkit.NewModel(t, `call bash {"command":"echo a $((6*7)) needle '<b>'"}
		call write_file {"path":"a.txt","content":"one\ntwo\n"}
		call patch_file {"path":"a.txt","old":"two","new":"three"}
		`+strings.Repeat("call list_dir {}\n", 120)+"\nsay Finished.")
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", "!echo another 42 NEEDLE")
	world.Run("agent-run", "go")
	_, page := openSession(t, world)
	page.Click("#head a[href$=changes]")
	page.AwaitText(".change", "last of 2 edits")
	if rows := page.Value(`[...document.querySelectorAll(".row")].map(r => r.innerText.replace(/\s+/g, ""))`); rows != "1+one,2+three" {
		t.Errorf("the changes are %s", rows)
	}
	page.Submit("#rail [name=q]", "42 needle")
	page.Await(`document.querySelectorAll(".found").length == 2`)
	page.AwaitText(".found li", "a 42 needle <b>")
	page.Click(".found li a")
	// That card is older than those that a page opens with.
	page.Await(`document.querySelector(".past .terminal[data-state=done]:last-child")?.innerText.includes("42 needle")`)
	page.Click(".terminal .mark")
	page.Await(`location.hash == "#" + document.querySelector(".terminal").id`)
	page.Click("[popovertarget=menu]")
	page.Click("#menu a[href^='/search']")
	page.Submit(".find [name=q]", "needle")
	page.Await(`document.querySelectorAll(".found").length == 1 && document.querySelectorAll(".found li").length == 2`)
}

func TestRenamingPinningAndDeleting(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Daemon()
	world.Run("agent-run", "!echo older")
	session := world.Last()
	_, page := openSession(t, world)
	world.Run("agent-run", "!echo newer")
	choose := func(item string) {
		page.Click("[popovertarget=menu]")
		page.Click("#menu " + item)
	}
	choose("[value=rename]")
	page.Submit("#rename input", "A <better> name")
	choose("[data-action=pin]")
	page.Await(`document.querySelector("#sessions li:first-child:has(.pinned)")?.innerText.includes("A <better> name") && document.title.includes("better")`)
	world.AwaitEvent(session, event.SessionConfig, 2)
	if listed := world.Run("agent-log", "ls", "--json"); !regexp.MustCompile(`"title":"A <better> name".*"pinned":true`).MatchString(listed) {
		t.Errorf("agent-log lists %s", listed)
	}
	choose("[value=remove]")
	page.Click("#remove .danger")
	testkit.Await(t, "its removal", func() bool { return !session.Exists() })
	page.Await(`document.querySelectorAll("#sessions a").length == 1 && location.pathname == "/"`)
}

func TestFilesGoWithAMessageAndAQueuedOneCanBeCancelled(t *testing.T) {
	model := testkit.NewModel(t, `call bash {"command":"echo busy; until test -e go; do sleep 0.02; done"}`+"\n\nsay Seen.")
	world := testkit.NewWorld(t, model.Env()...)
	world.Env = append(world.Env, "TMPDIR="+t.TempDir())
	world.Daemon()
	var picture bytes.Buffer
	testkit.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 30, 20))))
	page := chromium.Launch(t).Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 800)
	transfer := func(name, content string) string {
		return fmt.Sprintf("(d => (d.items.add(new File([Uint8Array.from(%q.match(/../g), h => parseInt(h, 16))], %q)), d))(new DataTransfer())", hex.EncodeToString([]byte(content)), name)
	}
	page.Value(`composer.dispatchEvent(new ClipboardEvent("paste", {clipboardData: ` + transfer("shot.png", picture.String()) + `}))`)
	for name, content := range map[string]string{"notes.txt": "\ufeffsome notes\r\n", "../a.zip": "PK\x00\xff", "unwanted": "x"} {
		page.Value(`document.dispatchEvent(new DragEvent("drop", {dataTransfer: ` + transfer(name, content) + `}))`)
	}
	page.Click("[aria-label='Remove unwanted']")
	page.Submit("textarea", "look")
	testkit.Must(t, page.Keyboard.Type(input.Enter)) // twice, by accident
	page.Await(`document.querySelector(".bubble img")?.naturalWidth == 30`)
	page.AwaitText(".output", "busy")
	first := model.Requests()[0].Body
	for _, want := range []string{"data:image/png", `The file notes.txt:\nsome notes\n`, "The file a.zip, of 4 bytes, is at "} {
		if !strings.Contains(first, want) || strings.Contains(first, "unwanted") {
			t.Errorf("the model was not sent %q, or was sent the unwanted file", want)
		}
	}

	page.Submit("textarea", "a mistake")
	page.Click(".queued [data-action=cancel]")
	world.AwaitEvent(world.Last(), event.UserCancel, 2)
	page.Await(`!document.querySelector(".queued")`)
	page.Value(`Object.defineProperty(document, "hidden", {value: true})`)
	world.Write("go", "")
	page.Await(`document.title.startsWith("Done: ") && document.querySelector("link[rel=icon]").href.includes("done")`)
	if strings.Contains(model.Requests()[1].Body, "a mistake") {
		t.Error("the cancelled message was sent")
	}
	session := world.Last()
	uploads, err := session.Uploads()
	if messages := testkit.Events(session, event.UserMessage); err != nil || len(messages) != 1 || len(testkit.FilesHolding(uploads, "PK")) != 1 {
		t.Errorf("%d messages were sent; %v", len(messages), err)
	}
	if world.Run("agent-log", "rm", session.ID); len(testkit.FilesHolding(uploads, "PK")) > 0 {
		t.Error("the upload outlived its session")
	}
}
