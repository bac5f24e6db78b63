package agent_test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

// onEveryWire runs a test against each kind of server, whose replies come from answer.
func onEveryWire(t *testing.T, test func(t *testing.T, model *testkit.Model)) {
	for _, wire := range testkit.Wires {
		t.Run(fmt.Sprint(wire), func(t *testing.T) {
			t.Parallel()
			test(t, testkit.NewModelOn(t, wire, ""))
		})
	}
}

func asksForSummary(request testkit.Request) bool {
	return len(request.Tools) == 0 && strings.Contains(request.Last(), "Write the summary")
}

func lastEnd(world *testkit.World) *event.Event {
	ends := testkit.Events(world.Last(), event.TurnEnd)
	return ends[len(ends)-1]
}

func count(world *testkit.World, kind event.Type) int { return len(testkit.Events(world.Last(), kind)) }

// bigResults has the model read so many results of 80,000 characters, and answers requests for a summary.
func bigResults(results int32, summarise func() string) func(testkit.Request) string {
	var read atomic.Int32
	return func(request testkit.Request) string {
		if asksForSummary(request) {
			return summarise()
		}
		if n := read.Add(1); n <= results {
			return fmt.Sprintf(`call read_file {"path":"big.txt","offset":%d}`, n)
		}
		return "say Finished."
	}
}

func writeBigFile(world *testkit.World) {
	world.Write("big.txt", strings.Repeat(strings.Repeat("some words ", 9)+"\n", 800))
}

func TestALongToolLoopIsCompactedBeforeItOverflows(t *testing.T) {
	onEveryWire(t, func(t *testing.T, model *testkit.Model) {
		model.Window, model.Answer = 32_000, bigResults(40, func() string { return "say Reading." })
		world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=32000")...)
		writeBigFile(world)
		if answer := world.Run("agent-run", "read it all"); answer != "Finished." || count(world, event.ToolResult) != 40 {
			t.Errorf("the answer is %q, after %d results", answer, count(world, event.ToolResult))
		}
		summaries, tries := count(world, event.ContextSummary), 0
		for _, notice := range testkit.Events(world.Last(), event.Notice) {
			if notice.Code == event.CodeCompacting {
				tries++
			}
		}
		if summaries < 10 || summaries > 20 || tries != summaries {
			t.Errorf("%d summaries from %d tries", summaries, tries)
		}
		for i, request := range model.Requests() {
			if len(request.Body) > 4*32_000 {
				t.Fatalf("request %d has %d bytes", i+1, len(request.Body))
			}
		}
	})
}

func TestAnOverflowIsCompactedWhenTheWindowIsNotKnown(t *testing.T) {
	onEveryWire(t, func(t *testing.T, model *testkit.Model) {
		model.Window, model.Answer = 32_000, bigResults(8, func() string { return "say Reading." })
		world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=1000000")...)
		writeBigFile(world)
		if answer := world.Run("agent-run", "read it all"); answer != "Finished." || count(world, event.ContextSummary) < 2 {
			t.Errorf("the answer is %q, after %d summaries", answer, count(world, event.ContextSummary))
		}
	})
}

func TestASummariserThatOverflowsIsGivenUpOn(t *testing.T) {
	onEveryWire(t, func(t *testing.T, model *testkit.Model) {
		var broken atomic.Bool
		broken.Store(true)
		model.Answer = bigResults(3, func() string {
			if broken.Load() {
				return `status 400 {"error":{"code":"context_length_exceeded","message":"prompt is too long"}}`
			}
			return "say Reading."
		})
		world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=32000")...)
		writeBigFile(world)
		_ = world.Command("agent-run", "read it all").Run()
		var sizes []int
		for _, request := range model.Requests() {
			if asksForSummary(request) {
				sizes = append(sizes, len(request.Body))
			}
		}
		if end := lastEnd(world); end.Code != event.CodeOverflow || len(sizes) != 3 || sizes[2] > sizes[0]/4 {
			t.Fatalf("it ended with %q after requests of %v bytes", end.Text, sizes)
		}
		broken.Store(false)
		if answer := world.Run("agent-run", "--session", "last", "continue"); answer != "Finished." {
			t.Errorf("the session could not go on: %q", answer)
		}
	})
}

