package event

// ModelUsage is the usage of a request that has no assistant.message: a summary, a plan, a reply that broke off.
const ModelUsage Type = "model.usage"

// Codes of the notices about money.
const (
	CodeBudget  Code = "budget"
	CodeBilling Code = "billing"
)

// Usage is the charge for one model request.
type Usage struct {
	// ID names the charge, here and in usage.jsonl.
	ID string `json:"id,omitzero"`
	// Turn counts from 1 in its session.
	Turn     int    `json:"turn,omitzero"`
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`

	// Input includes Cached and CacheWrite, and Output includes Reasoning.
	Input      int `json:"input"`
	Output     int `json:"output"`
	Cached     int `json:"cached,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`
	Reasoning  int `json:"reasoning,omitzero"`
	// Estimated says that the server gave no counts, or not all.
	Estimated bool `json:"estimated,omitzero"`

	// Cost is in US dollars, and is absent if the price is not known.
	Cost *float64 `json:"cost,omitzero"`
	// PricedBy says where Cost came from: provider, override, server, catalogue or local.
	PricedBy string `json:"priced_by,omitzero"`
	// Rates were applied to the counts. A cost that the provider reported has none.
	Rates *Rates `json:"rates,omitzero"`
}

// Rates are US dollars for a million tokens.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	Cached     float64 `json:"cached"`
	CacheWrite float64 `json:"cache_write"`
}
