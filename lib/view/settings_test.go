package view

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"

	"agentd/lib/bill"
	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

func openSettings(t *testing.T, world *testkit.World, path string) (*chromium.Page, testkit.Viewer) {
	viewer := world.Viewer("127.0.0.1:0")
	page := chromium.Launch(t).Open(viewer.SignIn, 1200, 900)
	testkit.Must(t, page.Navigate(viewer.Origin+path))
	page.Await(`document.readyState == "complete" && window.settings`)
	t.Cleanup(func() {
		if problems := page.Errors(); len(problems) > 0 {
			t.Errorf("the page reported %q", problems)
		}
	})
	return page, viewer
}

// press tabs to an element and presses keys there, as somebody with no mouse does.
func press(t *testing.T, page *chromium.Page, selector string, keys ...input.Key) {
	t.Helper()
	page.Await("document.readyState == 'complete' && document.querySelector(`" + selector + "`) && !document.querySelector('[aria-busy]')")
	for tabs := 0; page.Value("document.activeElement.matches(`"+selector+"`)") != "true"; tabs++ {
		if testkit.Must(t, page.Keyboard.Type(input.Tab)); tabs > 100 {
			t.Fatalf("the keyboard cannot reach %s", selector)
		}
	}
	testkit.Must(t, page.Keyboard.Type(keys...))
}

func awaitConfig(t *testing.T, world *testkit.World, want string, args ...string) {
	t.Helper()
	testkit.Await(t, "agent-config "+strings.Join(args, " ")+" to print "+want, func() bool { return world.Run("agent-config", args...) == want })
}

func checkUnseen(t *testing.T, page *chromium.Page, secret string) {
	t.Helper()
	source := page.Value(`fetch(location.href).then(r => r.text()).then(t => t + document.body.innerHTML + [...document.querySelectorAll("input")].map(i => i.value))`)
	if source == "" || strings.Contains(source, secret) {
		t.Errorf("%s is on the page", secret)
	}
}

func TestAProviderIsConnectedAndUsedWithNoRestart(t *testing.T) {
	t.Parallel()
	router, other := testkit.NewModelOn(t, "openrouter", "say OK\n\nsay From the router."), testkit.NewModelOn(t, "anthropic", "say From the environment.")
	world := testkit.NewWorld(t, append(other.Connect(), "AGENT_OPENROUTER_BASE_URL="+router.URL)...)
	world.Daemon()
	page, viewer := openSettings(t, world, "/settings?provider=openrouter")
	page.AwaitText(".current", "Anthropic, with the key in ANTHROPIC_API_KEY")

	page.Submit("#connect [name=key]", "sk-wrong-0123456789")
	page.AwaitText("#connect .problem", "key was not accepted")
	if found := testkit.FilesHolding(string(world.State), "sk-wrong"); len(found) > 0 || strings.Contains(page.Value("settings.innerText"), "sk-wrong") {
		t.Errorf("the wrong key was echoed, or saved in %v", found)
	}
	page.Submit("#connect [name=key]", router.Key)
	page.AwaitText("#said", "Pick another model")
	page.AwaitText("#connect", "A saved key is in force")
	page.AwaitText(".model-row:has([value=scripted])", "$15.00")
	page.AwaitText(".model-row:has([value=router])", "unknown")
	press(t, page, "#refresh button", input.Enter)
	page.AwaitText("#said", "up to date")
	press(t, page, ".models :checked", input.ArrowDown, input.ArrowDown, input.Enter)
	page.AwaitText(".current", "OpenRouter, with the saved key")
	page.Click("#connect .primary")
	page.AwaitText("#said", "It works")
	checkUnseen(t, page, router.Key)
	checkUnseen(t, page, other.Key)
	if answer := world.Run("agent-run", "hello"); answer != "From the router." {
		t.Errorf("the chosen model said %q", answer)
	}

	press(t, page, ".current select", input.Home)
	page.AwaitText(".current", "Automatic takes")
	page.Value("window.confirm = () => true")
	page.Click("[data-route=forget-key] button")
	page.AwaitText("#connect", "No key is saved")

	// A vendor's key in the environment needs no first run.
	testkit.Must(t, page.Navigate(viewer.Origin))
	page.AwaitText("h1", "What should we work on?")
	page.Submit("textarea", "hello")
	page.AwaitText(".prose", "From the environment.")
}

