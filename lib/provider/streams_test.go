package provider_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func TestAStreamThatOnlyPingsIsTriedAgainAndOneThatStaysOpenIsNot(t *testing.T) {
	t.Parallel()
	onEveryWire(t, "say Half\nping\n\nsay Whole.\nend\nhang", func(t trial) {
		t.set("AGENT_MODEL_IDLE=2s")
		t.answers("Whole.", "go")
		t.holds(fmt.Sprint(t.notices(event.CodeRetry)), "said nothing for 2s")
		t.requests(2)
	})
}

func TestStopEndsASilentStreamAndAWait(t *testing.T) {
	onEveryWire(t, "say Half\nping\n\nlimit 200", func(t trial) {
		run := t.Start(t.Command("agent-run", "go"))
		t.AwaitEvent(t.Last(), event.AssistantDelta, 1)
		testkit.Stop(run, syscall.SIGINT)
		run = t.Start(t.Command("agent-run", "--session", "last", "again"))
		testkit.Await(t, "the wait", func() bool { return strings.Contains(fmt.Sprint(t.notices(event.CodeRetry)), "3m20s") })
		testkit.Stop(run, syscall.SIGINT)
		if ends := t.events(event.TurnEnd); len(ends) != 2 || ends[0].Reason != event.Stopped || ends[1].Reason != event.Stopped {
			t.Errorf("the turns ended with %+v", ends)
		}
	})
}

func TestAFailureBehindA200RunsNothingAndIsStillBilled(t *testing.T) {
	onEveryWire(t, "say Half a\nfail boom\n\n"+`call bash {"command":"echo x > ran"}`+"\ncut\n\nsay Recovered.", func(t trial) {
		t.answers("Recovered.", "go")
		t.holds(fmt.Sprint(t.notices(event.CodeRetry)), "boom", "broke off")
		t.holds(t.AwaitEvent(t.Last(), event.AssistantAbandoned, 1).Text, "Half a")
		t.lacks(t.requests(3)[2].Body, "Half a")
		if used := t.events(event.ModelUsage); t.Read("ran") != "" || len(used) != 2 || !used[0].Usage.Estimated || used[0].Usage.Input == 0 {
			t.Errorf("it ran %q, and was billed for %d attempts", t.Read("ran"), len(used))
		}
	})
}

func TestUnusualFramesAreSkippedAndUsageIsRead(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	script := fmt.Sprintf("raw %q\n", strings.Repeat(": ping\n", 1000)) + `frame {"meta":1}
		frame {"type":"new_kind","delta":7,"usage":"none"}
		frame {"choices":[{"index":0}],"candidates":[{}],"error":null}
		input 4000
		say ` + huge
	onEveryWire(t, script, func(t trial) {
		t.answers(huge, "go")
		got, want := t.events(event.AssistantMessage)[0].Usage, [5]int{4000, 10, 0, 0, 0}
		if t.model.Wire.Hosted() {
			want[2], want[3] = 2000, 4
		}
		if t.model.Wire == "anthropic" {
			want[4] = 1000
		}
		if [5]int{got.Input, got.Output, got.Cached, got.Reasoning, got.CacheWrite} != want || got.Estimated {
			t.Errorf("usage is %+v, want %v", got, want)
		}
		if t.model.Wire == "openrouter" && (got.Cost == nil || *got.Cost != 0.0125) {
			t.Errorf("the reported cost was not taken: %+v", got)
		}
	})
}

func TestParallelCallsStayApartWhateverTheFinishReason(t *testing.T) {
	onEveryWire(t, `call bash {"command":"echo é1 >> ran"}
		call bash {"command":"echo é2 >> ran"}
		call list_dir {}
		finish stop

		say Done.`, func(t trial) {
		t.answers("Done.", "go")
		if calls := t.requests(2)[1].Messages[2].ToolCalls; t.Read("ran") != "é1\né2\n" || len(calls) != 3 {
			t.Errorf("it ran %q, and sent back %v", t.Read("ran"), calls)
		}
	})
}

