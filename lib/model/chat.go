package model

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// chatWire is OpenAI's Chat Completions, as DeepSeek, OpenRouter and local servers speak it too.
type chatWire struct{}

type chatMessage struct {
	Role       Role           `json:"role"`
	Content    any            `json:"content"`
	ToolCalls  []chatCall     `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
	Blocks     jsontext.Value `json:",embed"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Blocks jsontext.Value `json:",embed"`
}

// function describes a tool, in both of OpenAI's protocols.
type function struct {
	Type        string         `json:"type,omitzero"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
	Strict      *bool          `json:"strict,omitzero"`
}

func (chatWire) route(e Endpoint) string                  { return e.BaseURL + "/chat/completions" }
func (chatWire) authorize(header http.Header, key string) { bearer(header, key) }
func (chatWire) opening(Role) string                      { return "" }

func (chatWire) parameters(e Endpoint, x *extras) object {
	p := object{"model": e.Model, "stream": true}
	if x.offer("stream_options") {
		p["stream_options"] = object{"include_usage": true}
	}
	if e.MaxOutput > 0 && e.Provider == "openai" {
		p["max_completion_tokens"] = e.MaxOutput
	} else if e.MaxOutput > 0 {
		p["max_tokens"] = e.MaxOutput
	}
	if e.Provider == "openrouter" && strings.Contains(e.Model, "anthropic/") && x.offer("cache_control") {
		p["cache_control"] = ephemeral // the others cache unasked
	}
	switch {
	case !e.asksForReasoning() || e.Thoughtless:
	case e.Provider == "openrouter" && e.Budget > 0:
		p["reasoning"] = object{"max_tokens": e.Budget}
	case e.Provider == "openrouter":
		p["reasoning"] = object{"effort": e.effort("none", "xhigh")}
	case e.Provider == "deepseek" && e.Effort == "off":
		p["thinking"] = object{"type": "disabled"}
	case e.Provider == "deepseek":
		p["reasoning_effort"] = strings.Replace(e.effort("", "max"), "medium", "high", 1)
	case (e.Provider == "llamacpp" || e.Provider == "vllm") && e.Effort == "off":
		p["chat_template_kwargs"] = object{"enable_thinking": false}
	default:
		p["reasoning_effort"] = e.effort("none", "high")
	}
	return p
}

func (chatWire) preamble(request Request) []byte {
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	members := object{}
	var tools []tool
	for _, t := range request.Tools {
		tools = append(tools, tool{"function", function{Name: t.Name, Description: t.Description, Parameters: t.InputSchema}})
		members["tools"] = tools
	}
	return append(opened(members, "messages"), event.JSON(chatMessage{Role: "system", Content: request.System})...)
}

func (chatWire) encode(e Endpoint, m outgoing) []any {
	message := chatMessage{Role: m.Role, Content: m.text, ToolCallID: m.CallID}
	if blocks := m.ownBlocks(e, m.Blocks); !bytes.HasPrefix(blocks, []byte(`{"wire":`)) {
		message.Blocks = blocks
	}
	if m.Role == Assistant && e.Provider == "deepseek" && message.Blocks == nil {
		message.Blocks = jsontext.Value(`{"reasoning_content":""}`) // it refuses a message that has none
	}
	for _, call := range m.Calls {
		sent := chatCall{ID: call.ID, Type: "function", Blocks: m.ownBlocks(e, call.Blocks)}
		sent.Function.Name, sent.Function.Arguments = call.Tool, string(arguments(call))
		message.ToolCalls = append(message.ToolCalls, sent)
	}
	if len(m.pictures) > 0 {
		content := []object{{"type": "text", "text": m.text}}
		for _, p := range m.pictures {
			content = append(content, object{"type": "image_url", "image_url": object{"url": p.url()}})
		}
		message.Content = content
	}
	return []any{message}
}
