package provider_test

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

// trial is the real agent-run, in a world of its own, against one provider's scripted server.
type trial struct {
	*testing.T
	*testkit.World
	model *testkit.Model
}

// onEveryWire runs one script and one test against each provider's server.
func onEveryWire(t *testing.T, script string, test func(trial)) {
	var wires sync.WaitGroup // not t.Parallel, which would have them wait for a core even while they only wait
	for _, wire := range testkit.Wires {
		wires.Go(func() { t.Run(string(wire), func(t *testing.T) { test(newTrial(t, wire, script)) }) })
	}
	wires.Wait()
}

func newTrial(t *testing.T, wire testkit.Wire, script string) trial {
	model := testkit.NewModelOn(t, wire, script)
	return trial{t, testkit.NewWorld(t, model.Env()...), model}
}

func (t trial) set(variables ...string) { t.Env = append(t.Env, variables...) }

// answers checks what agent-run prints.
func (t trial) answers(want string, args ...string) {
	t.Helper()
	if got := t.World.Run("agent-run", args...); got != want {
		t.Errorf("the answer is %.200q, want %.200q", got, want)
	}
}

// fails checks that agent-run exits 1 for this reason.
func (t trial) fails(reason string, args ...string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := t.Command("agent-run", args...)
	cmd.Stderr = &stderr
	_ = cmd.Run() // its status is checked next
	ends := t.events(event.TurnEnd)
	if cmd.ProcessState.ExitCode() != 1 || len(ends) == 0 || !strings.Contains(ends[len(ends)-1].Text, reason) {
		t.Errorf("agent-run did not fail with %q: %s\n%s", reason, cmd.ProcessState, &stderr)
	}
}

func (t trial) events(kind event.Type) []*event.Event { return testkit.Events(t.Last(), kind) }

// notices returns the text of each notice with a code.
func (t trial) notices(code event.Code) (texts []string) {
	for _, e := range t.events(event.Notice) {
		if e.Code == code {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

// requests checks how many there were.
func (t trial) requests(want int) []testkit.Request {
	t.Helper()
	requests := t.model.Requests()
	if len(requests) != want {
		t.Fatalf("there were %d requests, want %d", len(requests), want)
	}
	return requests
}

func (t trial) holds(text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text[max(0, len(text)-1500):])
		}
	}
}

func (t trial) lacks(text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in %s", part, text[max(0, len(text)-1500):])
	}
}

// extends checks that each request begins with the one before, byte for byte, cache marks aside.
func (t trial) extends(requests []testkit.Request) {
	t.Helper()
	bare := func(r testkit.Request) string {
		return strings.ReplaceAll(r.Body, `,"cache_control":{"type":"ephemeral"}`, "")
	}
	for i, request := range requests[1:] {
		if last := strings.TrimRight(bare(requests[i]), "]}"); !strings.HasPrefix(bare(request), last) {
			t.Errorf("request %d does not begin with the one before:\n%.9000s\n%.9000s", i+2, last, bare(request))
		}
	}
}
