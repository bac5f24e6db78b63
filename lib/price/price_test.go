package price_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/price"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

func withOverrides(t *testing.T, text string) *config.Config {
	cfg := &config.Config{Dir: store.Dir(t.TempDir())}
	testkit.Must(t, os.WriteFile(cfg.Dir.Join("prices.json"), []byte(text), 0o600))
	return cfg
}

// costOf returns -1 for an unknown cost.
func costOf(m price.Model, usage event.Usage, at time.Time) float64 {
	if m.Apply(&usage, at); usage.Cost == nil {
		return -1
	}
	return *usage.Cost
}

func TestEachTokenIsChargedOnceAtItsOwnRate(t *testing.T) {
	m := price.Model{In: 3, Out: 15, CachedIn: 0.3, CacheWrite: 3.75, Tiers: []price.Tier{
		{Above: 200_000, Rates: event.Rates{Input: 6, Output: 22.5, Cached: 0.6, CacheWrite: 7.5}},
	}}
	for usage, want := range map[event.Usage]float64{
		{Input: 10_000, Cached: 6000, CacheWrite: 3000, Output: 1000, Reasoning: 400}: 0.003 + 0.0018 + 0.01125 + 0.015,
		{Input: 200_000}:                  0.6,
		{Input: 200_001, Cached: 200_000}: 0.120006,
	} {
		if got := costOf(m, usage, time.Now()); got < want-1e-12 || got > want+1e-12 {
			t.Errorf("%+v cost %v, want %v", usage, got, want)
		}
	}
}

func TestOffPeakHoursAreThoseOfUTC(t *testing.T) {
	m := price.Model{In: 2, Tiers: []price.Tier{{During: [][2]int{{1440, 1500}}, Rates: event.Rates{Input: 1}}}}
	for at, want := range map[string]float64{
		"2027-01-03T23:59:59Z": 2, "2027-01-04T00:00:00Z": 1, "2027-01-03T16:59:59-08:00": 1, "2027-01-04T01:00:00Z": 2, "2027-01-05T00:30:00Z": 2,
	} {
		when, _ := time.Parse(time.RFC3339, at)
		if got := costOf(m, event.Usage{Input: 1e6}, when); got != want {
			t.Errorf("at %s: %v, want %v", at, got, want)
		}
	}
}

func TestANameIsNeverGuessed(t *testing.T) {
	cfg := withOverrides(t, `{"vllm/big": {"input": 1, "output": 2}, "litellm/sized": {"window": 9000}}`)
	gpt, gemini := price.Default("openai"), price.Default("gemini")
	for _, c := range []struct {
		provider, name string
		source         price.Source
		hasWindow      bool
	}{
		{"openai", gpt, price.FromCatalogue, true},
		{"openai", gpt + "-2031-01-01", "", true},
		{"openai", gpt + "-pro-max", "", false},
		{"openai", "ft:" + gpt + ":acme", "", false},
		{"gemini", "models/" + gemini, price.FromCatalogue, true},
		{"openrouter", price.Default("openrouter"), "", true},
		{"openrouter", "google/" + gemini, "", true},
		{"litellm", "openai/" + gpt, "", true},
		{"litellm", "sized", "", true},
		{"compatible", gpt, "", false},
		{"ollama", gpt, price.FromLocal, false},
		{"ollama", "gpt-oss:120b-cloud", "", false},
		{"vllm", "small", price.FromLocal, false},
		{"vllm", "big", price.FromOverride, false},
	} {
		m, _ := price.Lookup(cfg, c.provider, c.name)
		cost := costOf(m, event.Usage{Input: 10}, time.Now())
		if m.Source != c.source || (m.Window > 0) != c.hasWindow || (cost < 0) != (c.source == "") || (cost == 0) != (c.source == price.FromLocal) {
			t.Errorf("%s/%s costs %v, as %+v", c.provider, c.name, cost, m)
		}
	}
}

