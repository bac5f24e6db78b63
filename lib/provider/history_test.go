package provider_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"strings"
	"syscall"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

const thoughtful = `think Let me look.
	say Looking.
	call bash {"command":"echo '<é>'; false"}
	call list_dir {}

	think Once more.
	call list_dir {}

	`

// Each server refuses a call that comes back without its reasoning or its signature.
func TestReasoningIsShownAndGoesBackUnchangedAcrossARestart(t *testing.T) {
	onEveryWire(t, thoughtful+"think So.\nsay One.\n\nsay Two.", func(t trial) {
		t.fails("step limit", "--max-steps", "1", "first")
		t.answers("One.", "--session", "last", "--max-steps", "9", "continue")
		t.answers("Two.", "--session", "last", "second")
		t.extends(t.requests(4))
		t.holds(t.events(event.AssistantMessage)[0].Reasoning, "Let me look.")
		t.holds(t.AwaitEvent(t.Last(), event.AssistantReasoning, 1).Text, "Let ")
		if kept := map[testkit.Wire]string{
			"deepseek": `"reasoning_content":"So."`, "openrouter": `"text":"So."`, "openai": `"id":"rs_3_0"`, "anthropic": `"thinking":"So."`, "gemini": `{"text":"","thoughtSignature"`,
		}[t.model.Wire]; kept != "" {
			t.holds(t.requests(4)[3].Body, kept)
		}
	})
}

func TestAChangedPromptIsALoggedBoundaryThatNoSignatureCrosses(t *testing.T) {
	onEveryWire(t, thoughtful+"say One.\n\n"+thoughtful+"say Two.", func(t trial) {
		t.answers("One.", "first")
		t.Write("AGENTS.md", "Be brief.")
		t.answers("Two.", "--session", "last", "second")
		requests := t.requests(6)
		t.holds(requests[3].Body, "Be brief.")
		t.extends(requests[:3])
		if len(t.events(event.SessionPrompt)) == 1 {
			t.extends(requests)
		}
		t.extends(requests[3:])
	})
}

func TestReasoningThatIsRefusedIsLeftOut(t *testing.T) {
	t.Parallel()
	for wire, refusal := range map[testkit.Wire]string{
		"anthropic": "messages.1.content.0: Invalid `signature` in `thinking` block", "openai": "The encrypted content for item rs_1 could not be verified.",
	} {
		trial := newTrial(t, wire, "think Secretly.\nsay One.\n\nrefuse 400 "+refusal+"\n\nsay Two.")
		trial.answers("One.", "first")
		trial.answers("Two.", "--session", "last", "second")
		trial.holds(trial.requests(3)[1].Body, "Secretly.")
		trial.lacks(trial.requests(3)[2].Body, "Secretly.")
		trial.holds(fmt.Sprint(trial.notices("")), "earlier reasoning")
	}
}

func TestEveryCallHasAResultAfterAKill(t *testing.T) {
	onEveryWire(t, `think Three things.
		call bash {"command":"echo 1 >> ran"}
		call bash {"command":"echo 2 >> ran; sleep 600"}
		call bash {"command":"echo 3 >> ran"}

		say Resumed.`, func(t trial) {
		run := t.Start(t.Command("agent-run", "go"))
		testkit.Await(t, "the second call", func() bool { return t.Read("ran") == "1\n2\n" })
		testkit.Stop(run, syscall.SIGKILL)
		testkit.Await(t, "the lock to be free", func() bool { return !t.Last().Attached() })
		t.answers("Resumed.", "--session", "last", "go on")
		t.holds(t.requests(2)[1].Body, "effects are unknown", "never started")
		if t.Read("ran") != "1\n2\n" {
			t.Errorf("it ran %q", t.Read("ran"))
		}
	})
}

func TestASessionMovesBetweenProvidersWithAwkwardCallIDs(t *testing.T) {
	onEveryWire(t, thoughtful+"say Moved.\n\nsay Again.", func(t trial) {
		var script string
		for _, id := range []string{"functions.shell:13", `""`, strings.Repeat("x", 450), "same", "same"} {
			script += "id " + id + "\ncall list_dir {}\n"
		}
		first := map[bool]testkit.Wire{false: "llamacpp", true: "ollama"}[t.model.Wire == "llamacpp"]
		second := map[bool]testkit.Wire{false: "anthropic", true: "gemini"}[t.model.Wire == "anthropic"]
		odd, signed := testkit.NewModelOn(t, first, "think Odd.\n"+script+"\nsay Odd."), testkit.NewModelOn(t, second, thoughtful+"say Signed.\n\nsay Back.")
		t.set(append(odd.Connect(), signed.Connect()...)...)
		t.answers("Odd.", "--provider", string(first), "go")
		t.answers("Signed.", "--session", "last", "--model", string(second)+":scripted", "go")
		t.answers("Moved.", "--session", "last", "go")
		t.answers("Again.", "--session", "last", "--model", "scripted-2", "go")
		t.answers("Back.", "--session", "last", "--provider", string(second), "--model", "scripted", "go")
		t.extends(signed.Requests())
		requests := t.requests(4)
		t.lacks(requests[0].Body, "Let me look.")
		t.lacks(fmt.Sprint(requests[0].Header), signed.Key)
		t.holds(requests[3].Model, "scripted-2")
	})
}

