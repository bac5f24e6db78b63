package agent

import (
	"cmp"
	"fmt"
	"strings"

	"agentd/lib/bill"
	"agentd/lib/config"
	"agentd/lib/event"
)

const goOn = `Send a message such as "continue" to go on`

// checkLimits returns an ending if the turn may not make another request.
func (r *Runner) checkLimits(step int) error {
	own := r.standing().MaxSteps
	if r.repeats.stuck > 0 {
		return &ending{event.Limit, event.CodeLoop, fmt.Sprintf(
			"Paused, because the agent made the same calls with the same results %d times. %s, or turn the loop_guard setting off.", r.repeats.stuck, goOn)}
	}
	if steps := cmp.Or(own, r.config.Int(config.MaxSteps)); step >= steps {
		return &ending{reason: event.Limit, text: fmt.Sprintf("Paused at the step limit of %d. %s, or raise %s.", steps, goOn, knob(config.MaxSteps, own != 0))}
	}
	return r.checkCost()
}

func (r *Runner) checkCost() error {
	standing := r.standing()
	dollars, limit := cmp.Or(standing.MaxCost, r.config.CostLimit()), knob(config.MaxCost, standing.MaxCost != 0)
	spent, last := standing.Spent, r.spentLast
	r.spentLast = spent
	switch cost := spent.Cost - r.spentBefore.Cost; {
	case dollars <= 0:
	case cost >= dollars-1e-9: // sums of decimal prices are not exact
		return &ending{event.Limit, event.CodeMaxCost, fmt.Sprintf(
			"Paused at the cost limit of %s: this turn has cost %s. %s, or raise %s.", bill.Dollars(dollars), bill.Dollars(cost), goOn, limit)}
	case spent.Unpriced > last.Unpriced && spent.Cost == last.Cost:
		// Only a reply can show this, since some providers report a cost that no catalogue has.
		return &ending{event.Limit, event.CodeUnpriced, fmt.Sprintf("Paused, because the price of %s is not known, so the cost limit cannot be kept. "+
			"Give it a price, as agent-cost(7) describes, or set %s to off.", standing.Model, limit)}
	}
	return nil
}

// knob names what changes a limit. A session's own beats the setting.
func knob(setting config.Setting, own bool) string {
	if own {
		return "this session's --" + strings.ReplaceAll(setting.Key, "_", "-")
	}
	return "the " + setting.Key + " setting"
}
