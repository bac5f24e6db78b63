package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/provider"
)

// Chosen returns the provider, address and model that this command line or environment names
// outright, and those that a new session starts with.
func Chosen(cfg *config.Config) (change, fresh event.Setup) {
	_, outright := cfg.Choice()
	return setupOf(model.Origin(outright)), setupOf(provider.InForce(cfg))
}

func setupOf(o model.Origin) event.Setup {
	return event.Setup{Provider: o.Provider, BaseURL: o.BaseURL, Model: o.Model}
}

func originOf(s event.Setup) model.Origin {
	return model.Origin{Provider: s.Provider, BaseURL: s.BaseURL, Model: s.Model}
}

// withModel completes a change to a session's setup, so that a new provider brings its own address and model.
func withModel(cfg *config.Config, current, change event.Setup) event.Setup {
	if named, name := config.SplitReference(change.Model); named != "" {
		change.Provider, change.Model = named, name
	}
	if change.Provider == config.Auto {
		change.Provider = provider.InForce(cfg).Provider
	}
	if change.BaseURL = config.Server(change.BaseURL); change.BaseURL != "" {
		change.Provider = cmp.Or(change.Provider, config.ProviderAt(change.BaseURL))
	}
	if change.Provider == "" || change.Provider == current.Provider {
		return change
	}
	change = setupOf(provider.Named(cfg, change.Provider)).With(change)
	if change.Model == "" && current.Provider != "" {
		change.Model = unchosen(change.Provider)
	}
	return change
}

// unchosen is the reference to a provider with no model. An empty model in the log would keep the last provider's.
func unchosen(name string) string { return name + ":" }

func checkProvider(name string) error {
	if _, ok := config.VendorNamed(name); !ok && name != "" {
		return fmt.Errorf("the session needs the provider %q, which this version does not have", name)
	}
	return nil
}

// endpoint returns the session's model. A session that has none yet takes the one in the settings, and keeps it.
func (r *Runner) endpoint() (model.Endpoint, error) {
	logged := originOf(r.standing().Setup)
	origin := logged
	if origin.Model == unchosen(origin.Provider) {
		origin.Model = ""
	}
	if origin.Provider == "" || origin.BaseURL == "" || origin.Model == "" {
		named := provider.InForce(r.config)
		if origin.Provider != "" {
			named = provider.Named(r.config, origin.Provider)
		}
		origin = originOf(setupOf(named).With(setupOf(origin)))
	}
	endpoint, err := provider.Resolve(r.config, origin)
	if err != nil {
		return endpoint, &ending{event.Failed, event.CodeNoModel, strings.TrimSuffix(sentence(err.Error()), ".") +
			", or use the viewer's model settings. A message that starts with ! runs as a command, and needs no model."}
	}
	if endpoint.Origin != logged {
		r.record(event.Event{Type: event.SessionConfig, Setup: setupOf(endpoint.Origin)})
	}
	return endpoint, nil
}

// window returns the context window in force, or 0 if it is not known.
func (r *Runner) window(ctx context.Context) int {
	endpoint, err := r.endpoint()
	if err != nil { // the request will report it
		return 0
	}
	return provider.Window(ctx, r.config, endpoint)
}
