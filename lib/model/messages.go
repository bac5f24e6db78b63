package model

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// messagesWire is Anthropic's Messages.
type messagesWire struct{}

const (
	// usualOutput is asked for because a limit is required, and a larger one takes room from the input.
	usualOutput = 32000
	leastBudget = 1024
	usualBudget = 8192
)

var ephemeral = jsontext.Value(`{"type":"ephemeral"}`)

func (w messagesWire) post(ctx context.Context, e Endpoint, x *extras, conversation [][]byte) (*http.Response, error) {
	return e.send(ctx, http.MethodPost, versioned(e.BaseURL, "/v1")+"/messages", spliced(w.parameters(e, x), conversation))
}

// versioned completes an address that is given as the vendor's own programs take it.
func versioned(baseURL, version string) string {
	if strings.HasPrefix(baseURL[max(0, strings.LastIndex(baseURL, "/")):], "/v1") {
		return baseURL
	}
	return baseURL + version
}

func (messagesWire) authorize(header http.Header, key string) {
	if header.Set("Anthropic-Version", "2023-06-01"); key != "" {
		header.Set("X-Api-Key", key)
	}
}

func (messagesWire) opening(role Role) string {
	if role == Assistant {
		return `{"role":"assistant","content":[`
	}
	return `{"role":"user","content":[`
}

// budgetOnly are the models from before adaptive thinking.
var budgetOnly = []string{"claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"}

func (messagesWire) parameters(e Endpoint, x *extras) object {
	limit := cmp.Or(e.MaxOutput, min(cmp.Or(e.OutputCap, usualOutput), usualOutput))
	if e.MaxOutput == 0 && !x.offer("maximum allowed number of output tokens") {
		limit = 4096
	}
	p := object{"model": e.Model, "stream": true, "max_tokens": limit}
	old := slices.ContainsFunc(budgetOnly, func(mark string) bool { return strings.Contains(e.Model, mark) })
	switch {
	case e.Thoughtless, !e.asksForReasoning() && !x.offer("thinking"):
	case e.Effort == "off":
		p["thinking"] = object{"type": "disabled"}
	case !old && x.offer("adaptive"):
		// Unless a summary is asked for, the text of the thinking is empty.
		if p["thinking"] = (object{"type": "adaptive", "display": "summarized"}); e.asksForReasoning() {
			p["output_config"] = object{"effort": e.effort("", "max")}
		}
	case limit >= 2*leastBudget && !x.begunUnthinking:
		p["thinking"] = object{"type": "enabled", "budget_tokens": max(leastBudget, min(cmp.Or(e.budget(), usualBudget), limit-leastBudget))}
	}
	return p
}

// begunUnthinking reports whether encoded messages end in a round of tool calls that began with no
// thinking block, as another model's does. Thinking to a budget cannot be turned on part way through one.
func begunUnthinking(e Endpoint, messages []*Message) bool {
	var first *Message
	for _, m := range slices.Backward(messages) {
		if m.Role == User {
			break
		}
		first = m
	}
	return first != nil && outgoing{Message: first, prefix: first.memo.before}.parts(e)[0].Whole == nil
}

func (messagesWire) preamble(request Request) []byte {
	members := object{}
	system := object{"type": "text", "text": request.System}
	if len(request.Tools) > 0 {
		members["tools"], system["cache_control"] = request.Tools, ephemeral
	}
	if strings.TrimSpace(request.System) != "" {
		members["system"] = []object{system}
	}
	return opened(members, "messages")
}

// markForCache marks where this request ends, to write the cache, and where the last one did, to
// read it: the server looks back only 20 blocks from a mark.
func markForCache(pieces [][]byte, ends [2]int) {
	for _, i := range ends {
		if block := pieces[i]; i > 0 {
			pieces[i] = slices.Concat(block[:len(block)-1], []byte(`,"cache_control":`), ephemeral, []byte("}"))
		}
	}
}

func (messagesWire) encode(e Endpoint, m outgoing) (blocks []any) {
	switch m.Role {
	case Tool:
		result := object{"type": "tool_result", "tool_use_id": m.CallID, "content": orNothing(m.text)}
		if m.Failed {
			result["is_error"] = true
		}
		return []any{result}
	case User:
		blocks = append(blocks, object{"type": "text", "text": orNothing(m.text)})
		for _, p := range m.pictures {
			blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": p.mediaType, "data": p.base64}})
		}
		return blocks
	}
	for _, p := range m.parts(e) {
		switch {
		case p.Whole != nil:
			blocks = append(blocks, p.Whole)
		case p.Call:
			blocks = append(blocks, object{"type": "tool_use", "id": p.call.ID, "name": p.call.Tool, "input": arguments(p.call)})
		default:
			blocks = append(blocks, object{"type": "text", "text": p.Text})
		}
	}
	return blocks
}

