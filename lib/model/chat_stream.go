package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// chatFrame is one event of a stream, or the whole answer of a server that does not stream.
type chatFrame struct {
	Error       jsontext.Value `json:"error"`
	Object      jsontext.Value `json:"object"`
	Fingerprint jsontext.Value `json:"system_fingerprint"`
	Usage       *chatUsage     `json:"usage"`
	Choices     []struct {
		Delta   *delta `json:"delta"`
		Message *delta `json:"message"`
		Finish  string `json:"finish_reason"`
	} `json:"choices"`
}

// tokenDetails breaks down a count, in both of OpenAI's protocols.
type tokenDetails struct {
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
	Reasoning  int `json:"reasoning_tokens"`
}

type chatUsage struct {
	Input         int          `json:"prompt_tokens"`
	Output        int          `json:"completion_tokens"`
	InputDetails  tokenDetails `json:"prompt_tokens_details"`
	OutputDetails tokenDetails `json:"completion_tokens_details"`
	CacheHit      int          `json:"prompt_cache_hit_tokens"`
	// Cost is OpenRouter's, in dollars. Other servers use the name for other things.
	Cost        jsontext.Value `json:"cost"`
	OwnKey      bool           `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

type delta struct {
	Content          string           `json:"content"`
	Refusal          string           `json:"refusal"`
	Reasoning        string           `json:"reasoning"`
	ReasoningContent string           `json:"reasoning_content"`
	ReasoningDetails []jsontext.Value `json:"reasoning_details"`
	ToolCalls        []callDelta      `json:"tool_calls"`
}

type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is a piece of a string or, from some servers, the whole object.
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
	ExtraContent jsontext.Value `json:"extra_content"`
}

type chatStream struct {
	*assembly
	echoesReasoning bool
	details         []*reasoningDetail
}

func (chatWire) decoder(a *assembly) decoder { return &chatStream{assembly: a} }

func (c *chatStream) frame(data []byte) error {
	var f chatFrame
	if ok, err := c.parse(data, &f, `"choices"`); !ok {
		return err
	}
	if present(f.Error) || string(f.Object) == `"error"` {
		return streamError(data)
	}
	if string(f.Fingerprint) == `"fp_ollama"` {
		c.server = "ollama"
	}
	if u := f.Usage; u != nil {
		c.count(event.Usage{
			Input: u.Input, Output: u.Output, Cached: max(u.InputDetails.Cached, u.CacheHit),
			CacheWrite: u.InputDetails.CacheWrite, Reasoning: u.OutputDetails.Reasoning, Cost: u.dollars(),
		})
	}
	if len(f.Choices) == 0 {
		return nil
	}
	if d := cmp.Or(f.Choices[0].Delta, f.Choices[0].Message); d != nil {
		c.addDelta(d)
	}
	switch reason := f.Choices[0].Finish; reason {
	case "":
	case "error", "insufficient_system_resource", "abort":
		return brokeOff()
	case "content_filter":
		return filtered(reason)
	default:
		c.finished, c.cutOff = true, reason == "length"
	}
	return nil
}

func (u *chatUsage) dollars() *float64 {
	var cost float64
	if u.Cost.Kind() != '0' || json.Unmarshal(u.Cost, &cost) != nil || cost < 0 {
		return nil
	}
	if u.OwnKey { // then the cost is only OpenRouter's fee
		cost += u.CostDetails.Upstream
	}
	return &cost
}

func (c *chatStream) addDelta(d *delta) {
	c.echoesReasoning = c.echoesReasoning || d.ReasoningContent != ""
	thought := cmp.Or(d.ReasoningContent, d.Reasoning)
	var detailed string
	for _, detail := range d.ReasoningDetails {
		detailed += c.addDetail(detail)
	}
	c.think(cmp.Or(thought, detailed))
	c.say(d.Content + d.Refusal)
	for _, piece := range d.ToolCalls {
		call := c.callFor(piece)
		arguments := string(piece.Function.Arguments)
		if piece.Function.Arguments.Kind() != '{' {
			arguments = unquote(piece.Function.Arguments)
		}
		call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
		c.addArguments(call, arguments)
		if piece.ExtraContent.Kind() == '{' {
			call.blocks = event.JSON(object{"extra_content": piece.ExtraContent})
		}
	}
}

// reasoningDetail is one of OpenRouter's entries. Its text comes in pieces, and its signature last.
type reasoningDetail struct {
	fields    map[string]jsontext.Value
	textField string
	text      strings.Builder
}

func (c *chatStream) addDetail(piece jsontext.Value) (text string) {
	var fields map[string]jsontext.Value
	if json.Unmarshal(piece, &fields, event.Lenient) != nil || fields == nil {
		return ""
	}
	detail := &reasoningDetail{fields: fields, textField: map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}[string(fields["type"])]}
	if n := len(c.details); n > 0 && detail.continues(c.details[n-1]) {
		detail = c.details[n-1]
	} else {
		c.details = append(c.details, detail)
	}
	for name, value := range fields {
		if name == detail.textField {
			text = unquote(value)
		} else if present(value) {
			detail.fields[name] = value
		}
	}
	detail.text.WriteString(text)
	c.size += len(text) + len(fields["data"]) + len(fields["signature"])
	return text
}

func (d *reasoningDetail) continues(last *reasoningDetail) bool {
	signed := len(last.fields["signature"]) > len("null")
	return d.textField != "" && d.textField == last.textField && !signed && string(d.fields["index"]) == string(last.fields["index"])
}

func (c *chatStream) blocks() jsontext.Value {
	blocks := object{}
	if c.echoesReasoning {
		blocks["reasoning_content"] = c.reasoning.String()
	}
	var details []any
	for _, detail := range c.details {
		if detail.textField != "" {
			detail.fields[detail.textField] = event.JSON(detail.text.String())
		}
		details = append(details, detail.fields)
	}
	if details != nil {
		blocks["reasoning_details"] = details
	}
	if len(blocks) == 0 {
		return nil
	}
	return event.JSON(blocks)
}

// callFor finds the call that a piece goes on with. Some servers repeat or omit the index, so a new
// id starts a new call, and so does a name that brings fresh arguments after a whole set.
func (c *chatStream) callFor(piece callDelta) *partialCall {
	for _, call := range slices.Backward(c.calls) {
		if (piece.Index != nil && *piece.Index != call.index) || (piece.ID != "" && call.id != "" && piece.ID != call.id) {
			continue
		}
		restarts := piece.Function.Name != "" && call.name != "" && (piece.ID == "" || len(piece.Function.Arguments) > len(`""`))
		if restarts && strings.HasSuffix(call.args.String(), "}") && jsontext.Value(call.args.String()).IsValid(event.Lenient) {
			break
		}
		return call
	}
	call := c.startCall("", "")
	if piece.Index != nil {
		call.index = *piece.Index
	}
	return call
}
