package agent_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// The strict model fails the test if any history that it is sent is not valid.
func TestKillingAtRandomLosesNothingAndRepeatsNothing(t *testing.T) {
	const rounds = 60
	model := testkit.NewModel(t, "")
	var marks atomic.Int64
	var finish atomic.Bool
	model.Answer = func(testkit.Request) string {
		if finish.Load() {
			return "say Finished."
		}
		return fmt.Sprintf("say Step by step.\n"+`call bash {"command":"echo mark-%d. >> ran; seq 200"}`+"\n"+
			`call write_file {"path":"file","content":"%[1]d"}`+"\n"+`call bash {"command":"echo mark-%d. >> ran"}`, marks.Add(1), marks.Add(1))
	}
	world := testkit.NewWorld(t, append(model.Env(), "AGENT_MAX_STEPS=100000")...)
	world.Run("agent-run", "!true")
	session := world.Last()
	var before []byte
	for round, random := range testkit.Seeded(rounds) {
		_, err := session.Post(store.Request{Type: store.AskMessage, Text: fmt.Sprint("message ", round)}, new(secret.Redactor))
		testkit.Must(t, err)
		runner := world.Command("agentd")
		if round%2 == 1 {
			runner = world.Command("agent-run", "--session", "last", "go")
		}
		testkit.Must(t, runner.Start())
		time.Sleep(time.Duration(random.IntN(90_000)) * time.Microsecond) // the moment of the kill, not a wait
		testkit.Stop(runner, syscall.SIGKILL)
		testkit.Await(t, "the lock to be free", func() bool { return !session.Attached() && !store.Locked(world.State.DaemonLock()) })
		after, _ := os.ReadFile(session.Events)
		if !bytes.HasPrefix(after, before) {
			t.Fatalf("round %d rewrote the log", round)
		}
		before = after
	}
	finish.Store(true)
	world.Run("agent-run", "--session", "last", "finish")

	var calls, messages string
	for _, e := range testkit.Events(session, event.ToolCall) {
		calls += string(e.Args)
	}
	ran := strings.Fields(world.Read("ran"))
	for _, mark := range ran {
		if runs, logged := strings.Count(world.Read("ran"), mark), strings.Count(calls, mark); runs != 1 || logged != 1 {
			t.Errorf("%s ran %d times, and is logged %d times", mark, runs, logged)
		}
	}
	for _, e := range testkit.Events(session, event.UserMessage) {
		messages += e.Text + "\n"
	}
	for round := range rounds {
		if count := strings.Count(messages, fmt.Sprint("message ", round, "\n")); count != 1 {
			t.Errorf("message %d was taken %d times", round, count)
		}
	}
	// A kill in the middle of a write may tear a line. Nothing else may be wrong.
	report, _ := world.Command("agent-log", "verify").Output()
	for line := range strings.Lines(string(report)) {
		if !strings.Contains(line, ": ok, ") && !strings.Contains(line, ": bad line") {
			t.Error(line)
		}
	}
	interrupted := bytes.Count(before, []byte(`"ok":false,"code":"interrupted"`))
	if t.Logf("%d commands ran, and %d calls were interrupted", len(ran), interrupted); interrupted == 0 {
		t.Error("no kill fell inside a call, so this showed nothing")
	}
}
