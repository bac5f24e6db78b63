package provider_test

import (
	"fmt"
	"os"
	"testing"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/provider"
	"agentd/lib/testkit"
)

// reloadWith returns the settings once the state directory has a file.
func reloadWith(t *testing.T, cfg *config.Config, name, content string) *config.Config {
	testkit.Must(t, os.WriteFile(cfg.Dir.Join(name), []byte(content), 0o600))
	cfg, err := config.Source{Dir: cfg.Dir}.Load()
	testkit.Must(t, err)
	return cfg
}

func TestAKeyStaysWithTheAddressBesideIt(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                  "A",
		"OPENAI_BASE_URL=http://a.test/v1/": "A",
		"OPENAI_BASE_URL=http://b.test/v1":  "",
		"openai.base_url=http://b.test/v1":  "",
		"OPENAI_BASE_URL=http://b.test/v1 OPENAI_API_KEY=B": "B",
	} {
		cfg := reloadWith(t, load(t, settings), ".env", "OPENAI_BASE_URL=http://a.test/v1\nOPENAI_API_KEY=A\n")
		if got := provider.Endpoint(cfg, provider.Named(cfg, "openai")).Key; got != want {
			t.Errorf("with %q the key is %q, want %q", settings, got, want)
		}
	}
}

func TestANewProviderNeverTakesTheLastOnesModel(t *testing.T) {
	trial := newTrial(t, "deepseek", "say First.")
	one, several := testkit.NewModel(t, "say Second."), testkit.NewModelOn(t, "openrouter", "")
	several.Key = ""
	trial.set("AGENT_DEEPSEEK_MODEL=scripted-deep", "AGENT_VLLM_BASE_URL="+one.URL, "AGENT_LMSTUDIO_BASE_URL="+several.URL)
	trial.answers("First.", "go")
	trial.fails("No model is chosen for lmstudio", "--session", "last", "--provider", "lmstudio", "go")
	trial.answers("Second.", "--session", "last", "--provider", "vllm", "go")
	if asked := one.Requests(); len(asked) != 1 || asked[0].Model != "scripted" || len(several.Requests()) > 0 {
		t.Errorf("the servers were asked %v and %v", asked, several.Visits())
	}
}

func TestAFallbackFindsItsOnlyModelOrIsSaidToBeSkipped(t *testing.T) {
	trial, spare := newTrial(t, "deepseek", "say Fine.\n\nlimit 60"), testkit.NewModel(t, "say Spare.")
	trial.set("AGENT_FALLBACK=openrouter,vllm", "AGENT_VLLM_BASE_URL="+spare.URL)
	if trial.answers("Fine.", "go"); len(spare.Visits()) > 0 {
		t.Errorf("the fallback was asked %v before it was needed", spare.Visits())
	}
	trial.answers("Spare.", "go")
	trial.holds(fmt.Sprint(trial.notices(event.CodeFallbackSkipped)), "no key for openrouter")
}

func TestAFailedDescriptionIsNoDescriptionAndIsTriedNextTurn(t *testing.T) {
	trial := newTrial(t, "compatible", look("dot")+"refuse 400 image input is not supported\n\ncall list_dir {}\n\nsay Blind.\n\nsay Seen.")
	eyes := testkit.NewModel(t, "refuse 400 not now\n\nsay A black dot.")
	trial.set("AGENT_VISION_MODEL=vllm", "AGENT_VLLM_BASE_URL="+eyes.URL)
	trial.writePicture("dot.png", 1, 1)
	trial.answers("Blind.", "look")
	if failed := trial.notices(event.CodeUndescribed); len(failed) != 1 || len(trial.notices(event.CodeDescribed)) > 0 {
		t.Errorf("the failures are %q, and the descriptions %q", failed, trial.notices(event.CodeDescribed))
	}
	trial.answers("Seen.", "--session", "last", "again")
	trial.holds(trial.requests(5)[4].Body, "A black dot.")
}

func TestTheCostLimitHoldsBetweenRetries(t *testing.T) {
	const paid = `frame {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"cost":1}}` + "\ncut\n\n"
	trial := newTrial(t, "openrouter", paid+paid+paid)
	_ = trial.Command("agent-run", "--max-cost", "0.5", "go").Run() // the turn's end says more than its status
	trial.requests(1)
	if end := trial.events(event.TurnEnd)[0]; end.Code != event.CodeMaxCost {
		t.Errorf("the turn ended with %+v", end)
	}
}

func TestOwnPricesChangeOnlyWhatTheySay(t *testing.T) {
	const priced = `{"input":1,"output":2}`
	for _, test := range []struct{ provider, name, entry, want string }{
		{"openai", "gpt-3.5-turbo", `{}`, "true true 4096"},
		{"openai", "gpt-3.5-turbo", priced, "true true 4096"},
		{"openai", "gpt-3.5-turbo", `{"vision":true}`, "false true 4096"},
		{"openai", "unlisted", `{"window":9000}`, "false false 0"},
		{"openai", "unlisted", `{"vision":false}`, "true false 0"},
		{"compatible", "m", `{"vision":false,"input":1,"output":2}`, "true false 0"},
		{"vllm", "m", priced, "false false 0"},
	} {
		cfg := reloadWith(t, load(t, ""), "prices.json", fmt.Sprintf(`{"%s/%s":%s}`, test.provider, test.name, test.entry))
		e := provider.Endpoint(cfg, provider.Named(cfg, test.provider+":"+test.name))
		if got := fmt.Sprint(e.Blind, e.Thoughtless, e.OutputCap); got != test.want {
			t.Errorf("%+v: blind, thoughtless and the cap are %s", test, got)
		}
	}
}

func TestABudgetOfThinkingWaitsForTheEndOfAnotherModelsRound(t *testing.T) {
	trial := newTrial(t, "deepseek", "call list_dir {}\n\nlimit 60")
	spare := testkit.NewModelOn(t, "anthropic", "say Spare.\n\nthink Hm.\ncall list_dir {}\n\ncall list_dir {}\n\nsay Done.")
	trial.set(append(spare.Connect(), "AGENT_FALLBACK=anthropic:scripted-4-5")...)
	trial.answers("Spare.", "go")
	trial.answers("Done.", "--session", "last", "--model", "anthropic:scripted-4-5", "again")
	for _, request := range spare.Requests()[1:] {
		trial.holds(request.Body, "budget_tokens")
	}
}
