package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/price"
	"agentd/lib/provider"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// load reads settings written as --flag=value, VARIABLE=value and saved=value. Nothing is connected to.
func load(t *testing.T, settings string) *config.Config {
	source := config.Source{Dir: store.Dir(t.TempDir()), Flags: map[string]string{}}
	for _, v := range config.Vendors {
		for _, name := range []string{v.KeyVariable, v.AddressVariable, "AGENT_API_KEY", "AGENT_MODEL", "AGENT_BASE_URL", "AGENT_PROVIDER"} {
			if name != "" {
				t.Setenv(name, "")
			}
		}
	}
	for entry := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(entry, "=")
		if flag, ok := strings.CutPrefix(name, "--"); ok {
			source.Flags[flag] = value
		} else if setting, err := config.Named(name); err == nil {
			testkit.Must(t, config.Save(source.Dir, setting, value))
		} else {
			t.Setenv(name, value)
		}
	}
	cfg, err := source.Load()
	testkit.Must(t, err)
	return cfg
}

func TestWhichModelIsInForceAndWhichKeyItGets(t *testing.T) {
	const anthropic, local = "anthropic messages https://api.anthropic.com/v1 ", "base_url=http://a.test/v1 model=small "
	claude := price.Default("anthropic")
	for settings, want := range map[string]string{
		"":                    "",
		"ANTHROPIC_API_KEY=A": anthropic + claude + " A",
		"ANTHROPIC_API_KEY=A OPENAI_API_KEY=O openai.model=m":     "openai responses https://api.openai.com/v1 m O",
		"ANTHROPIC_API_KEY=A OPENAI_API_KEY=O --model=" + claude:  anthropic + claude + " A",
		"OPENAI_API_KEY=O OPENAI_BASE_URL=http://a.test/ model=m": "openai responses http://a.test m O",
		"OPENAI_API_KEY=O openai.wire=chat --model=m":             "openai chat https://api.openai.com/v1 m O",
		"ollama.base_url=http://a.test/ ollama.model=q:8b":        "ollama chat http://a.test/v1 q:8b",

		"OPENAI_API_KEY=O provider=openai AGENT_BASE_URL=http://a.test/v1 AGENT_MODEL=m": "compatible chat http://a.test/v1 m",
		"ANTHROPIC_API_KEY=A " + local:                                                    "compatible chat http://a.test/v1 small",
		"--base_url=http://b.test/v1 " + local:                                            "compatible chat http://b.test/v1 small",
		"ANTHROPIC_API_KEY=A AGENT_API_KEY=L provider=anthropic " + local:                 anthropic + claude + " A",
		"provider=compatible AGENT_API_KEY=L " + local:                                    "compatible chat http://a.test/v1 small L",
		"--provider=anthropic AGENT_BASE_URL=http://a.test AGENT_MODEL=m AGENT_API_KEY=L": anthropic + claude,
		"--provider=anthropic AGENT_MODEL=m " + local:                                     anthropic + "m",
		"--provider=anthropic model=other":                                                anthropic + claude,
		"--model=anthropic:m " + local:                                                    anthropic + "m",
		"--model=qwen3:8b " + local:                                                       "compatible chat http://a.test/v1 qwen3:8b",
		"--provider=anthropic --base_url=http://a.test --model=m ANTHROPIC_API_KEY=A":     "anthropic messages http://a.test m",

		"base_url=https://api.anthropic.com model=m ANTHROPIC_API_KEY=A":                            anthropic + "m A",
		"base_url=https://generativelanguage.googleapis.com/v1beta/openai/ model=m":                 "gemini gemini https://generativelanguage.googleapis.com/v1beta m",
		"base_url=https://api.anthropic.com.a.test/v1 model=m ANTHROPIC_API_KEY=A":                  "compatible chat https://api.anthropic.com.a.test/v1 m",
		"base_url=https://api.openai.com/v1 model=m OPENAI_API_KEY=O OPENAI_BASE_URL=http://a.test": "openai responses https://api.openai.com/v1 m",
	} {
		t.Run("", func(t *testing.T) {
			cfg := load(t, settings)
			e := provider.Endpoint(cfg, provider.InForce(cfg))
			if got := strings.TrimSpace(fmt.Sprintln(e.Provider, e.Wire, e.BaseURL, e.Model, e.Key)); got != want {
				t.Errorf("%s:\n got %s\nwant %s", settings, got, want)
			}
		})
	}
}

func TestAutoAsksOnlyTheFirstThatIsConnected(t *testing.T) {
	first, second := testkit.NewModelOn(t, "anthropic", "say First."), testkit.NewModelOn(t, "ollama", "say Second.")
	world := testkit.NewWorld(t, append(second.Connect(), first.Connect()...)...)
	listed := world.Run("agent-config", "providers")
	if got := world.Run("agent-run", "go"); got != "First." || fmt.Sprint(first.Visits(), second.Visits()) != "[POST /v1/messages] []" {
		t.Errorf("got %q after %v and %v", got, first.Visits(), second.Visits())
	}
	if found := testkit.FilesHolding(string(world.State), first.Key); len(found) > 0 || !strings.Contains(listed, "ANTHROPIC_API_KEY (environment)") {
		t.Errorf("the key is in %v, or its source is not in:\n%s", found, listed)
	}
}