func TestArgumentsThatWereCutOffAreNotRun(t *testing.T) {
	onEveryWire(t, "think Hmm.\n"+`call write_file {"path":"a.txt","content":"abc`+"\nfinish length\n\nsay Sorry.", func(t trial) {
		t.answers("Sorry.", "go")
		if t.model.Wire == "gemini" { // its server keeps the broken call to itself
			t.holds(fmt.Sprint(t.notices(event.CodeRetry)), "MALFORMED_FUNCTION_CALL")
		} else {
			t.holds(t.requests(2)[1].Last(), "cut off at the output limit")
		}
		if len(t.events(event.FileEdit)) > 0 {
			t.Error("half a file was written")
		}
	})
}

func TestAnEmptyOrThinkingOnlyReplyIsNoAnswer(t *testing.T) {
	onEveryWire(t, "call list_dir {}\n\nfinish stop\n\nthink Only thinking.\n\nfinish stop", func(t trial) {
		t.fails("reply was empty", "go")
		t.requests(4)
	})
}

func TestAFilteredReplyIsNotTriedAgain(t *testing.T) {
	onEveryWire(t, "say Well\nfinish content_filter", func(t trial) {
		t.fails("content filter", "go")
		t.requests(1)
	})
}

// The servers themselves refuse any parameter that they do not list, such as temperature.
func TestARefusalIsShownInTheProvidersWords(t *testing.T) {
	onEveryWire(t, "refuse 400 Function tools with reasoning_effort are not supported for this model", func(t trial) {
		t.fails("Function tools with reasoning_effort are not supported", "go")
		t.requests(1)
	})
}

func TestShortLimitsAreWaitedOutAndLongOnesAreNot(t *testing.T) {
	onEveryWire(t, "limit 0.2\n\nsay Waited.\n\nlimit 43200\n\nbroke", func(t trial) {
		t.answers("Waited.", "go")
		t.holds(fmt.Sprint(t.notices(event.CodeRetry)), "Trying again in 200ms")
		t.fails("wait of 12h", "go")
		t.requests(3)
		t.fails("The server answered 4", "go")
		t.requests(4)
	})
}

func TestAWrongKeyIsNamedAndNeverWritten(t *testing.T) {
	onEveryWire(t, "say No.", func(t trial) {
		const wrong = "wrong-key-9876543210"
		t.model.Key = wrong
		t.set(t.model.Env()...)
		t.model.Key = "right-key-0123456789"
		t.fails("agent-config key", "go")
		if found := testkit.FilesHolding(string(t.State), wrong); len(found) > 0 || t.events(event.TurnEnd)[0].Code != event.CodeBadKey {
			t.Errorf("the key is in %v, or the turn's end does not say that it is bad", found)
		}
	})
}

func TestAServerThatDropsPartOfThePromptIsFoundOut(t *testing.T) {
	t.Parallel()
	task := strings.Repeat("one more word ", 3000)
	for wire, test := range map[testkit.Wire]struct{ task, read, advice string }{
		"compatible": {task, "4096", "larger context window"},
		"ollama":     {task, "4096", "Restart Ollama with OLLAMA_CONTEXT_LENGTH"},
		"llamacpp":   {"go", "190", "does not see its tools"},
	} {
		whole := newTrial(t, wire, "input 20000\nsay Fine.")
		whole.answers("Fine.", test.task)
		short := newTrial(t, wire, "input "+test.read+"\nsay Eh?")
		short.answers("Eh?", test.task)
		short.holds(fmt.Sprint(short.notices(event.CodeShortInput)), "only "+test.read+" tokens", test.advice)
		if notices := whole.notices(event.CodeShortInput); len(notices) > 0 {
			t.Errorf("%s read everything, yet: %s", wire, notices)
		}
	}
}

func TestAStreamThatOpensAndSaysNothingIsBilledForItsInput(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, "compatible", `frame {"choices":[{"delta":{"role":"assistant"}}]}`+"\nhang\n\nsay Whole.")
	trial.set("AGENT_MODEL_IDLE=2s")
	trial.answers("Whole.", "go")
	if used := trial.events(event.ModelUsage); len(used) != 1 || !used[0].Usage.Estimated || used[0].Usage.Input == 0 || used[0].Usage.Output != 0 {
		t.Errorf("the silent attempt was billed as %+v", used)
	}
}
