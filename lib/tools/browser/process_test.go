package browser_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"agentd/lib/event"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

func TestProfilesKeepLoginsThroughASecondSessionAndAKill(t *testing.T) {
	t.Parallel()
	world, site := newWorld(t), serveSite(t)
	saved := func(text string) {
		testkit.Await(t, "the cookie to be saved", func() bool {
			data, _ := os.ReadFile(world.State.Join("browser", "profiles", "default", "cookies.json"))
			return strings.Contains(string(data), text)
		})
	}
	login := world.Command("agent-tool-browser", "login", site+"/remember?a=first")
	login.Env = append(slices.Clone(login.Env), "DISPLAY=none", "AGENT_BROWSER_FLAGS=--headless "+offline)
	world.Start(login)
	saved("first")
	testkit.Stop(login, syscall.SIGTERM)
	first := newRig(t, world, site)
	first.open("/remember", "cookies a=first; local stored")

	first.do("evaluate", args{"script": `localStorage.fresh = "just-now"`})
	testkit.Await(t, "local storage to be saved", func() bool {
		return len(filesHolding(t, world.State.Join("browser", "profiles", "default", "data", "Default", "Local Storage"), "just-now")) > 0
	})

	second := newRig(t, world, site)
	second.open("/remember", "cookies a=first; local stored")
	second.do("evaluate", args{"script": "localStorage.fresh"}, "just-now")
	second.open("/remember?b=second")
	saved("second")
	first.open("/remember", "cookies a=first,b=second")
	second.end()
	first.open("/remember?c=third")
	saved("third")
	if browsersOf(world) == 0 {
		t.Fatal("the browser cannot be seen")
	}
	testkit.Stop(first.cmd, syscall.SIGKILL)
	testkit.Await(t, "the browser to end", func() bool { return browsersOf(world) == 0 })

	newRig(t, world, site).open("/remember", "cookies a=first,b=second,c=third")
	if left, _ := os.ReadDir(world.State.Join("browser", "running")); len(left) != 1 {
		t.Errorf("scratch folders: %v", left)
	}
	newRig(t, world, site, "AGENT_BROWSER_PROFILE=other").open("/remember", "cookies ; local undefined")
}

func TestKillingTheRunnerEndsTheBrowser(t *testing.T) {
	t.Parallel()
	world := newWorld(t)
	model := testkit.NewModel(t, fmt.Sprintf("call browser_navigate {\"url\":%q}\n\nhang", serveSite(t)+"/deep"))
	world.Env = append(world.Env, model.Env()...)
	runner := world.Start(world.Command("agent-run", "look"))
	if result := world.AwaitEvent(world.Last(), event.ToolResult, 1); !strings.Contains(result.Text, "Deep") || browsersOf(world) == 0 {
		t.Fatalf("no browser ran: %s", result.Text)
	}
	world.AwaitEvent(world.Last(), event.ScreenFrame, 1)
	testkit.Stop(runner, syscall.SIGKILL)
	testkit.Await(t, "the browser to end", func() bool { return browsersOf(world) == 0 })
}

func TestAttachingLeavesAPersonsTabsAlone(t *testing.T) {
	t.Parallel()
	world, site := newWorld(t), serveSite(t)
	theirs := chromium.Launch(t)
	tab := theirs.Open(site+"/remember?who=me", 800, 600)
	var folder string
	for _, flag := range strings.Fields(theirs.Open("chrome://version", 800, 600).Value("document.body.innerText")) {
		if value, ok := strings.CutPrefix(flag, "--user-data-dir="); ok {
			folder = value
		}
	}
	newRig(t, world, site, "AGENT_BROWSER_PROFILE="+folder).fails("snapshot", nil, "open in another browser")

	// Listing targets attaches to none, so a tab may close meanwhile.
	tabs := func() (count int) {
		listing, err := proto.TargetGetTargets{}.Call(theirs)
		testkit.Must(t, err)
		for _, target := range listing.TargetInfos {
			if target.Type == proto.TargetTargetInfoTypePage {
				count++
			}
		}
		return count
	}
	before := tabs()
	r := newRig(t, world, site, "AGENT_BROWSER_ATTACH="+folder)
	r.open("/remember", "cookies who=me")
	r.open("/popups")
	r.click("Blank", `button "Deep"`)
	r.do("tabs", nil, "/popups", "!who=me")
	r.end()
	testkit.Await(t, "its tabs to close", func() bool { return tabs() == before })
	tab.AwaitText("body", "who=me")
}

func TestABrowserThatCannotBeHadIsExplained(t *testing.T) {
	t.Parallel()
	world := newWorld(t)
	for script, want := range map[string]string{
		"echo 'DevTools remote debugging requires a non-default data directory. Specify this using --user-data-dir.' >&2; exec cat <&3": "agent-tool-browser login",
		"echo 'libnss3.so: cannot open shared object file' >&2; exit 127":                                                               "libnss3.so",
	} {
		program := filepath.Join(t.TempDir(), "chrome")
		// Written by a child, since a file that this process has open for writing cannot be run.
		testkit.Must(t, exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" > "$0"; chmod +x "$0"`, program, script).Run())
		newRig(t, world, "", "AGENT_BROWSER="+program).fails("snapshot", nil, want)
	}
	newRig(t, world, "", "AGENT_BROWSER=", "PATH=/nonexistent").fails("snapshot", nil, "install")
	newRig(t, world, "", "AGENT_BROWSER_ATTACH="+t.TempDir()).fails("snapshot", nil, "chrome://inspect")
}
