package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/testkit"
)

// anyEvent returns an event that may or may not make sense where it falls.
func anyEvent(random *rand.Rand, calls *int) *event.Event {
	recent, text := fmt.Sprint("c", *calls-random.IntN(3)), testkit.Mix(random, 4, "a", "é <", "\n")+"."
	kinds := []event.Type{
		event.UserMessage, event.AssistantMessage, event.AssistantMessage, event.ToolCall, event.ToolResult, event.ToolResult, event.ToolResult,
		event.TurnEnd, event.FileEdit, event.ContextSummary, event.QuestionAnswer, event.PlanUpdate,
	}
	e := &event.Event{Type: kinds[random.IntN(len(kinds))], Call: recent, Text: text, Path: text, OK: new(true), Work: event.Work{Keep: random.IntN(200)}}
	e.Steps = []event.Step{{Text: text, State: event.StepActive}}
	if e.Type == event.AssistantMessage {
		for range random.IntN(4) {
			*calls++
			id := []string{"", "call_1", "functions.shell:13", strings.Repeat("x", 450)}[random.IntN(4)]
			e.Calls = append(e.Calls, event.Call{Call: fmt.Sprint("c", *calls), ID: id, Tool: "bash", Args: event.JSON(map[string]string{"command": text})})
		}
	}
	return e
}

func TestAnyLogGivesAValidRequestAndSurvivesASnapshot(t *testing.T) {
	for seed, random := range testkit.Seeded(300) {
		var whole, resumed History
		calls := 0
		for range 40 {
			e := anyEvent(random, &calls)
			whole.Apply(e)
			resumed.Apply(e)
			if random.IntN(8) == 0 {
				saved, err := json.Marshal(&resumed, json.OmitZeroStructFields(true))
				testkit.Must(t, err)
				resumed = History{}
				testkit.Must(t, json.Unmarshal(saved, &resumed))
			}
		}
		request := whole.Request(nil)
		if want, got := event.JSON(request.Messages), event.JSON(resumed.Request(nil).Messages); string(want) != string(got) || whole.Size() != resumed.Size() {
			t.Fatalf("case %d: snapshots changed the request from\n%s\nto\n%s", seed, want, got)
		}
		var open []event.Call
		seen := map[string]bool{}
		for _, m := range append(request.Messages, &model.Message{Role: model.User}) {
			if (m.Role == model.Tool) != (len(open) > 0) || (m.Role == model.Tool && (m.CallID != open[0].ID || seen[m.CallID])) {
				t.Fatalf("case %d: calls and results do not pair up in %s", seed, event.JSON(request.Messages))
			}
			if m.Role == model.Tool {
				open, seen[m.CallID] = open[1:], true
			}
			open = append(open, m.Calls...)
		}
	}
}

func TestATranscriptFitsItsRoom(t *testing.T) {
	for seed, random := range testkit.Seeded(100) {
		messages := []*model.Message{{Role: model.User, Text: "FIRST"}}
		for range random.IntN(200) {
			role := []model.Role{model.User, model.Assistant, model.Tool}[random.IntN(3)]
			messages = append(messages, &model.Message{Role: role, Text: strings.Repeat("é", 1<<random.IntN(14))})
		}
		messages = append(messages, &model.Message{Role: model.Tool, Text: "LAST"})
		room := 1000 + random.IntN(50_000)
		text := Transcript(messages, room)
		if len(text) > room+40 || !utf8.ValidString(text) || !strings.HasPrefix(text, "User: FIRST") || !strings.HasSuffix(text, "LAST") {
			t.Fatalf("case %d: %d bytes in a room of %d: %.100q", seed, len(text), room, text)
		}
	}
}

func TestWhatIsCarriedWhenNotEverythingFits(t *testing.T) {
	var h History
	for i, text := range []string{"FIRST", "OLD" + strings.Repeat(".", 300), "NEWER", "LIVE" + strings.Repeat(".", 900)} {
		if i > 0 {
			h.Apply(&event.Event{Type: event.TurnEnd, Reason: event.Done})
		}
		h.Apply(&event.Event{Type: event.UserMessage, Text: text, Context: strings.Repeat("PIPED", 100)})
		h.Apply(&event.Event{Type: event.AssistantMessage, Text: "Yes."})
	}
	h.Apply(&event.Event{Type: event.UserMessage, Text: "UNREAD", Context: strings.Repeat("WHOLE", 100)})
	for range 2 {
		h.Apply(&event.Event{Type: event.ContextSummary, Text: "Summary.", Work: event.Work{Keep: 200}})
	}
	note := h.Request(nil).Messages[0].Text
	for _, want := range []string{"FIRST", "NEWER", "LIVE" + strings.Repeat(".", 900), "UNREAD", strings.Repeat("WHOLE", 100), "1 more did not fit"} {
		if !strings.Contains(note, want) {
			t.Errorf("the note lacks %.20q", want)
		}
	}
	if strings.Contains(note, "OLD") || strings.Contains(note, "PIPED") {
		t.Errorf("the note holds too much:\n%s", note)
	}
}

func TestAGoalOutlivesAContinue(t *testing.T) {
	var h History
	goal := strings.Repeat("goal ", 60)
	for i, text := range []string{"hi", goal, "continue", "continue"} {
		h.Apply(&event.Event{Type: event.UserMessage, Text: text})
		h.Apply(&event.Event{Type: event.AssistantMessage, Text: "Yes."})
		h.Apply(&event.Event{Type: event.TurnEnd, Reason: []event.Reason{event.Done, event.Limit, event.Stopped, event.Limit}[i]})
	}
	h.Apply(&event.Event{Type: event.ContextSummary, Text: "Summary.", Work: event.Work{Keep: 200}})
	if note := h.Request(nil).Messages[0].Text; !strings.Contains(note, goal) {
		t.Errorf("the goal is gone:\n%s", note)
	}
}
