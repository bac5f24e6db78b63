package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// Auto takes the first provider that is connected.
	Auto = "auto"
	// Compatible is any other server that speaks Chat Completions. Its address is the base_url setting.
	Compatible = "compatible"
)

// Vendor is a provider of models.
type Vendor struct {
	Name, Wire, Address string
	// KeyVariable and AddressVariable are those that the vendor's own programs read. A local server has none.
	KeyVariable, AddressVariable string
}

// Hosted reports whether the provider is a service that needs a key.
func (v Vendor) Hosted() bool { return v.KeyVariable != "" }

// Vendors lists the providers in the order that Auto tries them.
var Vendors = []Vendor{
	{Compatible, "chat", "", "", ""},
	{"openai", "responses", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
	{"anthropic", "messages", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"},
	{"gemini", "gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"},
	{"deepseek", "chat", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", ""},
	{"openrouter", "chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", ""},
	{"ollama", "chat", "http://localhost:11434/v1", "", ""},
	{"llamacpp", "chat", "http://localhost:8080/v1", "", ""},
	{"vllm", "chat", "http://localhost:8000/v1", "", ""},
	{"lmstudio", "chat", "http://localhost:1234/v1", "", ""},
	{"litellm", "chat", "http://localhost:4000/v1", "", ""},
}

// The settings of models.
var (
	Provider        = define("provider", Auto, "whose models to use; agent-config providers lists them", checkProvider)
	Reasoning       = define("reasoning", Auto, "how hard a model thinks: auto, off, low, medium, high, max, or a budget in tokens", checkReasoning)
	Fallback        = define("fallback", "", "what takes over at a rate limit: PROVIDER or PROVIDER:MODEL, separated by commas", checkReferences)
	VisionModel     = define("vision_model", "", "PROVIDER:MODEL that describes pictures to a model that cannot see", checkReference)
	ContextWindow   = define("context_window", "", "the model's window in tokens (default: what the server or the catalogue says)", checkCount)
	MaxOutputTokens = define("max_output_tokens", "", "the longest reply in tokens (default: the provider's)", checkCount)
)

// VendorNamed finds a provider.
func VendorNamed(name string) (Vendor, bool) {
	if i := slices.IndexFunc(Vendors, func(v Vendor) bool { return v.Name == name }); i >= 0 {
		return Vendors[i], true
	}
	return Vendor{}, false
}

// AddressSetting is where the provider's server is.
func (v Vendor) AddressSetting() Setting {
	if v.Name == Compatible {
		return BaseURL
	}
	return Setting{v.Name + ".base_url", v.Address, "the address of " + v.Name, checkURL}
}

// ModelSetting is the provider's own choice of model.
func (v Vendor) ModelSetting() Setting {
	return Setting{v.Name + ".model", "", "the model to use with " + v.Name, nil}
}

// WireSetting is the protocol that the provider is spoken to in.
func (v Vendor) WireSetting() Setting {
	return Setting{v.Name + ".wire", v.Wire, "the protocol of " + v.Name, oneOf("chat", "responses", "messages", "gemini")}
}

func providerSettings() (settings []Setting) {
	for _, v := range Vendors {
		if settings = append(settings, v.ModelSetting(), v.WireSetting()); v.Name != Compatible {
			settings = append(settings, v.AddressSetting())
		}
	}
	return settings
}

// Named is Lookup, with the settings that each provider keeps too.
func Named(key string) (Setting, error) {
	for _, setting := range providerSettings() {
		if setting.Key == strings.ReplaceAll(key, "-", "_") {
			return setting, nil
		}
	}
	return Lookup(key)
}

func checkProvider(value string) error {
	names := []string{Auto}
	for _, v := range Vendors {
		names = append(names, v.Name)
	}
	return oneOf(names...)(value)
}

func checkReasoning(value string) error {
	if budget, err := strconv.Atoi(value); (err != nil || budget < 1) && oneOf(Auto, "off", "low", "medium", "high", "max")(value) != nil {
		return fmt.Errorf("must be auto, off, low, medium, high, max or a number of tokens, not %q", value)
	}
	return nil
}

func checkReference(value string) error {
	if provider, _ := SplitReference(value); provider == "" {
		return fmt.Errorf("must name a provider, as in anthropic or ollama:qwen3:8b, not %q", value)
	}
	return nil
}

func checkReferences(value string) error {
	for reference := range strings.SplitSeq(value, ",") {
		if err := checkReference(reference); err != nil {
			return err
		}
	}
	return nil
}

// SplitReference reads PROVIDER:MODEL, PROVIDER or MODEL. A model's own name may hold a colon.
func SplitReference(reference string) (provider, model string) {
	provider, model, _ = strings.Cut(strings.TrimSpace(reference), ":")
	if _, ok := VendorNamed(provider); !ok {
		return "", strings.TrimSpace(reference)
	}
	return provider, strings.TrimSpace(model)
}

// Address returns where a provider's server is, and whether the user said so.
func (c *Config) Address(v Vendor) (address string, configured bool) {
	// The vendor's own variable counts, because the key beside it may be for that server alone.
	address, rank := c.ranked(0, v.AddressSetting().Variable(), v.AddressVariable)
	if address = Server(address); !v.Hosted() && v.Name != Compatible && strings.Count(address, "/") == 2 {
		address += "/v1" // these servers print their address without it
	}
	return cmp.Or(address, v.Address), rank < len(c.layers)
}

// ranked returns the strongest value of any of the variables from a layer on, and its layer.
func (c *Config) ranked(from int, variables ...string) (string, int) {
	for i, layer := range c.layers[from:] {
		for _, variable := range variables {
			if value := strings.TrimSpace(layer.values[variable]); value != "" && variable != "" {
				return value, from + i
			}
		}
	}
	return "", len(c.layers)
}

// ProviderAt names the service whose own address this is. Any other server is Compatible.
func ProviderAt(baseURL string) string {
	for _, v := range Vendors {
		if v.Hosted() && v.Address == Server(baseURL) {
			return v.Name
		}
	}
	return Compatible
}

// Connected reports whether the user has set a provider up. Nothing is asked of the network.
func (c *Config) Connected(v Vendor) bool {
	address, configured := c.Address(v)
	key, _ := c.ProviderKey(v.Name, address)
	if v.Hosted() {
		return key != ""
	}
	return configured || (address != "" && c.Get(v.ModelSetting()) != "")
}

// Choice is a model as the settings name it. Any part may be missing.
type Choice struct{ Provider, BaseURL, Model string }

// Choice returns the model in force, and the parts of it that a flag or the environment names.
// With no provider named, it leaves that to the caller, which knows the catalogue.
func (c *Config) Choice() (inForce, outright Choice) {
	inForce, serverRank := c.server(0)
	name, modelRank := c.ranked(0, Model.Variable())
	if provider, rest := SplitReference(name); provider != "" && modelRank <= serverRank {
		if provider != inForce.Provider {
			inForce = Choice{Provider: provider}
		}
		name, serverRank = rest, modelRank
	} else if provider != "" && provider == inForce.Provider {
		name = rest
	} else if provider != "" || (modelRank >= serverRank && !c.meantFor(modelRank, inForce)) {
		name = ""
	}
	if v, ok := VendorNamed(inForce.Provider); ok {
		own, rank := c.ranked(0, v.ModelSetting().Variable())
		if own != "" && (name == "" || rank < modelRank || (rank == modelRank && inForce.BaseURL == "" && !c.outright(rank))) {
			name, modelRank = own, rank
		}
		if inForce.BaseURL == "" {
			inForce.BaseURL, _ = c.Address(v)
		}
	}
	inForce.Model = name
	if c.outright(serverRank) {
		outright.Provider, outright.BaseURL = inForce.Provider, inForce.BaseURL
	}
	if c.outright(modelRank) {
		outright.Model = name
	}
	return inForce, outright
}

// server returns what the strongest layer that names a provider or an address says, from a layer on.
func (c *Config) server(from int) (Choice, int) {
	provider, providerRank := c.ranked(from, Provider.Variable())
	address, addressRank := c.ranked(from, BaseURL.Variable())
	switch named := provider != "" && provider != Auto && providerRank <= addressRank; {
	case named && providerRank == addressRank && c.layers[providerRank].origin != FromSaved:
		// Saved ones are not paired, since they may have been saved months apart.
		return Choice{Provider: provider, BaseURL: Server(address)}, providerRank
	case named:
		return Choice{Provider: provider}, providerRank
	case address != "":
		return Choice{Provider: ProviderAt(address), BaseURL: Server(address)}, addressRank
	}
	return Choice{}, len(c.layers)
}

func (c *Config) outright(rank int) bool {
	return rank < len(c.layers) && c.layers[rank].origin.BeatsSaved()
}

// meantFor reports whether a layer's model setting may go to a server that is named there or in a stronger layer.
func (c *Config) meantFor(rank int, server Choice) bool {
	owner, at := c.server(rank)
	if address, saved := c.ranked(rank, BaseURL.Variable()); address != "" && saved == rank && !c.outright(rank) {
		return ProviderAt(address) == server.Provider
	}
	if c.outright(rank) && at > rank { // it was named with no server beside it
		return true
	}
	return owner.Provider == server.Provider || (owner.Provider == "" && (server.BaseURL != "" || server.Provider == Compatible))
}