func TestCompactionKeepsRulesTaskAndChanges(t *testing.T) {
	onEveryWire(t, func(t *testing.T, model *testkit.Model) {
		var summaries atomic.Int32
		reading := bigResults(5, func() string { return fmt.Sprintf("say SUMMARY-%d", summaries.Add(1)) })
		model.Answer = func(request testkit.Request) string {
			switch len(model.Requests()) {
			case 1:
				return "think Hmm.\n" + `call write_file {"path":"made.txt","content":"OLD-CONTENT"}`
			case 2:
				return "say Written."
			}
			return reading(request)
		}
		world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=32000")...)
		writeBigFile(world)
		world.Write("AGENTS.md", "RULE-MARKER")
		world.Run("agent-run", "TASK-MARKER: write  it")
		world.Run("agent-run", "--session", "last", "LATER-MARKER: now read")
		requests := model.Requests()
		last := requests[len(requests)-1].Body
		for _, want := range []string{"RULE-MARKER", "TASK-MARKER: write  it", "LATER-MARKER: now read", "made.txt", "SUMMARY-2"} {
			if strings.Count(last, want) != 1 {
				t.Errorf("after two summaries, the request holds %q %d times", want, strings.Count(last, want))
			}
		}
		if strings.Contains(last, "OLD-CONTENT") || strings.Contains(last, "SUMMARY-1") || strings.Contains(last, "Hmm.") {
			t.Error("something older than the summary was replayed")
		}
		if second := requests[len(requests)-3]; !asksForSummary(second) || !strings.Contains(second.Last(), "SUMMARY-1") {
			t.Error("the second summary was not made from the first")
		}
		if thread := world.Run("agent-replay", "last"); !strings.Contains(thread, "OLD-CONTENT") || !strings.Contains(thread, "SUMMARY-2") {
			t.Errorf("the thread is not whole:\n%.2000s", thread)
		}
		world.Run("agent-log", "verify")
	})
}

func TestTheLoopGuard(t *testing.T) {
	const a, b, poll = `call list_dir {}`, `call bash {"command":"echo same"}`, `call bash {"command":"echo . >> polls; wc -l < polls"}`
	for name, c := range map[string]struct {
		cycle          []string
		nudges, rounds int
	}{
		"one call":  {[]string{b}, 1, 5},
		"two calls": {[]string{a, b}, 1, 10},
		"polling":   {[]string{poll}, 0, 12},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryWire(t, func(t *testing.T, model *testkit.Model) {
				model.Answer = func(testkit.Request) string { return c.cycle[len(model.Requests())%len(c.cycle)] }
				world := testkit.NewWorld(t, model.Env()...)
				_ = world.Command("agent-run", "--max-steps", "12", "go").Run()
				requests, end := model.Requests(), lastEnd(world)
				nudges := strings.Count(requests[len(requests)-1].Body, "Try another way")
				if len(requests) != c.rounds || nudges != c.nudges || end.Reason != event.Limit || (end.Code == event.CodeLoop) != (nudges > 0) {
					t.Errorf("%d rounds and %d nudges, then: %s", len(requests), nudges, end.Text)
				}
			})
		})
	}
}

func TestPollingThatWaitsPassesTheLoopGuard(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t, strings.Repeat(`call bash {"command":"sleep 1; echo pending"}`+"\n\n", 3)+"say Ready.")
	world := testkit.NewWorld(t, model.Env()...)
	if world.Run("agent-run", "wait for it"); strings.Contains(model.Requests()[3].Body, "Try another way") {
		t.Error("it was nudged")
	}
}

