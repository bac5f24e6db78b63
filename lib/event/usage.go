package event

// ModelUsage is the usage of a request that has no assistant.message: a summary, a plan, a reply that broke off.
const ModelUsage Type = "model.usage"

// Usage counts the tokens of one model request. Input includes Cached and CacheWrite, and Output includes Reasoning.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	Cached     int `json:"cached,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`
	Reasoning  int `json:"reasoning,omitzero"`
	// Estimated says that the server gave no counts.
	Estimated bool `json:"estimated,omitzero"`
	// Cost is in US dollars, and is absent if the price is not known.
	Cost *float64 `json:"cost,omitzero"`
}
