package agent

import (
	"cmp"
	"fmt"

	"agentd/lib/bill"
	"agentd/lib/config"
	"agentd/lib/event"
)

const goOn = `Send a message such as "continue" to go on`

// checkLimits returns an ending if the turn may not make another request.
func (r *Runner) checkLimits(step int) error {
	standing := r.standing()
	steps, dollars := cmp.Or(standing.MaxSteps, r.config.Int(config.MaxSteps)), cmp.Or(standing.MaxCost, r.config.CostLimit())
	spent, last := standing.Spent, r.spentLast
	r.spentLast = spent
	switch cost := spent.Cost - r.spentBefore.Cost; {
	case r.repeats.stuck > 0:
		return &ending{event.Limit, event.CodeLoop, fmt.Sprintf(
			"Paused, because the agent made the same calls with the same results %d times. %s, or turn the loop_guard setting off.", r.repeats.stuck, goOn)}
	case step >= steps:
		return &ending{reason: event.Limit, text: fmt.Sprintf("Paused at the step limit of %d. %s, or raise the max_steps setting.", steps, goOn)}
	case dollars == 0:
	case cost >= dollars-1e-9: // sums of decimal prices are not exact
		return &ending{event.Limit, event.CodeMaxCost, fmt.Sprintf(
			"Paused at the cost limit of %s: this turn has cost %s. %s, or raise the max_cost setting.", bill.Dollars(dollars), bill.Dollars(cost), goOn)}
	case spent.Unpriced > last.Unpriced && spent.Cost == last.Cost:
		// Only a reply can show this, since some providers report a cost that no catalogue has.
		return &ending{event.Limit, event.CodeUnpriced, fmt.Sprintf(
			"Paused, because the price of %s is not known, so the cost limit cannot be kept. Give it a price, as agent-cost(7) describes.", standing.Model)}
	}
	return nil
}