func TestToolsSecretsAndInstructionsAreThoseOfAgentConfig(t *testing.T) {
	t.Parallel()
	world := testkit.NewWorld(t, "AGENT_TOOLS_WEB=off")
	page, _ := openSettings(t, world, "/settings/tools")
	page.AwaitText("#group-web", "Set by AGENT_TOOLS_WEB")
	press(t, page, "#group-sh select", input.End)
	awaitConfig(t, world, "ask", "get", "approval.sh")
	press(t, page, "#group-sh [role=switch]", input.Space)
	page.AwaitText("#group-sh .tag", "Off")
	press(t, page, "#group-sh [role=switch]", input.Space)
	page.AwaitText("#group-sh .names", "bash")
	page.Submit("#allow [name=rule]", " git   push")
	awaitConfig(t, world, "git push", "rules")
	press(t, page, "[data-route=disallow] button", input.Enter)
	page.AwaitText(".none", "No rules")
	page.Await(`document.activeElement.matches("section")`)

	press(t, page, ".tabs [href$=secrets]", input.Enter)
	page.Fill("#secret [name=name]", "not a name")
	page.Fill("#secret [name=value]", "hunter2-hunter2")
	page.Submit("#secret [name=sites]", "shop.example.com, http://b.example.com")
	page.AwaitText("#secret .problem", "letters, digits")
	page.Submit("#secret [name=name]", "SHOP")
	page.AwaitText(".items", "https://shop.example.com, http://b.example.com")
	checkUnseen(t, page, "hunter2")
	page.Value("window.confirm = () => true")
	page.Click(".items button")
	awaitConfig(t, world, "", "secrets")

	press(t, page, ".tabs [href$=instructions]", input.Enter)
	for _, text := range []string{"Be brief.", "</textarea><b>Be\nbold."} {
		page.Fill("textarea", text)
		press(t, page, "#settings .primary", input.Enter)
		awaitConfig(t, world, text, "instructions")
		page.Await(`!document.querySelector("[aria-busy], b")`)
	}
	world.Write("elsewhere", "Changed elsewhere.")
	world.Run("agent-config", "instructions", world.Path("elsewhere"))
	page.Click("#settings .primary")
	page.AwaitText(".problem", "has changed since")
	awaitConfig(t, world, "Changed elsewhere.", "instructions")
}

func TestATokenIsShownOnceWithItsCode(t *testing.T) {
	t.Parallel()
	world := testkit.NewWorld(t)
	page, _ := openSettings(t, world, "/settings/tokens")
	page.AwaitText("#token .banner", "no QR code")
	world.Run("agent-config", "set", "public_url", "https://agent.example.com")
	page.Submit("#token [name=name]", "phone")
	page.Await(`issued.open && issued.querySelector("svg.qr") && !document.querySelector("[aria-busy]")`)
	secret := page.Value(`issued.querySelector("input").value`)
	status := func(path string) string {
		return page.Value(`fetch("` + path + `", {credentials: "omit", headers: {Authorization: "Bearer ` + secret + `"}}).then(r => r.status)`)
	}
	if got := status("/api/sessions") + " " + status("/settings"); got != "200 403" {
		t.Errorf("an ops token got %s", got)
	}
	testkit.Must(t, page.Keyboard.Type(input.Escape))
	page.Await("!issued.firstChild")
	checkUnseen(t, page, secret)
	page.Submit("#token [name=name]", "phone")
	page.AwaitText("#token .problem", "phone")
	page.Value("window.confirm = () => true")
	press(t, page, ".items button", input.Enter)
	page.AwaitText(".none", "Only your own")
	if got := status("/api/sessions"); got != "401" {
		t.Errorf("a revoked token got %s", got)
	}
}

