//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// stepModel asks any agent's shell tool to echo, so many times, and times the gaps between its requests.
// It speaks Chat Completions and Responses, and sends each reply in one write.
type stepModel struct {
	steps int

	mu       sync.Mutex
	first    time.Time
	replied  time.Time
	gaps     []float64
	verified int
	prompt   int
	tool     *shellTool
}

type shellTool struct {
	Name       string
	Parameters struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	Function *shellTool
}

var shellNames = []string{"bash", "run_shell_command", "exec_command", "shell_command", "shell"}

func (m *stepModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut request fails verification
	received := time.Now()
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	step := 0
	switch {
	case m.tool == nil:
		if m.tool, m.prompt = readFirstRequest(body); m.tool != nil {
			m.first, step = received, 1
		}
	case len(m.gaps) < m.steps && bytes.Contains(body, []byte(`"tools"`)): // others ask for titles
		m.gaps = append(m.gaps, float64(received.Sub(m.replied).Microseconds())/1000)
		if step = len(m.gaps) + 1; echoed(body, step-1) {
			m.verified++
		}
	}
	arguments := ""
	if step > 0 && step <= m.steps {
		arguments = m.tool.arguments(fmt.Sprintf("echo step-%d.", step))
	}
	reply := chatReply
	if strings.HasSuffix(r.URL.Path, "/responses") {
		reply = responsesReply
	}
	text := reply(step, cmp.Or(m.tool, new(shellTool)).Name, arguments)
	w.Header().Set("Content-Type", "text/event-stream")
	if step > 0 {
		m.replied = time.Now()
	}
	fmt.Fprint(w, text)
}

// echoed reports whether a step's output came back, and not merely its command.
func echoed(body []byte, step int) bool {
	return bytes.Count(body, fmt.Appendf(nil, "step-%d.", step)) > bytes.Count(body, fmt.Appendf(nil, "echo step-%d.", step))
}

var instructionRole = regexp.MustCompile(`^(system|developer)$`)

// readFirstRequest finds the shell tool, and the size of the prompt and schemas as compact JSON.
func readFirstRequest(body []byte) (tool *shellTool, size int) {
	type message struct {
		Role    string
		Content json.RawMessage
	}
	var request struct {
		Tools, Instructions json.RawMessage
		Messages, Input     []message
	}
	var tools []*shellTool
	if json.Unmarshal(body, &request) != nil || json.Unmarshal(request.Tools, &tools) != nil {
		return nil, 0
	}
	size = len(request.Tools) + len(request.Instructions)
	for _, m := range append(request.Messages, request.Input...) {
		if instructionRole.MatchString(m.Role) {
			size += len(m.Content)
		}
	}
	for _, name := range slices.Backward(shellNames) {
		for _, candidate := range tools {
			if candidate = cmp.Or(candidate.Function, candidate); candidate.Name == name {
				tool = candidate
			}
		}
	}
	return tool, size
}

func (t *shellTool) arguments(command string) string {
	args, key := map[string]any{}, "command"
	for _, name := range t.Parameters.Required {
		args[name] = "echo"
	}
	if _, ok := t.Parameters.Properties["cmd"]; ok {
		key = "cmd"
	}
	if args[key] = command; t.Parameters.Properties[key].Type == "array" {
		args[key] = []string{"bash", "-c", command}
	}
	encoded, _ := json.Marshal(args) // only strings
	return string(encoded)
}

func chatReply(step int, tool, arguments string) string {
	delta, finish := `"content":"done"`, "stop"
	if arguments != "" {
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]`, step, tool, arguments)
		finish = "tool_calls"
	}
	start := fmt.Sprintf(`data: {"id":"chat_%d","object":"chat.completion.chunk","created":1,"model":"mock","choices":`, step)
	return start + `[{"index":0,"delta":{"role":"assistant",` + delta + "},\"finish_reason\":null}]}\n\n" +
		start + `[{"index":0,"delta":{},"finish_reason":"` + finish + "\"}]}\n\n" +
		start + `[],"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110}}` + "\n\ndata: [DONE]\n\n"
}

func responsesReply(step int, tool, arguments string) string {
	item := `{"type":"message","id":"msg","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
	if arguments != "" {
		item = fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":"call_%[1]d","name":%q,"arguments":%q}`, step, tool, arguments)
	}
	frame := func(kind, rest string) string {
		return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q,%s}\n\n", kind, rest)
	}
	return frame("response.created", fmt.Sprintf(`"response":{"id":"resp_%d"}`, step)) +
		frame("response.output_item.done", `"output_index":0,"item":`+item) +
		frame("response.completed", fmt.Sprintf(`"response":{"id":"resp_%d","usage":{"input_tokens":100,"output_tokens":10,"total_tokens":110}}`, step))
}
