package main

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/lib/price"
	"agentd/lib/testkit"
)

func TestExtract(t *testing.T) {
	const chat = `"litellm_provider":"deepseek","mode":"chat","supports_function_calling":true`
	name := price.Default("deepseek")
	var entries map[string]entry
	testkit.Must(t, json.Unmarshal([]byte(`{
		"`+name+`": {`+chat+`, "input_cost_per_token":9},
		"deepseek/`+name+`": {`+chat+`, "input_cost_per_token":2e-6, "output_cost_per_token":4e-6, "cache_read_input_token_cost":1e-7,
			"cache_creation_input_token_cost":0, "off_peak_pricing": {"input_cost_per_token":1e-6, "output_cost_per_token":2e-6,
			"windows":[{"hours_utc":["10:30-00:00"],"weekdays":[1]},{"hours_utc":"00:00-00:00","weekdays":[7]}]}},
		"long": {`+chat+`, "input_cost_per_token":1e-6, "output_cost_per_token":1e-6, "deprecation_date":"2026-01-01",
			"input_cost_per_token_above_200k_tokens":2e-6, "output_cost_per_token_above_200k_tokens":3e-6, "input_cost_per_token_above_200k_tokens_flex":1},
		"speaker": {"litellm_provider":"deepseek","mode":"audio_speech"}}`), &entries))
	got, err := extract(entries, "deepseek", "2027-01-02")
	want := `{"id":"` + name + `","input":2,"output":4,"cached":0.1,"cache_write":2,"tiers":[{"during":[[2070,2880],[0,1440]],"input":1,"output":2,"cached":1,"cache_write":1}]}
{"id":"long","retired":true,"input":1,"output":1,"cached":1,"cache_write":1,"tiers":[{"above":200000,"input":2,"output":3,"cached":2,"cache_write":2}]}
`
	if err != nil || string(got) != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}