// messagesContent is a block as it starts, or a delta of one.
type messagesContent struct {
	Type      string         `json:"type"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`
	Text      string         `json:"text"`
	Thinking  string         `json:"thinking"`
	Signature string         `json:"signature"`
	Data      string         `json:"data"`
	Arguments string         `json:"partial_json"`
	Stop      string         `json:"stop_reason"`
}

type messagesUsage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	Cached     int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

type messagesFrame struct {
	Type    string          `json:"type"`
	Error   jsontext.Value  `json:"error"`
	Index   int             `json:"index"`
	Block   messagesContent `json:"content_block"`
	Delta   messagesContent `json:"delta"`
	Usage   messagesUsage   `json:"usage"`
	Message struct {
		Usage messagesUsage `json:"usage"`
	} `json:"message"`
}

type messagesBlock struct {
	start           messagesContent
	text, signature strings.Builder
	call            *partialCall
}

type messagesStream struct {
	*assembly
	content []*messagesBlock
	byIndex map[int]*messagesBlock
	counts  messagesUsage
}

func (messagesWire) decoder(a *assembly) decoder {
	return &messagesStream{assembly: a, byIndex: map[int]*messagesBlock{}}
}

func (s *messagesStream) frame(data []byte) error {
	var f messagesFrame
	if ok, err := s.parse(data, &f, `"content_block_`); !ok {
		return err
	}
	if present(f.Error) {
		return streamError(data)
	}
	switch f.Type {
	case "message_start":
		s.addUsage(f.Message.Usage)
	case "content_block_start":
		block := &messagesBlock{start: f.Block}
		s.content, s.byIndex[f.Index], s.size = append(s.content, block), block, s.size+len(data)
		switch f.Block.Type {
		case "tool_use":
			block.call = s.startCall(f.Block.ID, f.Block.Name)
		case "thinking":
			s.newThought()
		}
		s.addDelta(block, f.Block)
	case "content_block_delta":
		if s.byIndex[f.Index] == nil {
			return brokeOff()
		}
		s.addDelta(s.byIndex[f.Index], f.Delta)
	case "content_block_stop":
		// Some servers put the whole input in the start, where Anthropic has an empty one.
		if block := s.byIndex[f.Index]; block != nil && block.call != nil && block.call.args.Len() == 0 && len(block.start.Input) > len("null") {
			s.addArguments(block.call, string(block.start.Input))
		}
	case "message_delta":
		if s.addUsage(f.Usage); f.Delta.Stop == "refusal" {
			return filtered(f.Delta.Stop)
		}
		s.finished = s.finished || f.Delta.Stop != ""
		s.cutOff = s.cutOff || f.Delta.Stop == "max_tokens" || f.Delta.Stop == "model_context_window_exceeded"
	case "message_stop":
		s.ended = true
	}
	return nil
}

func (s *messagesStream) addDelta(block *messagesBlock, delta messagesContent) {
	block.text.WriteString(delta.Text + delta.Thinking)
	block.signature.WriteString(delta.Signature)
	s.size += len(delta.Signature)
	s.think(delta.Thinking)
	if s.say(delta.Text); block.call != nil {
		s.addArguments(block.call, delta.Arguments)
	}
}

// addUsage takes running totals, of which a frame may have only some. The input leaves out what the cache held or took.
func (s *messagesStream) addUsage(u messagesUsage) {
	c := &s.counts
	c.Input, c.Output, c.Cached, c.CacheWrite = cmp.Or(u.Input, c.Input), cmp.Or(u.Output, c.Output), cmp.Or(u.Cached, c.Cached), cmp.Or(u.CacheWrite, c.CacheWrite)
	s.count(event.Usage{Input: c.Input + c.Cached + c.CacheWrite, Output: c.Output, Cached: c.Cached, CacheWrite: c.CacheWrite, Reasoning: u.Details.Thinking})
}

func (s *messagesStream) blocks() jsontext.Value {
	own := layout{Wire: Messages, Prefix: s.prefix}
	for _, block := range s.content {
		switch kind := block.start.Type; {
		case kind == "thinking" && block.signature.Len() > 0: // one that was cut off has none, and would be refused
			own.Parts = append(own.Parts, part{Whole: event.JSON(object{"type": kind, "thinking": block.text.String(), "signature": block.signature.String()})})
		case kind == "redacted_thinking":
			own.Parts = append(own.Parts, part{Whole: event.JSON(object{"type": kind, "data": block.start.Data})})
		case kind == "text", kind == "tool_use":
			own.Parts = append(own.Parts, part{Text: block.text.String(), Call: block.call != nil})
		}
	}
	return own.blocks()
}