func TestKeysAreCheckedAndModelsListed(t *testing.T) {
	onEveryWire(t, "say OK", func(t trial) {
		t.holds(t.World.Run("agent-config", "check"), "scripted at "+t.model.URL+" answers")
		listed := strings.Join(strings.Fields(t.World.Run("agent-config", "models", "--refresh", string(t.model.Wire))), " ")
		t.holds(listed, "ALSO "+map[testkit.Wire]string{
			"openrouter": "router ? ? ? ? - scripted 128000 3.00 0.30 15.00 server reasons",
			"anthropic":  "scripted 200000 ? ? ?", "gemini": "scripted 1048576 ? ? ?", "openai": "scripted ? ? ? ?", "ollama": "scripted ? 0.00 0.00 0.00 local",
		}[t.model.Wire])
		t.lacks(listed, "toolless")
		t.model.Key = "another-key-0123456789"
		if output, err := t.Command("agent-config", "check").CombinedOutput(); err == nil || !strings.Contains(string(output), "401") {
			t.Errorf("a wrong key passed: %s", output)
		}
	})
}

func TestTheReasoningSettingReachesEachWireInItsOwnWords(t *testing.T) {
	onEveryWire(t, "say Fine.\n\nsay Fine.\n\nsay Fine.", func(t trial) {
		wants := map[testkit.Wire][3]string{
			"compatible": {`"reasoning_effort":"low"`, `"reasoning_effort":"medium"`, `"reasoning_effort":"none"`},
			"ollama":     {`"reasoning_effort":"low"`, `"reasoning_effort":"medium"`, `"reasoning_effort":"none"`},
			"llamacpp":   {`"reasoning_effort":"low"`, `"reasoning_effort":"medium"`, `"enable_thinking":false`},
			"deepseek":   {`"reasoning_effort":"low"`, `"reasoning_effort":"high"`, `"thinking":{"type":"disabled"}`},
			"openrouter": {`"reasoning":{"effort":"low"}`, `"reasoning":{"max_tokens":9000}`, `"reasoning":{"effort":"none"}`},
			"openai":     {`{"effort":"low","summary":"auto"}`, `"effort":"medium"`, `{"effort":"none"}`},
			"anthropic":  {`"output_config":{"effort":"low"}`, `"budget_tokens":9000`, `"thinking":{"type":"disabled"}`},
			"gemini":     {`"thinkingLevel":"LOW"`, `"thinkingBudget":9000`, `"thinkingLevel":"MINIMAL"`},
		}[t.model.Wire]
		for i, setting := range []string{"low", "9000", "off"} {
			t.set("AGENT_REASONING=" + setting)
			t.answers("Fine.", "--model", []string{"scripted", "scripted-4-5", "scripted"}[i], "go")
			t.holds(t.requests(i + 1)[i].Body[:300], wants[i])
		}
	})
}

func TestAnExtraThatIsRefusedIsNotOfferedAgain(t *testing.T) {
	for wire, test := range map[testkit.Wire]struct{ refusal, extra string }{
		"openai":    {"Your organization must be verified to generate reasoning summaries.", `"summary":"auto"`},
		"anthropic": {"adaptive thinking is not supported on this model", `"type":"adaptive"`},
		"gemini":    {"Thinking is not supported by this model.", "thinkingConfig"},
	} {
		trial := newTrial(t, wire, "refuse 400 "+test.refusal+"\n\ncall list_dir {}\n\nsay Fine.")
		trial.answers("Fine.", "go")
		trial.holds(trial.requests(3)[0].Body, test.extra)
		trial.lacks(trial.requests(3)[2].Body, test.extra)
	}
}

func TestTheWindowIsTheSettingOrWhatTheServerLoadedOrTheCatalogues(t *testing.T) {
	cfg := load(t, "ANTHROPIC_API_KEY=A")
	known, _ := price.Lookup(cfg, "anthropic", price.Default("anthropic"))
	if got := provider.Window(t.Context(), cfg, provider.Endpoint(cfg, provider.InForce(cfg))); got != known.Window || got == 0 {
		t.Errorf("the window is %d, want %d", got, known.Window)
	}
	server := testkit.NewModelOn(t, "llamacpp", "")
	server.Window = 8192
	for settings, want := range map[string]int{"provider=llamacpp": 8192, "provider=llamacpp context_window=5000": 5000, "provider=compatible": 0} {
		cfg := load(t, settings+" --model=scripted llamacpp.base_url="+server.URL+" base_url="+server.URL)
		if got := provider.Window(t.Context(), cfg, provider.Endpoint(cfg, provider.InForce(cfg))); got != want {
			t.Errorf("%s: the window is %d, want %d", settings, got, want)
		}
	}
	if visits := server.Visits(); len(visits) != 1 {
		t.Errorf("the server was asked %v", visits)
	}
}

func TestOllamaIsAskedForItsWindowOnceItHasShownItself(t *testing.T) {
	trial := newTrial(t, "ollama", "call list_dir {}\n\ncall list_dir {}\n\nsay Fine.")
	trial.model.Window = 64000
	trial.Env = append(trial.Env, "AGENT_PROVIDER=", "AGENT_BASE_URL="+trial.model.URL, "AGENT_MODEL=scripted")
	trial.answers("Fine.", "go")
	const chat = "POST /v1/chat/completions"
	if got := strings.Join(trial.model.Visits(), ", "); got != chat+", GET /api/ps, "+chat+", "+chat || len(trial.notices(event.CodeShortInput)) > 0 {
		t.Errorf("the server was asked %s", got)
	}
}
