package price

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentd/lib/config"
)

var (
	local    = []string{"ollama", "llamacpp", "vllm", "lmstudio"}
	gateways = []string{"openrouter", "litellm"}
	dated    = regexp.MustCompile(`-(20\d{6}|20\d\d-\d\d-\d\d)$`)
)

// Default returns the model that a provider starts with, or "" if only its server can say.
func Default(provider string) string {
	return map[string]string{
		"openai":     "gpt-6.1-sol",
		"anthropic":  "claude-sonnet-5-5",
		"gemini":     "gemini-3.8-flash",
		"deepseek":   "deepseek-v4-pro",
		"openrouter": "anthropic/claude-sonnet-5.5",
	}[provider]
}

// Lookup returns what is known of a model, and whether some source describes it. Ask the Model
// whether it is Priced: one on a local server is, described or not.
func Lookup(cfg *config.Config, provider, name string) (Model, bool) {
	overrides, err := readOverrides(cfg.Dir)
	m, found := resolve(provider, name, remembered(cfg.Dir, provider), overrides)
	if err != nil { // the file may hold this very model's price
		m = m.pricedAs(Model{}, "")
	}
	return m, found
}

// List returns a provider's models by name: those that its server last listed, or else the catalogue's.
func List(cfg *config.Config, provider string) []Model {
	known := remembered(cfg.Dir, provider)
	if len(known) == 0 {
		known = catalogue(provider)
	}
	var models []Model
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if m, _ := Lookup(cfg, provider, name); !known[name].Retired {
			models = append(models, m)
		}
	}
	return models
}

func resolve(provider, name string, fromServer table, overrides map[string]override) (Model, bool) {
	id := canonical(provider, name)
	m, found := catalogue(provider)[id]
	if m = m.pricedAs(m, FromCatalogue); !found {
		m, found = relative(provider, id)
		m = m.pricedAs(Model{}, "")
	}
	if listed, ok := fromServer[id]; ok {
		m.Window, m.MaxOutput = cmp.Or(listed.Window, m.Window), cmp.Or(listed.MaxOutput, m.MaxOutput)
		m.Vision, m.Reasons, found = m.Vision || listed.Vision, m.Reasons || listed.Reasons, true
		if listed.Priced() {
			m = m.pricedAs(listed, FromServer)
		}
	}
	// A list with only a name or a price does not say what a model cannot do, and nor does the list of a server of one's own.
	if v, _ := config.VendorNamed(provider); v.Hosted() && m.Window > 0 {
		m.Blind, m.Thoughtless = !m.Vision, !m.Reasons
	}
	// Ollama passes a model tagged "cloud" to its paid service.
	if slices.Contains(local, provider) && !strings.HasSuffix(id, ":cloud") && !strings.HasSuffix(id, "-cloud") {
		m = m.pricedAs(Model{Free: true}, FromLocal)
	}
	for _, key := range []string{provider + "/*", provider + "/" + id} {
		if o, ok := overrides[key]; ok {
			m, found = o.over(m), found || o.Vision != nil
		}
	}
	m.ID = name
	return m, found
}

// canonical drops the one prefix that a vendor itself treats as no part of the name.
func canonical(provider, name string) string {
	if provider == "gemini" {
		return strings.TrimPrefix(name, "models/")
	}
	return name
}

// relative finds the same model under a gateway's name for it, or without its date. That gives its
// limits but not its price: gateways set their own, and gpt-4o-2024-05-13 costs twice gpt-4o.
func relative(provider, id string) (Model, bool) {
	if vendor, rest, ok := strings.Cut(id, "/"); ok && slices.Contains(gateways, provider) {
		provider, id = strings.Replace(vendor, "google", "gemini", 1), rest
		if provider == "anthropic" {
			id = strings.ReplaceAll(id, ".", "-")
		}
	}
	if m, ok := catalogue(provider)[id]; ok {
		return m, true
	}
	m, ok := catalogue(provider)[dated.ReplaceAllString(id, "")]
	return m, ok
}
