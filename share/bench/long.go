//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

func init() { parts["long"] = benchLong }

const (
	longSteps  = 2000
	longEvents = 1_000_000
	// longWindow fills about every 75 steps, and a figure is the median of longSample steps.
	longWindow = 32_000
	longSample = 150
)

func benchLong(b *bench) {
	benchCompaction(b)
	benchResume(b)
	benchFirstRequest(b)
}

// longModel has each of so many steps print a kilobyte, writes summaries, and times the gaps.
type longModel struct {
	steps int
	// onStep is called while the agent waits for a reply.
	onStep func(step int)

	mu             sync.Mutex
	first, replied time.Time
	gaps           []float64
	summaries      int
	prompt         int
}

func (m *longModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut request fails the count of steps
	received := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	arguments := ""
	switch {
	case !bytes.Contains(body, []byte(`"tools"`)):
		m.summaries++
	case m.first.IsZero():
		m.first = received
		_, m.prompt = readFirstRequest(body)
		fallthrough
	default:
		m.gaps = append(m.gaps, received.Sub(m.replied).Seconds()*1000)
		if step := len(m.gaps); step <= m.steps {
			m.onStep(step)
			arguments = fmt.Sprintf(`{"command":"seq %d %d"}`, 10_000+step, 10_200+step)
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	m.replied = time.Now()
	fmt.Fprint(w, chatReply(len(m.gaps), "bash", arguments))
}

func longWorld(b *bench, m *longModel) *testkit.World {
	server := httptest.NewServer(m)
	b.Cleanup(server.Close)
	return testkit.NewWorld(b, "AGENT_BASE_URL="+server.URL+"/v1", "AGENT_MODEL=mock", fmt.Sprint("AGENT_CONTEXT_WINDOW=", longWindow))
}

func benchCompaction(b *bench) {
	model := &longModel{steps: longSteps}
	cmd := longWorld(b, model).Command("agent-run", "--max-steps", fmt.Sprint(longSteps+1), task)
	var early, late []float64
	model.mu.Lock() // until there is a process to measure
	model.onStep = func(step int) {
		if step%10 == 0 && step > 100-longSample/2 && step <= 100+longSample/2 {
			early = append(early, familyRSS(cmd.Process.Pid)[cmd.Process.Pid])
		} else if step%10 == 0 && step > longSteps-longSample {
			late = append(late, familyRSS(cmd.Process.Pid)[cmd.Process.Pid])
		}
	}
	testkit.Must(b, cmd.Start())
	model.mu.Unlock()
	testkit.Must(b, cmd.Wait())
	if len(model.gaps) != longSteps+1 || model.summaries == 0 {
		b.Fatalf("the run made %d steps and %d summaries", len(model.gaps)-1, model.summaries)
	}
	first, last := median(model.gaps[100-longSample/2:100+longSample/2]), median(model.gaps[longSteps-longSample:])
	fmt.Printf("%d steps and %d summaries: %.2f ms and %.1f MiB at step 100, %.2f ms and %.1f MiB at the end\n",
		longSteps, model.summaries, first, median(early), last, median(late))
	b.goal("step at the end, against step 100", last/first, 1.5)
	b.goal("the runner's RSS at the end, against step 100", median(late)/median(early), 1.5)
}

// untilRequest returns the milliseconds from the start of a command to the model's first request.
func (m *longModel) untilRequest(world *testkit.World, args ...string) float64 {
	m.mu.Lock()
	m.first = time.Time{}
	m.mu.Unlock()
	start := time.Now()
	world.Run("agent-run", args...)
	testkit.Eventually(func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return !m.first.IsZero()
	})
	return m.first.Sub(start).Seconds() * 1000
}

func benchResume(b *bench) {
	model := new(longModel)
	world := longWorld(b, model)
	world.Run("agent-run", task)
	session := world.Last()
	lengthen(b, session)
	cold := model.untilRequest(world, "--session", session.ID, "go on")
	var alone, served []float64
	for range b.runs {
		alone = append(alone, model.untilRequest(world, "--session", session.ID, "go on"))
	}
	for range b.runs {
		testkit.Must(b, os.RemoveAll(session.State.Join("index.json")))
		daemon := world.Daemon()
		served = append(served, model.untilRequest(world, "--detach", "--session", session.ID, "go on"))
		testkit.Stop(daemon, syscall.SIGTERM)
	}
	fmt.Printf("resuming %d events with no snapshot takes %.0f ms, once\n", longEvents, cold)
	b.goal("resume to first request in agent-run, ms", median(alone), 200)
	b.goal("resume to first request in a new agentd, ms", median(served), 200)
}

// lengthen appends steps of twenty events, with a summary at every 75th, as a run of some days would.
func lengthen(b *bench, session store.Session) {
	seq := int64(len(testkit.Events(session, "")))
	file, err := os.OpenFile(session.Events, os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	add := func(times int, e event.Event) {
		for range times {
			seq++
			e.Seq, e.Time = seq, event.Now()
			line, err := event.AppendLine(nil, &e)
			testkit.Must(b, err)
			out.Write(line)
		}
	}
	add(1, event.Event{Type: event.UserMessage, Text: task})
	for step := 1; seq < longEvents; step++ {
		call := event.Call{Call: fmt.Sprint("c", step), ID: fmt.Sprint("call_", step), Tool: "bash", Args: event.JSON(map[string]string{"command": "make"})}
		add(7, event.Event{Type: event.AssistantDelta, Text: "a few words "})
		add(1, event.Event{Type: event.AssistantMessage, Text: strings.Repeat("a few words ", 7), Calls: []event.Call{call}})
		add(1, event.Event{Type: event.ToolCall, Call: call.Call, Tool: call.Tool, Args: call.Args})
		add(10, event.Event{Type: event.TermOutput, Call: call.Call, Text: "compiling one more file\r\n"})
		add(1, event.Event{Type: event.ToolResult, Call: call.Call, OK: new(true), Text: strings.Repeat("compiling one more file\n", 10)})
		if step%75 == 0 {
			add(1, event.Event{Type: event.ContextSummary, Text: "It builds.", Work: event.Work{Keep: longWindow}})
		}
	}
	add(1, event.Event{Type: event.TurnEnd, Reason: event.Done})
	testkit.Must(b, out.Flush())
}

func benchFirstRequest(b *bench) {
	model := new(longModel)
	world := longWorld(b, model)
	var starts []float64
	for range 10 * b.runs {
		starts = append(starts, model.untilRequest(world, task))
	}
	tools, _ := filepath.Glob(filepath.Join(testkit.Bin(), "agent-tool-*")) // the pattern is sound
	fmt.Printf("with all %d groups, start to first request takes %.1f ms\n", len(tools), median(starts))
	b.goal("prompt and schemas with every group on", float64(model.prompt), 16_000)
}
