package agent

import (
	"os"
	"strings"
	"time"

	"agentd/lib/bill"
	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/price"
)

// lookBack is how much of a log's end is searched for a reply that was cut short.
const lookBack = 4 << 20

// charge puts a request on the bill, and returns the usage for the event that logs it.
func (r *Runner) charge(origin model.Origin, request model.Request, reply model.Reply) *event.Usage {
	return r.chargeAt(event.Now(), origin, bill.Count(request, reply))
}

func (r *Runner) chargeAt(at event.Time, origin model.Origin, usage event.Usage) *event.Usage {
	standing := r.standing()
	usage.ID, usage.Turn, usage.Provider, usage.Model = bill.NewID(standing.SealKey), standing.Spent.Turn, origin.Provider, origin.Model
	if usage.Cost != nil && *usage.Cost >= 0 {
		usage.PricedBy = string(price.FromProvider)
	} else {
		known, _ := price.Lookup(r.config, origin.Provider, origin.Model)
		// Ollama's own service speaks as a local server does, but is paid for.
		if usage.Cost = nil; known.Source != price.FromLocal || config.SiteOf(origin.BaseURL) != "https://ollama.com" {
			known.Apply(&usage, at.Time)
		}
	}
	if usage.Cost == nil {
		r.reportBilling("Prices are unknown for now", price.CheckOverrides(r.session.State))
	}
	r.reportBilling("The charge is in this session's log alone until agent-log cost can add it to the bill",
		bill.Append(r.session.State, bill.Charge{Time: at, Session: r.session.ID, Usage: usage}))
	if budget := r.config.MonthlyBudget(); budget > 0 {
		warning, err := bill.MeterOf(r.session.State).Warning(r.session.ID, budget, time.Now())
		if r.reportBilling("The budget cannot be checked", err); warning != "" {
			r.record(event.Event{Type: event.Notice, Code: event.CodeBudget, Text: warning})
		}
	}
	return &usage
}

// reportBilling tells the thread of a trouble, once. None of them stops the work.
func (r *Runner) reportBilling(effect string, err error) {
	if err != nil && bill.MeterOf(r.session.State).Once(r.session.ID, err.Error()) {
		r.record(event.Event{Type: event.Notice, Code: event.CodeBilling, Text: sentence(effect + ": " + err.Error())})
	}
}

// chargeInterrupted logs the request that the last runner died in: as the ledger has it, if it got
// that far, or else as an estimate from the part of the reply that the log shows. It must come
// before session.attach, while the seal key is still that runner's.
func (r *Runner) chargeInterrupted() {
	info, err := os.Stat(r.session.Events)
	if err != nil {
		return
	}
	var said, thought strings.Builder
	var began, heard event.Time // of the stretch in which nothing was charged, and of its latest delta
	err = r.session.Reader(max(0, info.Size()-lookBack)).Read(func(e *event.Event) error {
		switch {
		case began.IsZero() || e.Usage != nil || e.Type == event.TurnEnd:
			began, heard = e.Time, event.Time{}
			said.Reset()
			thought.Reset()
		case e.Type == event.AssistantDelta:
			heard = e.Time
			said.WriteString(e.Text)
		case e.Type == event.AssistantReasoning:
			heard = e.Time
			thought.WriteString(e.Text)
		}
		return nil
	})
	standing := r.standing()
	unlogged, ledgerErr := bill.FirstAfter(r.session.State, standing.SealKey, began.Time)
	switch {
	case err != nil || ledgerErr != nil: // an estimate might now be a second charge
	case unlogged.ID != "":
		r.record(event.Event{Type: event.ModelUsage, Usage: &unlogged.Usage})
	case !heard.IsZero():
		usage := bill.Count(r.request(r.session.Blob), model.Reply{Text: said.String(), Reasoning: thought.String()})
		origin := model.Origin{Provider: standing.Provider, BaseURL: standing.BaseURL, Model: standing.Model}
		r.record(event.Event{Type: event.ModelUsage, Usage: r.chargeAt(heard, origin, usage)})
	}
}
