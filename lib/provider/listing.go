package provider

import (
	"cmp"
	"context"
	"time"

	"agentd/lib/config"
	"agentd/lib/model"
	"agentd/lib/price"
)

// Status is how a provider stands in the settings. It never holds a key.
type Status struct {
	Name      string `json:"name"`
	InForce   bool   `json:"in_force"`
	Connected bool   `json:"connected"`
	Wire      string `json:"wire"`
	BaseURL   string `json:"base_url"`
	Model     string `json:"model"`
	// KeySource is "saved", or a variable and where it is set, or empty.
	KeySource string `json:"key_source"`
}

// Statuses lists every provider, in the order that auto tries them. It asks nothing of the network.
func Statuses(cfg *config.Config) (statuses []Status) {
	inForce := InForce(cfg).Provider
	for _, v := range config.Vendors {
		origin := Named(cfg, v.Name)
		key, source := cfg.ProviderKey(v.Name, origin.BaseURL)
		statuses = append(statuses, Status{
			Name: v.Name, InForce: v.Name == inForce, Connected: cfg.Connected(v) || key != "" || (v.Name == inForce && !v.Hosted() && origin.BaseURL != ""),
			Wire: cfg.Get(v.WireSetting()), BaseURL: origin.BaseURL, Model: origin.Model, KeySource: source.String(),
		})
	}
	return statuses
}

// Check makes a small real request. With no model chosen, it asks for the list of models instead.
func Check(ctx context.Context, e model.Endpoint) error {
	if e.Model == "" {
		_, err := offers(ctx, e)
		return err
	}
	if err := Missing(e); err != nil {
		return err
	}
	return e.Check(ctx)
}

func offers(ctx context.Context, e model.Endpoint) ([]model.Offer, error) {
	if e.BaseURL != "" {
		e.Model = cmp.Or(e.Model, "any")
	}
	if err := Missing(e); err != nil {
		return nil, err
	}
	return e.Offers(ctx)
}

// onlyModel returns the model of a local server that has just one, and otherwise leaves the choice to the user.
func onlyModel(e model.Endpoint) string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if names, _ := e.Models(ctx); len(names) == 1 {
		return names[0]
	}
	return ""
}

// Refresh asks a provider's server for its models, and keeps the list for price.List.
func Refresh(ctx context.Context, cfg *config.Config, e model.Endpoint) error {
	offered, err := offers(ctx, e)
	if err != nil {
		return err
	}
	models := make([]price.Model, len(offered))
	for i, offer := range offered {
		m := price.Model{ID: offer.ID, Window: offer.Window, MaxOutput: offer.MaxOutput, Vision: or(offer.Vision, false), Reasons: or(offer.Reasons, false)}
		if offer.Vision == nil {
			known, described := price.Lookup(cfg, e.Provider, offer.ID)
			// What nobody has ruled out is tried, since a server that refuses it is asked again without.
			untold := e.Wire != model.Chat && offer.Window > 0
			m.Vision, m.Reasons = known.Vision || (!described && untold), or(offer.Reasons, known.Reasons || (!described && untold))
		}
		if offer.In != nil && offer.Out != nil {
			m.In, m.Out, m.CachedIn, m.CacheWrite = *offer.In, *offer.Out, or(offer.CachedIn, 0), or(offer.CacheWrite, 0)
			m.Free = m.In+m.Out == 0
		}
		models[i] = m
	}
	return price.Remember(cfg.Dir, e.Provider, models)
}

func or[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
