package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/store"
	"agentd/lib/toolhost"
)

// Create starts a session. What chosen leaves empty comes from the settings.
func Create(cfg *config.Config, chosen event.Setup) (store.Session, error) {
	start, err := startEvent(cfg, chosen)
	if err != nil {
		return store.Session{}, err
	}
	session, err := cfg.Dir.NewSession()
	if err != nil {
		return session, err
	}
	log, err := session.Attach(func(*event.Event) {})
	if err != nil {
		return session, err
	}
	_, err = log.Append(start, cfg.Redactor())
	if err = errors.Join(err, log.Close()); err != nil {
		return session, errors.Join(err, session.Remove())
	}
	return session, nil
}

func startEvent(cfg *config.Config, chosen event.Setup) (event.Event, error) {
	own, err := os.Getwd()
	if err != nil && chosen.Cwd == "" {
		return event.Event{}, fmt.Errorf("the current directory is gone: %w", err)
	}
	setup := event.Setup{Approval: cfg.Get(config.Approval), Sandbox: noSandbox}.With(chosen)
	setup.Cwd = config.Absolute(own, cmp.Or(chosen.Cwd, cfg.Get(config.Workdir)))
	return event.Event{Type: event.SessionStart, Format: event.Format, Setup: withModel(cfg, event.Setup{}, setup)}, checkSetup(setup)
}

const noSandbox = "none"

// ErrNewerFormat refuses a session without writing to it.
var ErrNewerFormat = errors.New("the session was written by a newer version; upgrade to go on with it")

// checkSetup reports the part of a setup that this runner cannot honour.
func checkSetup(setup event.Setup) error {
	if secret.HasMarker(setup.Cwd) {
		return fmt.Errorf("the name of the directory %s holds a secret, so it cannot be logged; unset that variable or change the secret", setup.Cwd)
	}
	if _, err := config.Folder("/", setup.Cwd); err != nil && setup.Cwd != "" {
		return fmt.Errorf("%w; create it, or choose another", err)
	}
	if cmp.Or(setup.Sandbox, noSandbox) != noSandbox {
		return fmt.Errorf("the session needs the sandbox %q, which this version does not have", setup.Sandbox)
	}
	if setup.MaxSteps < 0 || (setup.MaxCost < 0 && setup.MaxCost != config.NoCostLimit) {
		return errors.New("max_steps and max_cost cannot be negative, except for a max_cost of -1, which is none")
	}
	if !slices.Contains([]string{"", event.PlanOn, event.PlanOff, event.PlanOnly}, setup.Plan) {
		return fmt.Errorf("plan must be on, off or only, not %q", setup.Plan)
	}
	return errors.Join(checkProvider(setup.Provider), config.Approval.Check(setup.Approval), config.BaseURL.Check(setup.BaseURL))
}

func (r *Runner) configure(request store.Request) {
	current := r.standing().Setup
	change := withModel(r.config, current, request.Setup)
	if change.Cwd != "" {
		change.Cwd = config.Absolute(current.Cwd, change.Cwd)
	}
	if err := checkSetup(change); err != nil {
		r.decline(request, event.CodeBadRequest, sentence("the session was not changed: "+err.Error()))
		return
	}
	r.record(event.Event{Type: event.SessionConfig, Request: request.ID, Actor: request.Actor, Setup: change})
}

func (r *Runner) reloadConfig() error {
	cfg, err := r.source.Load()
	if err == nil {
		r.config = cfg
		r.setSecrets(cfg.Redactor())
		r.frameBudget.Store(cfg.Bytes(config.FrameBudget))
	}
	return err
}

// prepareTurn reads afresh all that a person may have changed since the last turn.
func (r *Runner) prepareTurn(ctx context.Context) error {
	if err := r.reloadConfig(); err != nil {
		return err
	}
	standing := r.standing()
	if _, err := config.Folder("/", standing.Cwd); err != nil && standing.Cwd != standing.Home && checkSetup(event.Setup{Cwd: standing.Home}) == nil {
		r.record(event.Event{Type: event.SessionConfig, Setup: event.Setup{Cwd: standing.Home}}) // the shell had wandered there
	}
	setup := r.standing().Setup
	if setup.Cwd == "" { // the log's first line is lost
		return &ending{event.Failed, event.CodeRefused, "The session's log names no directory; give one with agent-run -C DIR."}
	}
	if err := checkSetup(setup); err != nil {
		return &ending{event.Failed, event.CodeRefused, sentence("this session cannot go on here: " + err.Error())}
	}
	r.turnState = turnState{catalog: r.withOwnTools(toolhost.Rediscover(ctx, r.config, setup.Cwd)), spentBefore: standing.Spent, spentLast: standing.Spent}
	return nil
}
