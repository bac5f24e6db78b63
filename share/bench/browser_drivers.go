//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

// driverKind is a browser driver, and what makes it use this Chromium and nothing beyond loopback.
// CHROMIUM stands for the browser's path.
type driverKind struct {
	command   string
	args, env []string
	files     map[string]string
	// calls gives each operation's tool and the format of its arguments.
	calls map[string]string
}

var (
	quietFlags = []string{"--no-sandbox", "--disable-background-networking", "--disable-component-update", "--disable-sync"}

	ourDriver = driverKind{command: "agent-tool-browser", calls: map[string]string{
		"navigate": `browser_navigate {"url":%q}`, "snapshot": `browser_snapshot {}`, "screenshot": `browser_screenshot {}`,
		"fill": `browser_fill {"ref":%q,"text":%q}`, "click": `browser_click {"ref":%q}`,
	}}
	peerDrivers = []driverKind{{
		command: "playwright-mcp",
		args:    []string{"--headless", "--isolated", "--no-sandbox", "--executable-path", "CHROMIUM", "--viewport-size", "1280x720", "--config", "config.json"},
		files:   map[string]string{"config.json": `{"browser":{"browserName":"chromium","launchOptions":{"args":` + string(event.JSON(quietFlags)) + `}}}`},
		calls: map[string]string{
			"navigate": `browser_navigate {"url":%q}`, "snapshot": `browser_snapshot {}`, "screenshot": `browser_take_screenshot {"scale":"css"}`,
			"fill": `browser_type {"target":%q,"text":%q}`, "click": `browser_click {"target":%q}`,
		},
	}, {
		command: "chrome-devtools-mcp",
		args: strings.Fields("--headless --isolated --executablePath CHROMIUM --viewport 1280x720 --no-usage-statistics --no-performance-crux" +
			" --chrome-arg=" + strings.Join(quietFlags, " --chrome-arg=")),
		env: []string{"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1", "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS=1"},
		calls: map[string]string{
			"navigate": `navigate_page {"pageId":1,"type":"url","url":%q}`, "snapshot": `take_snapshot {"pageId":1}`, "screenshot": `take_screenshot {"pageId":1}`,
			"fill": `fill {"pageId":1,"uid":%q,"value":%q}`, "click": `click {"pageId":1,"uid":%q}`,
		},
	}, {
		command: "agent-browser", args: []string{"mcp"},
		env: []string{"AGENT_BROWSER_EXECUTABLE_PATH=CHROMIUM", "AGENT_BROWSER_ARGS=" + strings.Join(quietFlags, "\n")},
		calls: map[string]string{
			"navigate": `agent_browser_open {"url":%q}`, "snapshot": `agent_browser_snapshot {}`, "screenshot": `agent_browser_screenshot {}`,
			"fill": `agent_browser_fill {"selector":"@%s","text":%q}`, "click": `agent_browser_click {"selector":"@%s"}`,
			"close": `agent_browser_close {}`, // its daemon outlives its client
		},
	}}
)

const callLimit = 90 * time.Second

type driverReply struct {
	text    string
	picture bool
	ms      float64
}

// driver is a running driverKind.
type driver struct {
	driverKind
	world  *testkit.World
	call   func(tool, args string) (driverReply, error)
	stop   func()
	frames int
}

func (k driverKind) start(b *bench, chromium string) *driver {
	d := &driver{driverKind: k, world: testkit.NewWorld(b, "DO_NOT_TRACK=1")}
	var hangUp func()
	if k.command == ourDriver.command {
		d.call, hangUp = connectRunner(b, d.world)
	} else {
		d.call, hangUp = connectMCP(b, d.world, k, chromium)
	}
	d.stop = sync.OnceFunc(func() {
		if k.calls["close"] != "" {
			_, _ = d.do("close") // what stays is killed
		}
		hangUp()
		for pid := range d.processes() {
			unix.Kill(pid, unix.SIGKILL)
		}
	})
	b.Cleanup(d.stop)
	return d
}

func (d *driver) do(operation string, args ...string) (driverReply, error) {
	var values []any
	for _, arg := range args {
		values = append(values, arg)
	}
	tool, format, _ := strings.Cut(d.calls[operation], " ")
	reply, err := d.call(tool, fmt.Sprintf(format, values...))
	if err != nil {
		err = fmt.Errorf("%s: %w", operation, err)
	}
	return reply, err
}

// processes maps those that have this driver's own home to their programs. A daemon is nobody's child.
func (d *driver) processes() map[int]string {
	home := d.world.Env[slices.IndexFunc(d.world.Env, func(entry string) bool { return strings.HasPrefix(entry, "HOME=") })]
	found := map[int]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if environ, _ := os.ReadFile(folder + "/environ"); bytes.Contains(append([]byte{0}, environ...), []byte("\x00"+home+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			program, _ := os.Readlink(folder + "/exe")
			found[pid] = filepath.Base(program)
		}
	}
	return found
}

// rss leaves out Chromium, and the agent that calls the driver, which the peers' figures lack too.
func (d *driver) rss() (mib float64) {
	for pid, program := range d.processes() {
		if !strings.HasPrefix(program, "chrom") && program != "agent-run" {
			mib += familyRSS(pid)[pid]
		}
	}
	return mib
}

// newFrames counts those logged since it was last asked.
func (d *driver) newFrames() int {
	before := d.frames
	d.frames = len(testkit.Events(d.world.Last(), "screen.frame"))
	return d.frames - before
}

var refPattern = regexp.MustCompile(`(?:ref|uid)=(\w+)`)

// findRef returns the ref on the first line of a snapshot that holds role.
func findRef(outline, role string) string {
	for line := range strings.Lines(outline) {
		if found := refPattern.FindStringSubmatch(line); found != nil && strings.Contains(line, role) {
			return found[1]
		}
	}
	return ""
}
