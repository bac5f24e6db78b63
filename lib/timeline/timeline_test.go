package timeline

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/testkit"
	"agentd/lib/thread"
)

// longSession has turns with plans, streamed replies, and jobs that outlast many cards. Its events are a second apart.
func longSession(t *testing.T, turns int) (store.Session, []*event.Event) {
	session, err := store.Dir(t.TempDir()).NewSession()
	testkit.Must(t, err)
	var events []*event.Event
	var log []byte
	add := func(e event.Event) {
		e.Seq, e.Time = int64(len(events)+1), event.Time{Time: time.Unix(int64(len(events)+1), 0).UTC()}
		log, _ = event.AppendLine(log, &e)
		events = append(events, &e)
	}
	add(event.Event{Type: event.SessionStart, Setup: event.Setup{Cwd: "/home"}})
	for turn := range turns {
		add(event.Event{Type: event.UserMessage, Text: fmt.Sprint("task ", turn)})
		for step := range 4 {
			steps := []event.Step{{Text: "a"}, {Text: "b"}, {Text: "c"}, {Text: "d"}}
			steps[step].State = event.StepActive
			call := fmt.Sprint("c", turn*4+step)
			add(event.Event{Type: event.PlanUpdate, Work: event.Work{Steps: steps}})
			add(event.Event{Type: event.AssistantDelta, Text: "Wor"})
			add(event.Event{Type: event.AssistantMessage, Text: "Working"})
			add(event.Event{Type: event.ToolCall, Call: call, Tool: "bash", Args: event.JSON(map[string]string{"command": call})})
			add(event.Event{Type: event.TermOutput, Call: call, Text: strings.Repeat("x", 5000)})
			add(event.Event{Type: event.ToolResult, Call: call, OK: new(true), Running: step == 0, Setup: event.Setup{Cwd: "/home/" + call}})
		}
		add(event.Event{Type: event.JobEnd, Call: fmt.Sprint("c", (turn-9)*4), OK: new(false)})
		add(event.Event{Type: event.TurnEnd, Reason: event.Done})
	}
	testkit.Must(t, os.WriteFile(session.Events, log, 0o600))
	return session, events
}

func describe(cards []*thread.Card) (text string) {
	for _, c := range cards {
		text += fmt.Sprintln(c.ID, c.Changed, c.Kind, c.State, c.Text, c.Cwd, c.Output.Bytes, c.Steps)
	}
	return text
}

func TestEveryMomentIsWhatAFoldFromTheStartGives(t *testing.T) {
	session, events := longSession(t, 500)
	_, err := Open(session)
	testkit.Must(t, err)
	outline, err := Open(session)
	if err != nil || outline.savedAt <= 0 || len(outline.Checkpoints) < 50 || len(outline.Marks) > maxMarks {
		t.Fatalf("%v; saved at %d, with %d checkpoints and %d marks", err, outline.savedAt, len(outline.Checkpoints), len(outline.Marks))
	}
	var whole thread.Thread
	for _, e := range events {
		if whole.Apply(e, 0); e.Seq%397 == 0 {
			moment, err := outline.At(e.Seq, Move{}, 30)
			if want := describe(whole.Cards[len(whole.Cards)-30:]); err != nil || describe(moment.Cards) != want {
				t.Fatalf("at %d: %v\n%s\nwant\n%s", e.Seq, err, describe(moment.Cards), want)
			}
		}
	}
	paged := ""
	for before := int64(math.MaxInt64); before > 2; {
		cards, err := outline.Before(before, 300)
		testkit.Must(t, err)
		paged, before = describe(cards)+paged, cards[0].ID
	}
	if paged != describe(whole.Cards) {
		t.Error("the pages do not add up to the thread")
	}
}

func TestMoves(t *testing.T) {
	session, _ := longSession(t, 1)
	outline, err := Open(session)
	testkit.Must(t, err)
	for move, want := range map[Move]int64{{}: 5, {Step: 1}: 6, {Step: -1}: 4, {Settle: true}: 5, {Play: 900 * time.Millisecond}: 5, {Play: 3 * time.Second}: 8} {
		if moment, _ := outline.At(5, move, 10); moment.Seq != want {
			t.Errorf("%+v from 5 reaches %d, want %d", move, moment.Seq, want)
		}
	}
}

func TestAnOutlineOfAnotherLogIsNotUsed(t *testing.T) {
	session, _ := longSession(t, 100)
	_, err := Open(session)
	testkit.Must(t, err)
	other, _ := longSession(t, 2)
	testkit.Must(t, os.Rename(other.Events, session.Events))
	if outline, _ := Open(session); len(outline.Marks) != 2 {
		t.Errorf("it has %d marks", len(outline.Marks))
	}
}