func TestTheCatalogueMakesSense(t *testing.T) {
	cfg := withOverrides(t, "")
	for _, vendor := range []string{"openai", "anthropic", "gemini", "deepseek"} {
		listed := false
		for _, m := range price.List(cfg, vendor) {
			listed = listed || (m.ID == price.Default(vendor) && m.Priced() && m.Window > 0)
			if m.Priced() && (m.CachedIn > m.In || m.CacheWrite < m.In || m.Out < m.In || m.In < 0.001 || m.Free) {
				t.Errorf("%s has prices swapped or in the wrong unit: %+v", vendor, m)
			}
			for _, tier := range m.Tiers {
				if tier.Output < tier.Input || (tier.Input > m.In) != (tier.Above > 0) || (m.CachedIn < m.In) != (tier.Cached < tier.Input) {
					t.Errorf("%s has a tier with a price missing: %+v", vendor, m)
				}
			}
		}
		if !listed {
			t.Errorf("%s does not list its default", vendor)
		}
	}
}

func TestOverridesBeatTheServerWhichBeatsTheCatalogue(t *testing.T) {
	cfg := withOverrides(t, `{"openrouter/a/mine": {"input": 5, "output": 6, "cached": 0}, "litellm/*": {"input": 1, "output": 1}, "litellm/free": {"input": 0, "output": 0}}`)
	testkit.Must(t, price.Remember(cfg.Dir, "openrouter", []price.Model{
		{ID: "a/mine", In: 1, Out: 1}, {ID: "a/paid", In: 2, Out: 3}, {ID: "a/free", Free: true}, {ID: "a/silent"}, {ID: "auto", In: -1e6, Out: -1e6},
	}))
	testkit.Must(t, price.Remember(cfg.Dir, "openai", []price.Model{{ID: price.Default("openai")}}))
	for key, want := range map[string]float64{
		"openrouter/a/mine": 5, "openrouter/a/paid": 4, "openrouter/a/free": 0, "openrouter/a/silent": -1, "openrouter/auto": -1, "litellm/any": 2, "litellm/free": 0,
	} {
		provider, name, _ := strings.Cut(key, "/")
		m, _ := price.Lookup(cfg, provider, name)
		if got := costOf(m, event.Usage{Input: 2e6, Cached: 1e6}, time.Now()); got != want {
			t.Errorf("%s costs %v, want %v", key, got, want)
		}
	}
	if list := price.List(cfg, "openai"); len(list) != 1 || list[0].Source != price.FromCatalogue {
		t.Errorf("a server that lists names alone gave %+v", list)
	}
}

func TestAMistakeInTheOverridesIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\r\n\"OpenAI/x \": {\"input\": 1, \"output\": 2}}\r\n": "",
		`{"x": {"input": 1, "output": 2}}`:                             `"x" is not PROVIDER/MODEL`,
		`{"openai/x": {"input": 1}}`:                                   `needs both`,
		`{"openai/x": {"input": 3e-6, "output": 2}}`:                   `3e-06 is not a price`,
		`{"openai/x": {"input": -1, "output": 2}}`:                     `-1 is not a price`,
		"{\"openai/x\":\n{\"input\": \"1,5\", \"output\": 2}}":         `line 2, at "input"`,
		`{"openai/x": {"inptu": 1}}`:                                   `at "inptu"`,
		`{"openai/x": {"window": 128000.0}}`:                           "",
		`{"openai/x": {"window": 128.000}}`:                            `128 is not a likely count`,
		`{"openai/gpt-*": {}}`:                                         `only for a whole name`,
		`{"openai/x": {}, "openai/x": {}}`:                             `duplicate`,
		`{"openai/x": {}, "OpenAI/x": {}}`:                             `twice`,
		"{\n\"openai/x\": {},\n}":                                      `is not JSON`,
	} {
		cfg := withOverrides(t, text)
		err := price.CheckOverrides(cfg.Dir)
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
		if m, _ := price.Lookup(cfg, "openai", price.Default("openai")); m.Priced() != (want == "") {
			t.Errorf("%s left the price %+v", text, m)
		}
	}
}
