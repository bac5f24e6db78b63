package agent

import (
	"agentd/lib/bill"
	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/price"
)

// charge puts a request on the bill, and returns the usage for the event that logs it.
func (r *Runner) charge(origin model.Origin, request model.Request, reply model.Reply) *event.Usage {
	charge := bill.Charge{Time: event.Now(), Session: r.session.ID, Usage: bill.Count(request, reply)}
	charge.ID, charge.Provider, charge.Model = bill.NewID(), origin.Provider, origin.Model
	if charge.Cost != nil && *charge.Cost >= 0 {
		charge.PricedBy = string(price.FromProvider)
	} else {
		charge.Cost = nil
		known, _ := price.Lookup(r.config, origin.Provider, origin.Model)
		known.Apply(&charge.Usage, charge.Time.Time)
	}
	if err := bill.Append(r.session.State, charge); err != nil {
		r.record(event.Event{Type: event.Notice, Code: event.CodeBilling, Text: sentence(err.Error())})
	}
	return &charge.Usage
}
