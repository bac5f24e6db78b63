// Package provider turns the settings and the catalogue into a model that can be asked.
package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"agentd/lib/config"
	"agentd/lib/model"
	"agentd/lib/price"
)

// localIdle is long because a local server may load a model, and read a long prompt, before it says anything.
const localIdle = 15 * time.Minute

// InForce returns the model that a new session starts with. Any part may be missing.
func InForce(cfg *config.Config) model.Origin {
	choice, _ := cfg.Choice()
	if choice.Provider == "" {
		choice.Provider = firstConnected(cfg, choice.Model)
	}
	return Complete(cfg, model.Origin(choice))
}

// firstConnected prefers a provider that is known to have the model, if one is named.
func firstConnected(cfg *config.Config, name string) (first string) {
	for _, v := range config.Vendors {
		if !cfg.Connected(v) {
			continue
		}
		if _, known := price.Lookup(cfg, v.Name, name); name == "" || (known && v.Hosted()) {
			return v.Name
		}
		first = cmp.Or(first, v.Name)
	}
	return first
}

// Complete fills in what a provider keeps for itself: its address and its model.
func Complete(cfg *config.Config, origin model.Origin) model.Origin {
	if v, ok := config.VendorNamed(origin.Provider); ok {
		if origin.BaseURL == "" {
			origin.BaseURL, _ = cfg.Address(v)
		}
		if origin.Model == "" {
			origin.Model = cmp.Or(cfg.Get(v.ModelSetting()), price.Default(v.Name))
		}
	}
	return origin
}

// Named returns the model that PROVIDER or PROVIDER:MODEL means.
func Named(cfg *config.Config, reference string) model.Origin {
	provider, name := config.SplitReference(reference)
	if inForce := InForce(cfg); inForce.Provider == provider {
		inForce.Model = cmp.Or(name, inForce.Model)
		return inForce
	}
	return Complete(cfg, model.Origin{Provider: provider, Model: name})
}

// Endpoint returns a model with its provider's protocol, and with that server's key and no other.
func Endpoint(cfg *config.Config, origin model.Origin) model.Endpoint {
	v, _ := config.VendorNamed(origin.Provider)
	e := model.Endpoint{Origin: origin, Wire: model.Wire(cfg.Get(v.WireSetting())), Idle: cfg.Duration(config.ModelIdle), MaxOutput: cfg.Int(config.MaxOutputTokens)}
	e.Key, _ = cfg.ProviderKey(origin.Provider, origin.BaseURL)
	if _, from := cfg.Find(config.ModelIdle); from == config.FromDefault && !v.Hosted() {
		e.Idle = localIdle
	}
	if budget, err := strconv.Atoi(cfg.Get(config.Reasoning)); err == nil {
		e.Budget = budget
	} else if effort := cfg.Get(config.Reasoning); effort != config.Auto {
		e.Effort = effort
	}
	known, _ := price.Lookup(cfg, origin.Provider, origin.Model)
	e.OutputCap, e.Thoughtless, e.Blind = known.MaxOutput, known.Thoughtless, known.Blind
	return e
}

// Resolve is Endpoint for a model that is about to be asked. It asks a local server for its model if none is named.
func Resolve(cfg *config.Config, origin model.Origin) (model.Endpoint, error) {
	e := Endpoint(cfg, origin)
	if v, ok := config.VendorNamed(origin.Provider); ok && origin.Model == "" && !v.Hosted() && v.Name != config.Compatible {
		origin.Model = onlyModel(e)
		e = Endpoint(cfg, origin)
	}
	return e, Missing(e)
}

// Missing says what has to be set before the endpoint can be asked.
func Missing(e model.Endpoint) error {
	switch v, _ := config.VendorNamed(e.Provider); {
	case e.BaseURL == "" && e.Model == "":
		return errors.New("no model is configured. Set AGENT_BASE_URL and AGENT_MODEL, or a provider's key such as ANTHROPIC_API_KEY")
	case e.BaseURL == "":
		return fmt.Errorf("no server is configured for the model %s. Set AGENT_BASE_URL, or a provider's key", e.Model)
	case v.Hosted() && e.Key == "" && e.BaseURL == v.Address:
		return fmt.Errorf("there is no key for %s. Set %s, or run agent-config key %[1]s", v.Name, v.KeyVariable)
	case e.Model == "" && e.Provider == config.Compatible:
		return fmt.Errorf("no model is chosen for %s. Set AGENT_MODEL", e.BaseURL)
	case e.Model == "":
		return fmt.Errorf("no model is chosen for %s. Run agent-config models %[1]s, then agent-config set %[1]s.model NAME", e.Provider)
	case config.CheckKey(e.Key) != nil:
		return fmt.Errorf("for %s, %w", e.Provider, config.CheckKey(e.Key))
	}
	return nil
}
