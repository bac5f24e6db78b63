//go:build linux

package main

import (
	"fmt"
	"math"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"agentd/lib/testkit"
)

func init() { parts["steps"] = benchSteps }

const (
	shortRun = 50
	longRun  = 525
)

// figures are one agent's, in milliseconds, MiB and bytes.
type figures struct{ start, early, late, rss, prompt float64 }

func benchSteps(b *bench) {
	contenders := []contender{floor, ours}
	for _, peer := range peers {
		if _, err := exec.LookPath(peer.command); err == nil && b.isolated {
			contenders = append(contenders, peer)
		}
	}
	// They take turns, so that they share the machine's noise. The first run of each also fills its caches.
	worlds, runs := map[string]*testkit.World{}, map[string][]figures{}
	for round := range b.runs + 1 {
		for _, c := range contenders {
			if round == 0 {
				worlds[c.command] = testkit.NewWorld(b, "DO_NOT_TRACK=1", "AWS_EC2_METADATA_DISABLED=true", "SHELL=/bin/bash")
			}
			steps := shortRun
			if round == b.runs {
				steps = longRun
			}
			runs[c.command] = append(runs[c.command], c.run(b, worlds[c.command], steps))
		}
	}
	fmt.Printf("%-10s %9s %9s %9s %9s %9s\n", "", "start ms", "step ms", "at 500", "RSS MiB", "prompt B")
	best := figures{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1), 0}
	for i, c := range contenders {
		f := summarize(runs[c.command])
		fmt.Printf("%-10s %9.1f %9.2f %9.2f %9.1f %9.0f\n", strings.Replace(c.command, floor.command, "floor", 1), f.start, f.early, f.late, f.rss, f.prompt)
		if i >= 2 {
			best = figures{min(best.start, f.start), min(best.early, f.early), min(best.late, f.late), min(best.rss, f.rss), 0}
		}
	}
	least, own := summarize(runs[floor.command]), summarize(runs[ours.command])
	if len(contenders) > 2 {
		b.goal("start to first request, against half the best peer's", own.start, best.start/2)
		b.goal("step, against half the best peer's", own.early, best.early/2)
		b.goal("step 500, against half the best peer's", own.late, best.late/2)
		b.goal("peak RSS, against half the best peer's", own.rss, best.rss/2)
	}
	basic := ours
	basic.env = append([]string{"AGENT_TOOLS_BROWSER=off", "AGENT_TOOLS_WEB=off"}, ours.env...)
	b.goal("prompt and schemas with shell and files", basic.run(b, worlds[ours.command], shortRun).prompt, 5200)
	fmt.Printf("       a step takes %.2f times the floor's, and %.2f times at step 500\n", own.early/least.early, own.late/least.late)
}

func summarize(runs []figures) figures {
	of := func(pick func(figures) float64) float64 {
		var values []float64
		for _, run := range runs[:len(runs)-1] {
			values = append(values, pick(run))
		}
		return median(values)
	}
	long := runs[len(runs)-1]
	return figures{of(func(f figures) float64 { return f.start }), of(func(f figures) float64 { return f.early }), long.late, long.rss, long.prompt}
}

func (c contender) run(b *bench, world *testkit.World, steps int) figures {
	model := &stepModel{steps: steps}
	server := httptest.NewServer(model)
	defer server.Close()
	fill := func(text string) string {
		return strings.NewReplacer(`=URL`, "="+server.URL, "URL/", server.URL+"/").Replace(text)
	}
	for name, content := range c.files {
		world.Write(filepath.Join("..", name), fill(content))
	}
	cmd := exec.Command(c.command)
	if c.command == ours.command {
		cmd = world.Command(c.command)
	}
	cmd.Dir, cmd.Env = world.Work, world.Env
	for _, arg := range c.args {
		cmd.Args = append(cmd.Args, fill(arg))
	}
	for _, entry := range c.env {
		cmd.Env = append(cmd.Env, fill(entry))
	}
	start := time.Now()
	rss, err := runSampled(cmd, 4*time.Minute)
	model.mu.Lock()
	defer model.mu.Unlock()
	if model.verified != steps {
		report := fmt.Sprintf("%s brought back the output of %d of %d steps (exit: %v)", c.command, model.verified, steps, err)
		if fmt.Println(report); c.command == ours.command || len(model.gaps) != steps {
			b.Fatalf("so its figures mean nothing")
		}
	}
	return figures{
		start: float64(model.first.Sub(start).Microseconds()) / 1000, early: median(model.gaps[:shortRun]),
		late: median(model.gaps[steps-shortRun:]), rss: rss, prompt: float64(model.prompt),
	}
}
