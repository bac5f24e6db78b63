//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gorilla/websocket"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

func init() { parts["viewer"] = benchViewer }

func benchViewer(b *bench) {
	browser := chromium.Launch(b)
	benchOpening(b, browser)
	benchListing(b)
	benchFlood(b, browser)
	benchCrowd(b)
}

// writeThread makes a session of about so many events: turns of ten steps, with streamed replies, output and edits.
func writeThread(b *bench, state store.Dir, events int) store.Session {
	session, err := state.NewSession()
	testkit.Must(b, err)
	file, err := os.Create(session.Events)
	testkit.Must(b, err)
	defer file.Close()
	out, seq, start := bufio.NewWriter(file), 0, time.Now().Add(-time.Duration(events)*time.Millisecond)
	add := func(e event.Event) {
		seq++
		e.Seq, e.Time = int64(seq), event.Time{Time: start.Add(time.Duration(seq) * time.Millisecond)}
		out.Write(append(event.JSON(&e), '\n'))
	}
	add(event.Event{Type: event.SessionStart, Format: event.Format, Setup: event.Setup{Cwd: "/"}})
	for step := 0; seq < events; step++ {
		call := fmt.Sprint("c", step)
		if step%10 == 0 {
			add(event.Event{Type: event.UserMessage, Text: fmt.Sprint("Task number ", step/10)})
		}
		for range 4 {
			add(event.Event{Type: event.AssistantDelta, Text: "Now **this** step. "})
		}
		add(event.Event{Type: event.AssistantMessage, Text: strings.Repeat("Now **this** step. ", 4)})
		if step%5 == 4 {
			add(event.Event{Type: event.ToolCall, Call: call, Tool: "patch_file", Args: event.JSON(map[string]string{"path": "main.go"})})
			add(event.Event{Type: event.FileEdit, Call: call, Path: "/main.go", Diff: "@@ -1,2 +1,2 @@\n func main() {\n-\treturn 1\n+\treturn 2\n"})
		} else {
			add(event.Event{Type: event.ToolCall, Call: call, Tool: "bash", Args: event.JSON(map[string]string{"command": "make test"})})
			for line := range 8 {
				add(event.Event{Type: event.TermOutput, Call: call, Text: fmt.Sprintf("\x1b[32mok\x1b[m package/%d\r\n", line)})
			}
		}
		add(event.Event{Type: event.ToolResult, Call: call, OK: new(true), Text: "ok"})
		if step%10 == 9 || seq >= events {
			add(event.Event{Type: event.TurnEnd, Reason: event.Done})
		}
	}
	testkit.Must(b, out.Flush())
	return session
}

func numberOf(b *bench, page *chromium.Page, expression string) float64 {
	value, err := strconv.ParseFloat(page.Value(expression), 64)
	testkit.Must(b, err)
	return value
}

const painted = `new Promise(done => new PerformanceObserver(list => done(Math.max(list.getEntries().at(-1).startTime,
	performance.getEntriesByType("navigation")[0].domInteractive))).observe({type: "paint", buffered: true}))`

func benchOpening(b *bench, browser *chromium.Browser) {
	var shown []float64
	for _, events := range []int{1000, 1_000_000} {
		world := testkit.NewWorld(b)
		session := writeThread(b, world.State, events)
		var times []float64
		viewer := world.Viewer("127.0.0.1:0")
		page := browser.Open(viewer.Origin+"/s/"+writeThread(b, world.State, 1000).ID+"?token="+viewer.Token, 1440, 900)
		if page.Await(`document.querySelector(".card")`); events == 1000 {
			b.goal("KB of a first load", numberOf(b, page, `performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0) / 1000`), 150)
		}
		// Each time, a viewer that has just started is asked from its home page. Only the first has no outline on disk.
		for range b.runs + 5 {
			testkit.Stop(viewer.Cmd, syscall.SIGTERM)
			viewer = world.Viewer(viewer.Address)
			for _, path := range []string{"/", "/s/" + session.ID} {
				testkit.Must(b, errors.Join(page.Navigate(viewer.Origin+path), page.WaitLoad()))
				numberOf(b, page, painted)
			}
			page.Await(`document.querySelectorAll(".card").length >= 30`)
			times = append(times, numberOf(b, page, painted))
		}
		fmt.Printf("%d events: latest cards in %.0f ms, and %.0f ms the first time ever\n", events, median(times[1:]), times[0])
		if shown = append(shown, median(times[1:])); events > 1000 {
			b.goal("ms to open a million events", shown[1], min(300, 2*shown[0]))
			b.goal("ms for a jump on its timeline, at p95", quantile(jumps(b, page), 0.95), 150)
		}
		page.Close()
	}
}

