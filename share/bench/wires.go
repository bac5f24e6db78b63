//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"agentd/lib/testkit"
)

func init() { parts["wires"] = benchWires }

// benchWires times a step on each wire, with reasoning to send back at every step.
func benchWires(b *bench) {
	wires := []testkit.Wire{"compatible", "deepseek", "openrouter", "openai", "anthropic", "gemini"}
	early, late := map[testkit.Wire][]float64{}, map[testkit.Wire][]float64{}
	cpu := map[testkit.Wire][]float64{}
	for range b.runs { // they take turns, so that they share the machine's noise
		for _, wire := range wires {
			gaps, used := stepsOn(b, wire)
			cpu[wire] = append(cpu[wire], float64(used.Microseconds())/1000/longRun)
			early[wire], late[wire] = append(early[wire], median(gaps[:shortRun])), append(late[wire], median(gaps[longRun-shortRun:]))
		}
	}
	fmt.Printf("%-11s %9s %9s %12s\n", "", "step ms", "at 500", "CPU ms/step")
	for _, wire := range wires {
		fmt.Printf("%-11s %9.2f %9.2f %12.2f\n", wire, median(early[wire]), median(late[wire]), median(cpu[wire]))
	}
	for _, wire := range wires[1:] {
		b.goal(string(wire)+" step, against 1.25 times Chat Completions'", median(early[wire]), 1.25*median(early[wires[0]]))
		b.goal(string(wire)+" step 500, against 1.25 times Chat Completions'", median(late[wire]), 1.25*median(late[wires[0]]))
	}
}

// stepsOn returns the milliseconds from each reply to the next request, and the processor time of the run with its tools.
func stepsOn(b *bench, wire testkit.Wire) (gaps []float64, used time.Duration) {
	var mu sync.Mutex
	var replied time.Time
	verified := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a cut request fails verification
		received := time.Now()
		mu.Lock()
		defer mu.Unlock()
		if !replied.IsZero() {
			if gaps = append(gaps, float64(received.Sub(replied).Microseconds())/1000); echoed(body, len(gaps)) {
				verified++
			}
		}
		step, script := len(gaps)+1, "say Done."
		if step <= longRun {
			script = fmt.Sprintf("think Next.\nid call_%d\n"+`call bash {"command":"echo step-%[1]d."}`, step)
		}
		stream := testkit.Render(wire, step, script)
		w.Header().Set("Content-Type", "text/event-stream")
		replied = time.Now()
		fmt.Fprint(w, stream)
	}))
	defer server.Close()
	world := testkit.NewWorld(b, "AGENT_PROVIDER="+string(wire), "AGENT_BASE_URL="+server.URL, "AGENT_MODEL=mock")
	run := world.Command("agent-run", "--max-steps", "1000", task)
	testkit.Must(b, run.Run())
	mu.Lock()
	defer mu.Unlock()
	if verified != longRun {
		b.Fatalf("%s brought back the output of %d of %d steps", wire, verified, longRun)
	}
	return gaps, run.ProcessState.UserTime() + run.ProcessState.SystemTime()
}
