package view

import (
	"net/http"
	"slices"
	"strings"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/paths"
	"agentd/lib/policy"
	"agentd/lib/store"
	"agentd/lib/toolhost"
)

// The tabs for what the agent may use and is told: tools, secrets and instructions.

type groupRow struct {
	*toolhost.Group
	Switch, Approval field
}

func (*Server) toolsTab(r *http.Request, cfg *config.Config) (any, error) {
	var groups []groupRow
	for _, group := range toolhost.Discover(r.Context(), cfg, "/") {
		groups = append(groups, groupRow{group, fieldOf(cfg, config.GroupState(group.Name)), fieldOf(cfg, config.GroupApproval(group.Name))})
	}
	return map[string]any{"Groups": groups, "Approval": fieldOf(cfg, config.Approval), "Modes": config.ApprovalModes, "Rules": cfg.Rules()}, nil
}

func allowRule(cfg *config.Config, f form) (outcome, error) {
	rule := strings.Join(strings.Fields(f.get("rule")), " ")
	if err := policy.CheckRule(rule); err != nil {
		return outcome{}, badRequest(err)
	}
	return said("The rule is added.", config.AllowRule(cfg.Dir, rule))
}

func revokeRule(cfg *config.Config, f form) (outcome, error) {
	if !slices.Contains(cfg.Rules(), f.fields["rule"]) {
		return refuse("there is no such rule; reload the page")
	}
	return said("The rule is removed.", config.RevokeRule(cfg.Dir, f.fields["rule"]))
}

type secretRow struct {
	Name  string
	Sites []string
}

func (*Server) secretsTab(_ *http.Request, cfg *config.Config) (any, error) {
	var rows []secretRow
	for _, name := range cfg.SecretNames() {
		secret, _ := cfg.Secret(name)
		rows = append(rows, secretRow{name, secret.Sites})
	}
	return rows, nil
}

func saveSecret(cfg *config.Config, f form) (outcome, error) {
	if f.get("value") == "" {
		return refuse("give the secret's value")
	}
	secret := config.Secret{Value: f.fields["value"], Sites: strings.Fields(strings.ReplaceAll(f.get("sites"), ",", " "))}
	if err := config.SaveSecret(cfg.Dir, f.get("name"), secret); err != nil {
		return outcome{}, badRequest(err)
	}
	return said("The secret is saved.", nil)
}

func forgetSecret(cfg *config.Config, f form) (outcome, error) {
	if _, ok := cfg.Secret(f.get("name")); !ok {
		return refuse("there is no such secret; reload the page")
	}
	return said("The secret is removed.", config.SaveSecret(cfg.Dir, f.get("name"), config.Secret{}))
}

func (*Server) instructionsTab(_ *http.Request, cfg *config.Config) (any, error) {
	text, err := agent.Instructions(cfg.Dir)
	return map[string]string{"Text": text, "Sum": store.Sum([]byte(text)), "Path": paths.Short("", agent.InstructionsPath(cfg.Dir))}, err
}

// saveInstructions needs the sum of the text that was edited, so that it cannot undo a change made elsewhere.
func saveInstructions(cfg *config.Config, f form) (outcome, error) {
	current, err := agent.Instructions(cfg.Dir)
	if err != nil {
		return outcome{}, err
	}
	if f.get("sum") != store.Sum([]byte(current)) {
		return refuse("the file has changed since this page was opened; copy your text, and reload")
	}
	if err := agent.SaveInstructions(cfg.Dir, f.get("text")); err != nil {
		return outcome{}, badRequest(err)
	}
	return said("Saved. It applies from the next turn.", nil)
}
