// Package price knows what models cost and how much they hold. agent-cost(7) describes its sources.
package price

import (
	"cmp"
	"math"
	"time"

	"agentd/lib/event"
)

// Source says where a price came from.
type Source string

// The sources, strongest first.
const (
	FromProvider  Source = "provider"
	FromOverride  Source = "override"
	FromServer    Source = "server"
	FromCatalogue Source = "catalogue"
	FromLocal     Source = "local"
)

// Model is what is known of one model. A zero is not known.
type Model struct {
	ID string `json:"id"`
	// Window is the most tokens that a request may hold.
	Window    int  `json:"window,omitzero"`
	MaxOutput int  `json:"max_output,omitzero"`
	Vision    bool `json:"vision,omitzero"`
	Reasons   bool `json:"reasons,omitzero"`
	// Blind and Thoughtless say that it is known not to see or to reason, which a false Vision or Reasons does not.
	Blind       bool `json:"-"`
	Thoughtless bool `json:"-"`
	// Retired models keep their price, but are not listed.
	Retired bool `json:"retired,omitzero"`

	// These are US dollars for a million tokens, and mean something only if Priced.
	In         float64 `json:"input,omitzero"`
	Out        float64 `json:"output,omitzero"`
	CachedIn   float64 `json:"cached,omitzero"`
	CacheWrite float64 `json:"cache_write,omitzero"`
	// Free says that a price of zero is known.
	Free bool `json:"free,omitzero"`
	// Tiers replace those prices for some requests. The last that applies wins.
	Tiers  []Tier `json:"tiers,omitempty"`
	Source Source `json:"source,omitzero"`
}

// Tier is the price of every token of a request that is long, or is made at certain hours.
type Tier struct {
	// Above is the count of input tokens that the request must exceed.
	Above int `json:"above,omitzero"`
	// During holds spans of minutes from Sunday 00:00 UTC, each without its end.
	During [][2]int `json:"during,omitempty"`
	event.Rates
}

func (t Tier) applies(input int, at time.Time) bool {
	at = at.UTC()
	minute := (int(at.Weekday())*24+at.Hour())*60 + at.Minute()
	inTime := len(t.During) == 0
	for _, span := range t.During {
		inTime = inTime || (minute >= span[0] && minute < span[1])
	}
	return inTime && input > t.Above
}

// Priced reports whether the price is known. OpenRouter lists one that varies as negative.
func (m Model) Priced() bool {
	return min(m.In, m.Out, m.CachedIn, m.CacheWrite) >= 0 && (m.Free || m.In+m.Out > 0)
}

// pricedAs returns m with the price of another. Cache tokens with no price of their own are plain input.
func (m Model) pricedAs(other Model, source Source) Model {
	if !other.Priced() {
		other, source = Model{}, ""
	}
	m.In, m.Out, m.CachedIn, m.CacheWrite = other.In, other.Out, cmp.Or(other.CachedIn, other.In), cmp.Or(other.CacheWrite, other.In)
	m.Free, m.Tiers, m.Source = other.Free, other.Tiers, source
	return m
}

// Apply sets the cost of a request made at a time, and the rates that gave it, if they are known.
func (m Model) Apply(usage *event.Usage, at time.Time) {
	if !m.Priced() {
		return
	}
	rates := event.Rates{Input: m.In, Output: m.Out, Cached: m.CachedIn, CacheWrite: m.CacheWrite}
	for _, tier := range m.Tiers {
		if tier.applies(usage.Input, at) {
			rates = tier.Rates
		}
	}
	millionths := float64(max(0, usage.Input-usage.Cached-usage.CacheWrite))*rates.Input + float64(usage.Output)*rates.Output +
		float64(usage.Cached)*rates.Cached + float64(usage.CacheWrite)*rates.CacheWrite
	usage.Cost, usage.Rates, usage.PricedBy = new(math.Round(millionths*1e6)/1e12), &rates, string(m.Source)
}
