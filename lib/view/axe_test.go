//go:build axe

// axe-core comes from npm, which make test does not need, so .ci/run runs this by itself.

package view

import (
	"os"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

// audit checks the page as it stands, on a desk in the light and on a phone in the dark.
func audit(t *testing.T, page *chromium.Page) {
	t.Helper()
	source, err := os.ReadFile(os.Getenv("AXE"))
	testkit.Must(t, err)
	_, err = proto.RuntimeEvaluate{Expression: string(source)}.Call(page)
	testkit.Must(t, err)
	for _, look := range []struct {
		width  int
		scheme string
	}{{390, "dark"}, {1440, "light"}} {
		testkit.Must(t, page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: look.width, Height: 900, DeviceScaleFactor: 1}))
		testkit.Must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{
			{Name: "prefers-color-scheme", Value: look.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
		}}.Call(page))
		verdict := page.Value(`axe.run().then(found => found.violations.map(v => v.id + ": " + v.nodes.map(n => n.target)).join("\n") || found.passes.length > 5)`)
		if verdict != "true" {
			t.Errorf("%s, %s: %s", page.Value("location.pathname"), look.scheme, verdict)
		}
	}
}

func TestAccessibility(t *testing.T) {
	model := testkit.NewModel(t, `think Hmm.
		say "A **reply** with [a link](https://example.com):\n\n~~~go\nfunc main() { print(1, \"a\") } // code\n~~~"
		call bash {"command":"seq 400; ls --color /; false"}
		call write_file {"path":"a.go","content":"package a // one\n"}
		call patch_file {"path":"a.go","old":"one","new":"two"}
		call read_file {"path":"missing"}
		call bash {"command":"read x"}
		call browser_navigate {"url":"`+loginSite(t)+`"}
		call bash {"command":"rm a.go"}
		call browser_handoff {}
		call ask_user {"question":"Which?","choices":["This"]}

		status 400 no`)
	world := testkit.NewWorld(t, offline)
	viewer := world.Viewer("127.0.0.1:0")
	page := chromium.Launch(t).Open(viewer.Origin, 1440, 900)
	visit := func(address string) {
		testkit.Must(t, page.Navigate(address))
		testkit.Must(t, page.WaitLoad())
		audit(t, page)
	}
	audit(t, page)
	visit(viewer.SignIn)
	world.Env = append(world.Env, model.Env()...)
	world.Daemon()
	page.Submit("textarea", "go")
	for _, next := range []string{".approval [value=allow]", ".screen [data-action=release]", ".question button", "[popovertarget=menu]", "[value=rename]", "#rename [type=button]"} {
		page.Await(`document.querySelector("` + next + `")`)
		audit(t, page)
		page.Click(next)
	}
	page.Value("scrub.value = 20, scrub.dispatchEvent(new Event('input'))")
	page.Await("document.querySelector('.past')")
	audit(t, page)
	id := world.Last().ID
	for _, path := range []string{"/s/" + id + "/changes", "/search?q=a"} {
		visit(viewer.Origin + path)
	}
	for _, route := range routes() {
		if path, ok := strings.CutPrefix(route.pattern, "GET /settings"); ok && !strings.Contains(path, "{") {
			visit(viewer.Origin + "/settings" + path)
		}
	}
	world.Write("export.html", world.Run("agent-replay", "--format", "html", id))
	visit("file://" + world.Path("export.html"))
}
