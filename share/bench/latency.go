//go:build linux

package main

import (
	"encoding/json"
	"fmt"

	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

func init() { parts["latency"] = benchLatency }

// noteDelays records, for each line that holds its own time of writing, how old it is when the page has it.
const noteDelays = `(() => {
	const seen = new Set();
	window.delays = [];
	new MutationObserver(() => {
		const now = performance.timeOrigin + performance.now();
		for (const [, stamp] of document.querySelector("#thread").textContent.matchAll(/at (\d+\.\d{6})/g)) {
			if (!seen.has(stamp)) delays.push(now - stamp * 1000);
			seen.add(stamp);
		}
	}).observe(document.querySelector("#thread"), {subtree: true, childList: true, characterData: true});
})()`

func benchLatency(b *bench) {
	const lines = 200
	world := testkit.NewWorld(b)
	world.Daemon()
	page := chromium.Launch(b).Open(world.Viewer("127.0.0.1:0").SignIn, 1440, 900)
	page.Submit("textarea", "!echo ready")
	page.AwaitText(".output", "ready")
	page.Value(noteDelays)
	page.Submit("textarea", fmt.Sprintf(`!for i in {1..%d}; do echo "at $EPOCHREALTIME"; sleep 0.0$((RANDOM %% 9))$((RANDOM %% 10)); done`, lines))
	world.AwaitEvent(world.Last(), "turn.end", 2)
	page.Await(fmt.Sprint("delays.length == ", lines))
	var delays []float64
	testkit.Must(b, json.Unmarshal([]byte(page.Value("JSON.stringify(delays)")), &delays))
	fmt.Printf("from a command's write to the open page: median %.1f ms, worst %.1f ms\n", median(delays), quantile(delays, 1))
	b.goal("ms at p95", quantile(delays, 0.95), 50)
}