func jumps(b *bench, page *chromium.Page) (times []float64) {
	testkit.Must(b, json.Unmarshal([]byte(page.Value(`(async () => {
		const times = [];
		for (let i = 1; i <= 40; i++) {
			const start = performance.now();
			const changed = new Promise(done => new MutationObserver((_, self) => (self.disconnect(), done())).observe(thread, {childList: true}));
			scrub.value = Math.floor(scrub.max * (i * 0.618 % 1));
			scrub.dispatchEvent(new Event("input"));
			await changed;
			await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
			times.push(performance.now() - start);
		}
		return JSON.stringify(times);
	})()`)), &times))
	return times
}

func benchListing(b *bench) {
	world := testkit.NewWorld(b)
	for range 10_000 {
		writeThread(b, world.State, 10)
	}
	viewer := world.Viewer("127.0.0.1:0")
	times := map[string][]float64{}
	for range 2*b.runs + 2 {
		for _, path := range []string{"/", "/api/sessions"} {
			request, _ := http.NewRequest(http.MethodGet, viewer.Origin+path, nil) // the address has been parsed already
			request.Header.Set("Authorization", "Bearer "+viewer.Token)
			start := time.Now()
			response, err := http.DefaultClient.Do(request)
			testkit.Must(b, err)
			if _, err := bufio.NewReader(response.Body).Discard(1 << 30); response.StatusCode != http.StatusOK || response.Body.Close() != nil {
				b.Fatalf("%s: %s, %v", path, response.Status, err)
			}
			times[path] = append(times[path], time.Since(start).Seconds()*1000)
		}
		start := time.Now()
		world.Run("agent-log", "ls")
		times["ls"] = append(times["ls"], time.Since(start).Seconds()*1000)
	}
	fmt.Printf("10,000 sessions: the API takes %.0f ms, agent-log ls %.0f ms, and the first page ever %.0f ms\n", median(times["/api/sessions"]), median(times["ls"]), times["/"][0])
	b.goal("ms for the page that lists them", median(times["/"][1:]), 100)
}

func benchFlood(b *bench, browser *chromium.Browser) {
	world := testkit.NewWorld(b)
	world.Daemon()
	session, viewer := writeThread(b, world.State, 1000), world.Viewer("127.0.0.1:0")
	page := browser.Open(viewer.Origin+"/s/"+session.ID+"?token="+viewer.Token, 1440, 900)
	defer page.Close()
	page.Submit("textarea", "!seq 100000000")
	page.AwaitText(".terminal[data-state=running]", "earlier lines")
	var frames []float64
	testkit.Must(b, json.Unmarshal([]byte(page.Value(`(async () => {
		const times = [];
		for (let last = await new Promise(requestAnimationFrame); times.length < 120; ) {
			scroller.scrollBy(0, times.length < 60 ? -10 : 20);
			document.execCommand("insertText", false, "x");
			const now = await new Promise(requestAnimationFrame);
			times.push(now - last);
			last = now;
		}
		return JSON.stringify(times);
	})()`)), &frames))
	page.Click("#stop")
	page.AwaitText(".end", "stopped")
	fmt.Printf("scrolling and typing during a flood: a frame takes %.0f ms\n", median(frames))
	b.goal("ms for a frame, at p95", quantile(frames, 0.95), 51)
}

func benchCrowd(b *bench) {
	model := testkit.NewModel(b, "")
	model.Answer = func(request testkit.Request) string {
		if strings.Count(request.Body, `"role":"tool"`) >= 100 {
			return "say Done."
		}
		return fmt.Sprintf(`call bash {"command":"sleep 0.02; seq %d 300"}`, len(request.Messages))
	}
	world := testkit.NewWorld(b, model.Env()...)
	viewer := world.Viewer("127.0.0.1:0")
	times := map[int][]float64{}
	for range b.runs {
		for _, crowd := range []int{0, 200} {
			world.Run("agent-run", "!true")
			var sockets []*websocket.Conn
			for i := range crowd {
				socket, response, err := websocket.DefaultDialer.Dial("ws://"+viewer.Address+"/ws?session="+world.Last().ID, http.Header{"Authorization": {"Bearer " + viewer.Token}})
				testkit.Must(b, err)
				response.Body.Close()
				if sockets = append(sockets, socket); i > 0 { // the first never reads
					go func() {
						for err := error(nil); err == nil; {
							_, _, err = socket.NextReader()
						}
					}()
				}
			}
			start := time.Now()
			world.Run("agent-run", "--session", "last", "go")
			times[crowd] = append(times[crowd], time.Since(start).Seconds())
			for _, socket := range sockets {
				socket.Close()
			}
		}
	}
	fmt.Printf("100 steps take %.2f s alone, and %.2f s with 200 watchers\n", median(times[0]), median(times[200]))
	b.goal("their ratio", median(times[200])/median(times[0]), 1.1)
}
