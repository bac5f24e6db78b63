package event

import "cmp"

// Setup is what a session runs with. A runner that cannot honour it refuses the session.
type Setup struct {
	Cwd      string `json:"cwd,omitzero"`
	Approval string `json:"approval,omitzero"`
	Sandbox  string `json:"sandbox,omitzero"`
	Provider string `json:"provider,omitzero"`
	BaseURL  string `json:"base_url,omitzero"`
	Model    string `json:"model,omitzero"`
	MaxSteps int    `json:"max_steps,omitzero"`
	// MaxCost is in US dollars.
	MaxCost float64 `json:"max_cost,omitzero"`
	// Plan is "on", "off" or "only".
	Plan string `json:"plan,omitzero"`
	// Name is a title that a person chose, and Pin is "on" or "off".
	Name string `json:"name,omitzero"`
	Pin  string `json:"pin,omitzero"`
}

// With returns s with every field that change sets.
func (s Setup) With(change Setup) Setup {
	return Setup{
		Cwd:      cmp.Or(change.Cwd, s.Cwd),
		Approval: cmp.Or(change.Approval, s.Approval),
		Sandbox:  cmp.Or(change.Sandbox, s.Sandbox),
		Provider: cmp.Or(change.Provider, s.Provider),
		BaseURL:  cmp.Or(change.BaseURL, s.BaseURL),
		Model:    cmp.Or(change.Model, s.Model),
		MaxSteps: cmp.Or(change.MaxSteps, s.MaxSteps),
		MaxCost:  cmp.Or(change.MaxCost, s.MaxCost),
		Plan:     cmp.Or(change.Plan, s.Plan),
		Name:     cmp.Or(change.Name, s.Name),
		Pin:      cmp.Or(change.Pin, s.Pin),
	}
}
