package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"agentd/lib/bill"
	"agentd/lib/config"
	"agentd/lib/model"
	"agentd/lib/price"
	"agentd/lib/provider"
)

var vendorTitles = map[string]string{
	config.Compatible: "Custom server", "openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini", "deepseek": "DeepSeek",
	"openrouter": "OpenRouter", "ollama": "Ollama", "llamacpp": "llama.cpp", "vllm": "vLLM", "lmstudio": "LM Studio", "litellm": "LiteLLM",
}

func vendorTitle(name string) string { return cmp.Or(vendorTitles[name], name) }

// vendorRow is a provider as the page may know it, which is never with its key.
type vendorRow struct {
	provider.Status
	Title, KeyVariable string
}

type providersTab struct {
	Vendors []vendorRow
	// InForce is nil until a provider is connected. Shown is the one whose forms are open.
	InForce, Shown *vendorRow
	Ready          bool
	// Choice is the provider setting, and Fixed a variable that beats what is saved here.
	Choice  field
	Fixed   string
	Address field
	// Picked is the model that the user named, or "" for Default.
	Picked, Default string
	Models          []modelRow
	PricesOf        string
}

type modelRow struct{ ID, Window, In, Out string }

func modelRowOf(m price.Model) modelRow {
	row := modelRow{m.ID, "–", "unknown", "unknown"}
	if m.Window > 0 {
		row.Window = strings.ReplaceAll(humanize.SIWithDigits(float64(m.Window), 0, ""), " ", "")
	}
	if m.Priced() {
		row.In, row.Out = bill.Dollars(m.In), bill.Dollars(m.Out)
	}
	return row
}

func (*Server) providersTab(r *http.Request, cfg *config.Config) (any, error) {
	first := modelFormOf(cfg)
	t := &providersTab{Ready: first.Ready(), Fixed: first.Overridden, Choice: fieldOf(cfg, config.Provider), PricesOf: price.Date()}
	for _, status := range provider.Statuses(cfg) {
		vendor, _ := config.VendorNamed(status.Name)
		t.Vendors = append(t.Vendors, vendorRow{status, vendorTitle(status.Name), vendor.KeyVariable})
	}
	for i := range t.Vendors {
		if t.Vendors[i].InForce {
			t.InForce = &t.Vendors[i]
		}
		if t.Vendors[i].Name == r.URL.Query().Get("provider") {
			t.Shown = &t.Vendors[i]
		}
	}
	t.Shown = cmp.Or(t.Shown, t.InForce, &t.Vendors[1]) // the first vendor, after the custom server
	vendor, _ := config.VendorNamed(t.Shown.Name)
	t.Address, t.Default = fieldOf(cfg, vendor.AddressSetting()), price.Default(vendor.Name)
	if t.Shown.Model != t.Default || cfg.Get(vendor.ModelSetting()) != "" {
		t.Picked = t.Shown.Model
	}
	models := price.List(cfg, vendor.Name)
	if t.Picked != "" && !lists(models, t.Picked) {
		own, _ := price.Lookup(cfg, vendor.Name, t.Picked)
		own.ID = t.Picked
		models = slices.Concat([]price.Model{own}, models)
	}
	for _, m := range models {
		t.Models = append(t.Models, modelRowOf(m))
	}
	return t, nil
}

func lists(models []price.Model, name string) bool {
	return slices.ContainsFunc(models, func(m price.Model) bool { return m.ID == name })
}

// vendorIn returns the provider that a form names, and its model as the settings have it.
func vendorIn(cfg *config.Config, f form) (config.Vendor, model.Origin, error) {
	vendor, ok := config.VendorNamed(f.get("provider"))
	if !ok {
		return vendor, model.Origin{}, badRequest(fmt.Errorf("there is no provider %q", f.get("provider")))
	}
	return vendor, provider.Named(cfg, vendor.Name), nil
}