func (t trial) writePicture(name string, width, height int) {
	var data bytes.Buffer
	if picture := image.NewGray(image.Rect(0, 0, width, height)); strings.HasPrefix(name, "jpeg") {
		testkit.Must(t, jpeg.Encode(&data, picture, nil))
	} else {
		testkit.Must(t, png.Encode(&data, picture))
	}
	t.Write(name, data.String())
}

func look(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("call read_file {\"path\":\"%s.png\"}\n", name)
	}
	return "think Looking.\n" + script + "\n"
}

func TestNoPictureRuinsASession(t *testing.T) {
	var many []string
	for i := range 18 {
		many = append(many, fmt.Sprint(i))
	}
	onEveryWire(t, look("tall", "empty", "jpeg")+look(many...)+look("0")+look("1")+"say Seen.", func(t trial) {
		t.writePicture("tall.png", 64, 9000)
		t.writePicture("jpeg.png", 8, 8)
		t.Write("empty.png", "")
		for i, name := range many {
			t.writePicture(name+".png", 8, 9+i)
		}
		t.answers("Seen.", "look")
		var counts []int
		requests := t.requests(5)
		for _, request := range requests {
			counts = append(counts, len(request.Pictures))
		}
		if fmt.Sprint(counts) != "[0 2 20 10 11]" || len(t.notices(event.CodePicturesShed)) != 1 {
			t.Errorf("the requests had %v pictures, with the notices %q", counts, t.notices(event.CodePicturesShed))
		}
		t.extends(requests[:3])
		t.extends(requests[3:])
	})
}

func TestAModelThatCannotSeeGetsANoteOrADescription(t *testing.T) {
	refused := look("dot") + "refuse 400 image input is not supported\n\n"
	onEveryWire(t, refused+"say Noted.\n\n"+refused+"say Described.\n\nsay Still.", func(t trial) {
		t.writePicture("dot.png", 1, 1)
		t.answers("Noted.", "look")
		t.holds(t.requests(3)[2].Last(), "does not take images")

		wire := map[bool]testkit.Wire{false: "gemini", true: "openai"}[t.model.Wire == "gemini"]
		eyes := testkit.NewModelOn(t, wire, "say A black dot.")
		t.set(append(eyes.Connect(), "AGENT_VISION_MODEL="+string(wire))...)
		t.answers("Described.", "look")
		t.answers("Still.", "--session", "last", "again")
		requests := t.requests(7)[5:]
		t.holds(requests[0].Last(), "A black dot.")
		t.holds(fmt.Sprint(t.notices(event.CodeDescribed)), "A black dot.")
		t.extends(requests)
		if asked := eyes.Requests(); len(asked) != 1 || len(asked[0].Pictures) != 1 || len(requests[0].Pictures) != 0 || len(t.events(event.ModelUsage)) != 1 {
			t.Errorf("the vision model was asked %d times, or without the picture, or for nothing", len(asked))
		}
	})
}

func TestAFallbackTakesOverAtARateLimitAndOnlyThen(t *testing.T) {
	onEveryWire(t, "refuse 400 no\n\n"+thoughtful+"limit 60", func(t trial) {
		wire := map[bool]testkit.Wire{false: "anthropic", true: "openai"}[t.model.Wire == "anthropic"]
		spent := map[bool]testkit.Wire{false: "openrouter", true: "deepseek"}[t.model.Wire == "openrouter"]
		broke, spare := testkit.NewModelOn(t, spent, "broke"), testkit.NewModelOn(t, wire, "say Spare.")
		t.set(append(append(broke.Connect(), spare.Connect()...), fmt.Sprintf("AGENT_FALLBACK=%s, %s:scripted-spare", spent, wire))...)
		t.fails("400: no", "go")
		t.answers("Spare.", "go")
		t.holds(fmt.Sprint(t.notices(event.CodeFallback)), "429", "402", string(wire)+":scripted-spare")
		if used := t.events(event.AssistantMessage)[2].Usage; used.Provider != string(wire) || len(t.notices(event.CodeRetry)) > 0 {
			t.Errorf("it waited, or the bill says %+v", used)
		}
	})
}

func TestAnthropicIsAskedToCacheThePromptAndBothEnds(t *testing.T) {
	trial := newTrial(t, "anthropic", thoughtful+"say Done.")
	trial.answers("Done.", "go")
	const mark = `"cache_control":{"type":"ephemeral"}`
	body := trial.requests(3)[2].Body
	trial.holds(body, `"system":[{`+mark, mark+`}]},{"role":"assistant"`, `"is_error":true`)
	if !strings.HasSuffix(body, mark+"}]}]}") || strings.Count(body, mark) != 3 {
		t.Errorf("the marks are misplaced in %s", body)
	}
}
