package agent

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
)

const (
	// A cycle of up to longestCycle rounds earns a nudge when it has come nudgeAfter times, and a pause at pauseAfter.
	longestCycle = 4
	nudgeAfter   = 3
	pauseAfter   = 5
	// leastWait is how long a call that asks to wait must take to count as polling.
	leastWait = 900 * time.Millisecond
)

var (
	roundSeed   = maphash.MakeSeed()
	waitingTool = regexp.MustCompile(`^job$|wait`)
	sleeps      = regexp.MustCompile(`(\b|\\n)sleep\b`)
)

// repeats is the loop guard's memory. A message from the user clears it.
type repeats struct {
	// rounds holds a sum of each of the latest replies' calls and results.
	rounds []uint64
	nudged bool
	// stuck is how often a cycle had come when it earned a pause.
	stuck int
}

// watchForLoops compares calls and results together, so polling passes while its output changes.
// So does polling that really waits between looks.
func (r *Runner) watchForLoops(round []outcome) {
	if len(round) == 0 || slices.ContainsFunc(round, waited) || r.config.Get(config.LoopGuard) == "off" {
		r.repeats = repeats{}
		return
	}
	switch times := r.repeats.add(sumOf(round)); {
	case times >= pauseAfter:
		r.repeats.stuck = times
	case times < nudgeAfter:
		r.repeats.nudged = false
	case !r.repeats.nudged:
		r.repeats.nudged = true
		r.record(event.Event{Type: event.Notice, Code: event.CodeLoop, Text: fmt.Sprintf(
			"The same calls have given the same results %d times. Try another way, or say what is in the way. To wait for something, sleep between looks.", times)})
	}
}

func waited(o outcome) bool {
	return o.took >= leastWait && (waitingTool.MatchString(o.call.Tool) || sleeps.Match(o.call.Args))
}

func sumOf(round []outcome) uint64 {
	var sum maphash.Hash
	sum.SetSeed(roundSeed)
	for _, o := range round {
		args := o.call.Args.Clone()
		_ = args.Canonicalize() // malformed ones are compared as they are
		fmt.Fprintf(&sum, "%s\x00%s\x00%s\x00%s\x00%s\x00", o.call.Tool, []byte(args), o.call.Malformed, o.result.Text, o.result.Blob)
	}
	return sum.Sum64()
}

// add returns how many times in a row the latest cycle of rounds has come.
func (p *repeats) add(round uint64) (times int) {
	p.rounds = append(p.rounds[max(0, len(p.rounds)-longestCycle*pauseAfter):], round)
	for length := 1; length <= min(longestCycle, len(p.rounds)); length++ {
		start := len(p.rounds) - length
		for start > 0 && p.rounds[start-1] == p.rounds[start-1+length] {
			start--
		}
		times = max(times, (len(p.rounds)-start)/length)
	}
	return times
}