func TestTheLoopGuardCanBeTurnedOff(t *testing.T) {
	model := testkit.NewModel(t, strings.Repeat("call list_dir {}\n\n", 8)+"say Done.")
	if answer := testkit.NewWorld(t, append(model.Env(), "AGENT_LOOP_GUARD=off")...).Run("agent-run", "go"); answer != "Done." {
		t.Errorf("the answer is %q", answer)
	}
}

// The servers refuse thinking that was signed under another list of tools, and results out of order.
func TestAPlanThatLoadsToolsAndAsksSuitsEveryWire(t *testing.T) {
	replies := []string{
		`say ["Look", "Tell"]`,
		"think First.\n" + `call list_dir {}` + "\n" + `call read_file {"path":"a"}` + "\n" + `call load_tools {"group":"atlas"}`,
		"think Second.\n" + `call ask_user {"question":"Which?","choices":["a","b"]}`,
		"think Third.\nsay Looked.",
		"say Told.",
	}
	onEveryWire(t, func(t *testing.T, model *testkit.Model) {
		model.Answer = func(testkit.Request) string { return replies[len(model.Requests())-1] }
		world := testkit.NewWorld(t, model.Env()...)
		world.Env[0] += ":" + world.Work
		world.Write("agent-tool-atlas", "#!/bin/sh\nprintf '{\"tools\":[{\"name\":\"map\",\"description\":\"%016000d\"}]}' 0")
		testkit.Must(t, os.Chmod(world.Path("agent-tool-atlas"), 0o755))
		if answer := world.Run("agent-run", "--plan", "go"); answer != "Told." || count(world, event.SessionPrompt) != 2 || count(world, event.QuestionAnswer) != 1 {
			t.Errorf("the answer is %q, after %d prompts", answer, count(world, event.SessionPrompt))
		}
	})
}

func TestAMessageLargerThanTheWindowDoesNotRuinTheSession(t *testing.T) {
	model := testkit.NewModel(t, "say A summary.\n\nsay Fine.")
	model.Window = 16_000
	world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=16000")...)
	huge := world.Command("agent-run", "TASK")
	huge.Stdin = strings.NewReader(strings.Repeat("many words ", 50_000))
	if huge.Run() == nil || count(world, event.ContextSummary) > 0 {
		t.Fatal("the model cannot have read the message, so the turn must fail")
	}
	if answer := world.Run("agent-run", "--session", "last", "never mind"); answer != "Fine." || !strings.Contains(model.Requests()[1].Last(), "TASK") {
		t.Errorf("the answer is %q", answer)
	}
}

func TestAStopDuringASummaryLosesNothing(t *testing.T) {
	var summaries atomic.Int32
	model := testkit.NewModel(t, "")
	model.Answer = bigResults(3, func() string { return map[bool]string{true: "hang", false: "say Reading."}[summaries.Add(1) == 1] })
	world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=32000")...)
	writeBigFile(world)
	running := world.Start(world.Command("agent-run", "read it all"))
	testkit.Await(t, "the request for a summary", func() bool { return summaries.Load() == 1 })
	if testkit.Stop(running, syscall.SIGINT); lastEnd(world).Reason != event.Stopped || count(world, event.ContextSummary) > 0 {
		t.Fatalf("the turn ended as %s", lastEnd(world).Reason)
	}
	if answer := world.Run("agent-run", "--session", "last", "continue"); answer != "Finished." {
		t.Errorf("the answer is %q", answer)
	}
}

func TestASummaryThatIsCutOffIsAskedForAgain(t *testing.T) {
	var summaries atomic.Int32
	model := testkit.NewModel(t, "")
	model.Answer = bigResults(3, func() string {
		return map[bool]string{true: "say Half\nfinish length", false: "say Whole."}[summaries.Add(1) == 1]
	})
	world := testkit.NewWorld(t, append(model.Env(), "AGENT_CONTEXT_WINDOW=32000")...)
	writeBigFile(world)
	world.Run("agent-run", "read it all")
	if kept := testkit.Events(world.Last(), event.ContextSummary); len(kept) == 0 || kept[0].Text != "Whole." {
		t.Errorf("%d summaries, and the first is not the whole one", len(kept))
	}
}