// connectProvider saves an address and a key, once the server has accepted them or the user has waived that.
func connectProvider(cfg *config.Config, f form) (outcome, error) {
	vendor, origin, err := vendorIn(cfg, f)
	if err != nil {
		return outcome{}, err
	}
	before, key := origin.BaseURL, f.get("key")
	origin.BaseURL = cmp.Or(config.Server(f.get("address")), before)
	if err := checkConnection(origin.BaseURL, key); err != nil {
		return outcome{}, err
	}
	endpoint := provider.Endpoint(cfg, origin)
	if endpoint.Key = cmp.Or(key, endpoint.Key); vendor.Hosted() && endpoint.Key == "" {
		return refuse("paste a key first")
	}
	text := "Saved, but not checked."
	if f.get("unchecked") == "" {
		if text, err = tryEndpoint(f.Context(), cfg, endpoint); err != nil {
			return outcome{}, refusedByServer(err)
		}
	}
	if key != "" {
		err = config.SaveKey(cfg.Dir, origin.BaseURL, key)
	}
	// A local server counts as connected once its address is saved, even the usual one.
	if origin.BaseURL != before || (!vendor.Hosted() && !cfg.Connected(vendor)) {
		err = errors.Join(err, config.Save(cfg.Dir, vendor.AddressSetting(), origin.BaseURL))
	}
	return said(text, err)
}

// tryEndpoint does not hold a missing model against the key, since another can be picked only once that is saved.
func tryEndpoint(ctx context.Context, cfg *config.Config, endpoint model.Endpoint) (string, error) {
	err := provider.Check(ctx, endpoint)
	if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Kind != model.BadKey && !failure.Retry && provider.Refresh(ctx, cfg, endpoint) == nil {
		if !lists(price.List(cfg, endpoint.Provider), endpoint.Model) {
			return "Saved, but " + endpoint.Model + " is not offered. Pick another model.", nil
		}
	}
	if err == nil && len(price.List(cfg, endpoint.Provider)) == 0 {
		_ = provider.Refresh(ctx, cfg, endpoint) // not every server has a list, and the button says why
	}
	return "It works, and is saved.", err
}

func forgetKey(cfg *config.Config, f form) (outcome, error) {
	_, origin, err := vendorIn(cfg, f)
	if err != nil {
		return outcome{}, err
	}
	return said("The key is removed.", config.SaveKey(cfg.Dir, origin.BaseURL, ""))
}

func refreshModels(cfg *config.Config, f form) (outcome, error) {
	vendor, origin, err := vendorIn(cfg, f)
	if err != nil {
		return outcome{}, err
	}
	endpoint := provider.Endpoint(cfg, origin)
	if origin.BaseURL == "" || (vendor.Hosted() && endpoint.Key == "") {
		return refuse("connect " + vendorTitle(vendor.Name) + " first, in the form above")
	}
	if err := provider.Refresh(f.Context(), cfg, endpoint); err != nil {
		return outcome{}, refusedByServer(err)
	}
	return said("The list is up to date.", nil)
}

// useModel makes a provider, and one of its models or its default, what new sessions start with.
func useModel(cfg *config.Config, f form) (outcome, error) {
	vendor, origin, err := vendorIn(cfg, f)
	if err != nil {
		return outcome{}, err
	}
	name := cmp.Or(f.get("typed"), f.get("model"))
	if origin.BaseURL == "" || (vendor.Hosted() && provider.Endpoint(cfg, origin).Key == "") {
		return refuse("connect " + vendorTitle(vendor.Name) + " first, in the form above")
	} else if name == "" && price.Default(vendor.Name) == "" {
		return refuse("pick a model, or type its name")
	}
	if _, from := cfg.Find(config.Model); name == "" && from == config.FromSaved && cfg.Get(config.BaseURL) == "" {
		err = config.Save(cfg.Dir, config.Model, "") // it would stand in for the default
	}
	return said("Saved for new sessions.", errors.Join(err, chooseModel(cfg, vendor, name)))
}

func chooseModel(cfg *config.Config, vendor config.Vendor, name string) error {
	return errors.Join(config.Save(cfg.Dir, vendor.ModelSetting(), name), config.Save(cfg.Dir, config.Provider, vendor.Name))
}