func TestBillingGoesDownToTurns(t *testing.T) {
	t.Parallel()
	world := testkit.NewWorld(t)
	world.Run("agent-run", "!echo '<b>dear</b>'")
	charge := func(id, session string, daysAgo, turn int, cost float64) bill.Charge {
		return bill.Charge{Time: event.Time{Time: time.Now().AddDate(0, 0, -daysAgo)}, Session: session,
			Usage: event.Usage{ID: id, Turn: turn, Provider: "openai", Model: "m", Input: 1000, Cost: &cost}}
	}
	last := world.Last().ID
	testkit.Must(t, bill.Append(world.State, charge("a", "gone", 40, 1, 100), charge("b", last, 0, 1, 1), charge("c", last, 0, 2, 2)))
	page, _ := openSettings(t, world, "/settings/billing")
	if got := page.Value(`[...document.querySelectorAll(".amount")].map(e => e.innerText)`); got != "$3.00,$3.00,$103.00" {
		t.Errorf("the totals are %s", got)
	}
	// The scale ends at $4, and only today has a bar.
	if got := page.Value(`[...document.querySelectorAll(".chart rect:not(.reach)")].map(e => parseInt(e.getAttribute("height")))`); got != strings.Repeat("0,", 29)+"75" {
		t.Errorf("the bars are %s", got)
	}
	page.Submit(".dollars", "1,500")
	page.AwaitText(".problem", "no comma")
	page.Submit(".dollars", "3.20")
	page.Await(`document.querySelector("progress.near")?.value == 0.9375`)
	press(t, page, ".tiles [href$=all]", input.Enter)
	page.AwaitText(".bill tr", "gone removed")
	page.AwaitText(".bill a", "<b>dear</b>")
	press(t, page, ".bill [href$='"+last+"']", input.Enter)
	page.AwaitText(".bill tr", "Turn 2")
	page.AwaitText(".bill tr:last-child", "$2.00")
}

func TestTheFirstRunCardConnectsAVendor(t *testing.T) {
	t.Parallel()
	vendor := testkit.NewModelOn(t, "gemini", "say OK\n\nsay Connected.")
	world := testkit.NewWorld(t, "AGENT_GEMINI_BASE_URL="+vendor.URL)
	page := chromium.Launch(t).Open(world.Viewer("127.0.0.1:0").SignIn, 1200, 900)
	press(t, page, ".presets [value='"+vendor.URL+"']", input.Enter)
	page.Await(`document.activeElement.name == "key" && document.querySelector("[name=model]").value.startsWith("gemini")`)
	testkit.Must(t, page.InsertText(vendor.Key))
	page.Submit("[name=model]", "scripted")
	page.AwaitText("h1", "What should we work on?")
	if answer := world.Run("agent-run", "hello"); answer != "Connected." {
		t.Errorf("the model said %q", answer)
	}
}

func TestACustomServerNeedsNoKeyAndBadSettingsAreShown(t *testing.T) {
	t.Parallel()
	server, world := testkit.NewModel(t, "say Local."), testkit.NewWorld(t)
	page, _ := openSettings(t, world, "/settings?provider=compatible")
	page.Click("#refresh button")
	page.AwaitText("#refresh .problem", "first")
	page.Submit("#connect [name=address]", server.URL+"/")
	page.Click(".models [value=scripted]")
	page.Click("#use .primary")
	page.AwaitText(".current h2", "scripted")
	if answer := world.Run("agent-run", "hello"); answer != "Local." {
		t.Errorf("the model said %q", answer)
	}
	testkit.Must(t, os.WriteFile(world.State.Join(".env"), []byte("AGENT_APPROVAL=never\n"), 0o600))
	page.Click(".tabs [href$=tools]")
	page.AwaitText("#settings > .banner", "must be one of")
	press(t, page, ".current select", input.End)
	page.Await(`document.querySelector("#settings > .banner").hidden`)
}
