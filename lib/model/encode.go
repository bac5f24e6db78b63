package model

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"

	"agentd/lib/event"
)

// maxImages is how many of the latest pictures are sent. Providers refuse requests with many more.
const maxImages = 20

// The wire's shapes are written out here because go-openai's drop a provider's own fields, and omit
// an empty content that some servers require.
type wireMessage struct {
	Role       Role           `json:"role"`
	Content    any            `json:"content"`
	ToolCalls  []wireCall     `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
	Blocks     jsontext.Value `json:",embed"`
}

type wireCall struct {
	ID       string              `json:"id"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	Blocks   jsontext.Value      `json:",embed"`
}

// conversation returns the members of a request's JSON that hold its tools and messages, in pieces.
func conversation(request Request) [][]byte {
	var pieces [][]byte
	if len(request.Tools) > 0 {
		tools := make([]openai.Tool, len(request.Tools))
		for i, t := range request.Tools {
			tools[i] = openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
				Name: t.Name, Description: t.Description, Parameters: t.InputSchema,
			}}
		}
		pieces = append(pieces, []byte(`"tools":`), event.JSON(tools), []byte(","))
	}
	pieces = append(pieces, []byte(`"messages":[`), event.JSON(wireMessage{Role: openai.ChatMessageRoleSystem, Content: request.System}))
	tooOld := -maxImages
	for _, m := range request.Messages {
		tooOld += len(m.Images)
	}
	for _, m := range request.Messages {
		if len(m.Images) > 0 { // not kept: pictures are large, and which are sent changes
			pieces = append(pieces, encode(m, withImages(m, request.Image, &tooOld)))
			continue
		}
		if m.encoded == nil {
			m.encoded = encode(m, m.Text)
		}
		pieces = append(pieces, m.encoded)
	}
	return append(pieces, []byte("]"))
}

func encode(m *Message, content any) []byte {
	wire := wireMessage{Role: m.Role, Content: content, ToolCallID: m.CallID, Blocks: asObject(m.Blocks)}
	for _, call := range m.Calls {
		// Servers parse the arguments of past calls, so malformed ones must not be sent again.
		function := openai.FunctionCall{Name: call.Tool, Arguments: cmp.Or(string(call.Args), "{}")}
		wire.ToolCalls = append(wire.ToolCalls, wireCall{call.ID, openai.ToolTypeFunction, function, asObject(call.Blocks)})
	}
	return bytes.Join([][]byte{nil, event.JSON(wire)}, []byte(","))
}

func asObject(value jsontext.Value) jsontext.Value {
	if value.Kind() != '{' {
		return nil
	}
	return value
}

// withImages returns a message's content, with a note for each picture that cannot go.
func withImages(m *Message, load func(string) ([]byte, error), tooOld *int) any {
	parts := []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: m.Text}}
	for _, blob := range m.Images {
		if *tooOld--; load == nil {
			parts[0].Text += "\n[an image is left out, because this model does not take images]"
		} else if *tooOld >= 0 {
			parts[0].Text += "\n[an older image is left out]"
		} else if data, err := load(blob); err != nil {
			parts[0].Text += "\n[an image is no longer stored]"
		} else {
			address := "data:" + http.DetectContentType(data) + ";base64," + base64.StdEncoding.EncodeToString(data)
			parts = append(parts, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: address}})
		}
	}
	if len(parts) == 1 {
		return parts[0].Text
	}
	return parts
}
