package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"

	"agentd/lib/event"
)

// chatWire is OpenAI's Chat Completions, as DeepSeek, OpenRouter and local servers speak it too.
type chatWire struct{}

// chatMessage is written out because go-openai's drops a provider's own fields, and omits an empty
// content that some servers require.
type chatMessage struct {
	Role       Role           `json:"role"`
	Content    any            `json:"content"`
	ToolCalls  []chatCall     `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
	Blocks     jsontext.Value `json:",embed"`
}

type chatCall struct {
	ID       string              `json:"id"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	Blocks   jsontext.Value      `json:",embed"`
}

func (chatWire) authorize(header http.Header, key string) { bearer(header, key) }
func (chatWire) opening(Role) string                      { return "" }

// exchange sits between go-openai and the network for one request. It puts in the conversation,
// already encoded, and keeps the response, whose headers and body the library does not expose.
type exchange struct {
	// own holds parameters of the provider's that the library has no field for.
	own          object
	conversation [][]byte
	response     *http.Response
}

func (x *exchange) Do(request *http.Request) (_ *http.Response, err error) {
	if x.conversation != nil {
		if err := json.UnmarshalRead(request.Body, &x.own); err != nil {
			return nil, err
		}
		delete(x.own, "messages")
		body := spliced(x.own, x.conversation)
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if x.response, err = do(request); err != nil {
		return nil, err
	}
	// The library's reader cannot tell a cut stream from a finished one, and its list of models has only names.
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func (x *exchange) client(e Endpoint) *openai.Client {
	config := openai.DefaultConfig(e.Key)
	config.BaseURL, config.HTTPClient = e.BaseURL, x
	return openai.NewClientWithConfig(config)
}

func (w chatWire) post(ctx context.Context, e Endpoint, x *extras, conversation [][]byte) (*http.Response, error) {
	chat, own := w.parameters(e, x)
	sent := &exchange{own: own, conversation: conversation}
	_, err := sent.client(e).CreateChatCompletionStream(ctx, chat)
	return sent.response, err
}

func (chatWire) parameters(e Endpoint, x *extras) (chat openai.ChatCompletionRequest, own object) {
	chat, own = openai.ChatCompletionRequest{Model: e.Model, MaxTokens: e.MaxOutput}, object{} //nolint:staticcheck // most servers know no other limit
	if e.Provider == "openai" || errors.Is(openai.NewReasoningValidator().Validate(chat), openai.ErrReasoningModelMaxTokensDeprecated) {
		chat = openai.ChatCompletionRequest{Model: e.Model, MaxCompletionTokens: e.MaxOutput}
	}
	if x.offer("stream_options") {
		chat.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if e.Provider == "openrouter" && strings.Contains(e.Model, "anthropic/") && x.offer("cache_control") {
		own["cache_control"] = ephemeral // the others cache unasked
	}
	switch {
	case !e.asksForReasoning() || e.Thoughtless:
	case e.Provider == "openrouter" && e.Budget > 0:
		own["reasoning"] = object{"max_tokens": e.Budget}
	case e.Provider == "openrouter":
		own["reasoning"] = object{"effort": e.effort("none", "xhigh")}
	case e.Provider == "deepseek" && e.Effort == "off":
		own["thinking"] = object{"type": "disabled"}
	case e.Provider == "deepseek":
		chat.ReasoningEffort = strings.Replace(e.effort("", "max"), "medium", "high", 1)
	case (e.Provider == "llamacpp" || e.Provider == "vllm") && e.Effort == "off":
		chat.ChatTemplateKwargs = object{"enable_thinking": false}
	default:
		chat.ReasoningEffort = e.effort("none", "high")
	}
	return chat, own
}

func (chatWire) preamble(request Request) []byte {
	members := object{}
	var tools []openai.Tool
	for _, t := range request.Tools {
		tools = append(tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.InputSchema}})
		members["tools"] = tools
	}
	return append(opened(members, "messages"), event.JSON(chatMessage{Role: openai.ChatMessageRoleSystem, Content: request.System})...)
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
		function := openai.FunctionCall{Name: call.Tool, Arguments: string(arguments(call))}
		message.ToolCalls = append(message.ToolCalls, chatCall{call.ID, openai.ToolTypeFunction, function, m.ownBlocks(e, call.Blocks)})
	}
	if len(m.pictures) > 0 {
		content := []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: orNothing(m.text)}}
		for _, p := range m.pictures {
			content = append(content, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: p.url()}})
		}
		message.Content = content
	}
	return []any{message}
}
