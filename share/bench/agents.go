//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os/exec"
)

// contender is an agent, and what makes it use the scripted model and nothing else. URL stands for
// the model's address.
type contender struct {
	command string
	args    []string
	env     []string
	files   map[string]string
}

const task = "Run the steps."

var (
	floor = contender{command: "/proc/self/exe", args: []string{"-floor", "URL/v1"}}
	ours  = contender{command: "agent-run", args: []string{"--max-steps", "1000", task}, env: []string{"AGENT_BASE_URL=URL/v1", "AGENT_MODEL=mock"}}
	peers = []contender{{
		command: "pi", args: []string{"--provider", "mock", "--model", "mock", "-p", task},
		env: []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1"},
		files: map[string]string{".pi/agent/models.json": `{"providers":{"mock":{
			"baseUrl":"URL/v1","api":"openai-completions","apiKey":"mock","models":[{"id":"mock"}]}}}`},
	}, {
		command: "codex", args: []string{"exec", "--skip-git-repo-check", task},
		files: map[string]string{".codex/config.toml": `
			model = "mock"
			model_provider = "mock"
			approval_policy = "never"
			sandbox_mode = "danger-full-access"
			check_for_update_on_startup = false
			web_search = "disabled"
			analytics.enabled = false
			feedback.enabled = false
			otel.metrics_exporter = "none"
			features = { apps = false, plugins = false, remote_plugin = false, daemon_updates = false, in_app_updates = false }
			model_providers.mock = { name = "mock", base_url = "URL/v1", wire_api = "responses" }`},
	}, {
		command: "crush", args: []string{"run", "--quiet", task},
		env: []string{"CRUSH_DISABLE_METRICS=1", "HTTPS_PROXY=URL"}, // its release check has no switch
		files: map[string]string{".config/crush/crush.json": `{
			"options":{"disable_metrics":true,"disable_provider_auto_update":true,"disable_default_providers":true},
			"models":{"large":{"provider":"mock","model":"mock"},"small":{"provider":"mock","model":"mock"}},
			"providers":{"mock":{"type":"openai-compat","base_url":"URL/v1","api_key":"mock",
				"models":[{"id":"mock","name":"mock","context_window":200000,"default_max_tokens":4096}]}}}`},
	}, {
		command: "opencode", args: []string{"run", "--title", "bench", task},
		env: []string{"OPENCODE_PURE=1", "npm_config_offline=true", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1"},
		files: map[string]string{".config/opencode/opencode.json": `{
			"autoupdate":false,"share":"disabled","enabled_providers":["mock"],"model":"mock/mock","small_model":"mock/mock",
			"permission":{"bash":"allow"},"provider":{"mock":{"npm":"@ai-sdk/openai-compatible",
				"models":{"mock":{"name":"mock"}},"options":{"baseURL":"URL/v1","apiKey":"mock"}}}}`},
	}, {
		command: "qwen", args: []string{"--yolo", "-p", task},
		env: []string{"OPENAI_BASE_URL=URL/v1", "OPENAI_API_KEY=mock", "OPENAI_MODEL=mock", "QWEN_USAGE_STATISTICS_ENABLED=0", "QWEN_CODE_DISABLE_PRECONNECT=1"},
		files: map[string]string{".qwen/settings.json": `{"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false},
			"telemetry":{"enabled":false},"security":{"auth":{"selectedType":"openai"}}}`},
	}}
)

// leastAgent is the floor: post, run bash on pipes, append. It records and checks nothing.
func leastAgent(baseURL string) {
	tools := json.RawMessage(`[{"type":"function","function":{"name":"bash","parameters":{"type":"object","properties":{"command":{"type":"string"}}}}}]`)
	messages := []any{map[string]string{"role": "user", "content": task}}
	for {
		body, _ := json.Marshal(map[string]any{"messages": messages, "tools": tools}) // only strings
		response, err := http.Post(baseURL+"/chat/completions", "application/json", bytes.NewReader(body))
		if err != nil {
			log.Fatal(err)
		}
		stream, _ := io.ReadAll(response.Body)
		response.Body.Close()
		var frame struct {
			Choices []struct {
				Delta struct {
					Calls []struct {
						ID       string
						Function struct{ Name, Arguments string }
					} `json:"tool_calls"`
				}
			}
		}
		var args struct{ Command string }
		if json.NewDecoder(bytes.NewReader(stream[len("data: "):])).Decode(&frame) != nil || len(frame.Choices[0].Delta.Calls) == 0 {
			return
		}
		call := frame.Choices[0].Delta.Calls[0]
		_ = json.Unmarshal([]byte(call.Function.Arguments), &args) // a failure shows as steps that are not verified
		output, _ := exec.Command("bash", "-c", args.Command).Output()
		messages = append(messages, frame.Choices[0].Delta, map[string]string{"role": "tool", "tool_call_id": call.ID, "content": string(output)})
	}
}
