package agent

import (
	"cmp"
	"context"
	"fmt"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/model"
)

func withProvider(setup event.Setup) event.Setup {
	if setup.BaseURL = config.Server(setup.BaseURL); setup.BaseURL != "" {
		setup.Provider = cmp.Or(setup.Provider, model.Provider)
	}
	return setup
}

func checkProvider(name string) error {
	if cmp.Or(name, model.Provider) != model.Provider {
		return fmt.Errorf("the session needs the provider %q, which this version does not have", name)
	}
	return nil
}

// endpoint returns the session's model. A session that has none yet takes the one in the settings, and keeps it.
func (r *Runner) endpoint() (model.Endpoint, error) {
	logged := r.standing().Setup
	setup := withProvider(event.Setup{
		BaseURL: cmp.Or(logged.BaseURL, r.config.Get(config.BaseURL)),
		Model:   cmp.Or(logged.Model, r.config.Get(config.Model)),
	})
	if setup.BaseURL == "" || setup.Model == "" {
		return model.Endpoint{}, noModel(setup)
	}
	if setup.BaseURL != logged.BaseURL || setup.Model != logged.Model {
		r.record(event.Event{Type: event.SessionConfig, Setup: setup})
	}
	return Endpoint(r.config, setup.BaseURL, setup.Model), nil
}

// Endpoint returns a model on a server, with that server's key and no other.
func Endpoint(cfg *config.Config, baseURL, name string) model.Endpoint {
	key, _ := cfg.Key(baseURL)
	return model.Endpoint{BaseURL: config.Server(baseURL), Model: name, Key: key, Idle: cfg.Duration(config.ModelIdle)}
}

func noModel(setup event.Setup) error {
	missing := "No model is configured. Set AGENT_BASE_URL and AGENT_MODEL"
	if setup.BaseURL != "" {
		missing = "No model is chosen for " + setup.BaseURL + ". Set AGENT_MODEL"
	} else if setup.Model != "" {
		missing = "No server is configured for the model " + setup.Model + ". Set AGENT_BASE_URL"
	}
	return &ending{event.Failed, event.CodeNoModel, missing +
		", or use agent-config or the viewer's model settings. A message that starts with ! runs as a command, and needs no model."}
}

// Chosen returns the provider, address and model that this command line or environment names
// outright, and those that a new session starts with.
func Chosen(cfg *config.Config) (change, fresh event.Setup) {
	inForce, outright := cfg.Choice()
	return setupOf(outright), setupOf(inForce)
}

func setupOf(c config.Choice) event.Setup {
	return event.Setup{Provider: c.Provider, BaseURL: c.BaseURL, Model: c.Model}
}

// withModel completes a change to a session's setup, so that a new provider brings its own address and model.
func withModel(_ *config.Config, _, change event.Setup) event.Setup { return withProvider(change) }

// window returns the context window in force, or 0 if it is not known.
func (r *Runner) window(context.Context) int { return r.config.Int(config.ContextWindow) }

// askAside makes a request that is no part of the conversation, such as for a summary or a plan.
func (r *Runner) askAside(ctx context.Context, request model.Request) (model.Reply, error) {
	endpoint, err := r.endpoint()
	if err != nil {
		return model.Reply{}, err
	}
	return endpoint.Ask(ctx, request, model.Listener{Text: func(string) {}, Reasoning: func(string) {}})
}
