package model

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// responsesWire is OpenAI's Responses, with nothing stored on the server.
type responsesWire struct{}

func (w responsesWire) post(ctx context.Context, e Endpoint, x *extras, conversation [][]byte) (*http.Response, error) {
	return e.send(ctx, http.MethodPost, e.BaseURL+"/responses", spliced(w.parameters(e, x), conversation))
}

func (responsesWire) authorize(header http.Header, key string) { bearer(header, key) }
func (responsesWire) opening(Role) string                      { return "" }

func (responsesWire) parameters(e Endpoint, x *extras) object {
	p := object{"model": e.Model, "stream": true, "store": false}
	if e.MaxOutput > 0 {
		p["max_output_tokens"] = e.MaxOutput
	}
	if e.Thoughtless {
		return p
	}
	if x.offer("encrypted content", "encrypted_content", "'include'") {
		p["include"] = []string{"reasoning.encrypted_content"}
	}
	reasoning := object{}
	if e.asksForReasoning() {
		reasoning["effort"] = e.effort("none", "xhigh")
	}
	// Only a verified organisation may have summaries.
	if e.Effort != "off" && x.offer("summar", "'reasoning'") {
		reasoning["summary"] = "auto"
	}
	if len(reasoning) > 0 {
		p["reasoning"] = reasoning
	}
	return p
}

func (responsesWire) preamble(request Request) []byte {
	type function struct {
		Type        string         `json:"type"`
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  jsontext.Value `json:"parameters"`
		Strict      bool           `json:"strict"`
	}
	members := object{"instructions": request.System}
	var tools []function
	for _, t := range request.Tools {
		// Strict is the default here, and would make every optional argument required.
		tools = append(tools, function{"function", t.Name, t.Description, t.InputSchema, false})
		members["tools"] = tools
	}
	return opened(members, "input")
}

func (responsesWire) encode(e Endpoint, m outgoing) (items []any) {
	switch m.Role {
	case Tool:
		return []any{object{"type": "function_call_output", "call_id": m.CallID, "output": m.text}}
	case User:
		content := []object{{"type": "input_text", "text": m.text}}
		for _, p := range m.pictures {
			content = append(content, object{"type": "input_image", "image_url": p.url(), "detail": "auto"})
		}
		return []any{object{"type": "message", "role": User, "content": content}}
	}
	for _, p := range m.parts(e) {
		switch {
		case p.Whole != nil:
			items = append(items, p.Whole)
		case p.Call:
			items = append(items, p.with(object{"type": "function_call", "call_id": p.call.ID, "name": p.call.Tool, "arguments": string(arguments(p.call))}))
		default:
			content := []object{{"type": "output_text", "text": p.Text, "annotations": []any{}}}
			items = append(items, p.with(object{"type": "message", "role": Assistant, "status": "completed", "content": content}))
		}
	}
	return items
}

type responsesFrame struct {
	Type     string         `json:"type"`
	Error    jsontext.Value `json:"error"`
	Delta    jsontext.Value `json:"delta"`
	Item     jsontext.Value `json:"item"`
	Response struct {
		Error      jsontext.Value `json:"error"`
		Incomplete struct {
			Reason string `json:"reason"`
		} `json:"incomplete_details"`
		Output []jsontext.Value `json:"output"`
		Usage  struct {
			Input         int          `json:"input_tokens"`
			Output        int          `json:"output_tokens"`
			InputDetails  tokenDetails `json:"input_tokens_details"`
			OutputDetails tokenDetails `json:"output_tokens_details"`
		} `json:"usage"`
	} `json:"response"`
}

type responsesItem struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

// responsesStream shows deltas as they come, but takes each item from the event that has it whole.
type responsesStream struct {
	*assembly
	parts []part
	// items counts those that are whole, and said is where the text of the next begins.
	items, said int
	// begun is a call that has been announced and is not yet whole.
	begun jsontext.Value
}

func (responsesWire) decoder(a *assembly) decoder { return &responsesStream{assembly: a} }

func (r *responsesStream) frame(data []byte) error {
	var f responsesFrame
	if ok, err := r.parse(data, &f, `"response.`); !ok {
		return err
	}
	switch kind := strings.TrimPrefix(f.Type, "response."); {
	case kind == "error" || present(f.Error):
		return streamError(data)
	case kind == "output_text.delta", kind == "refusal.delta":
		r.say(unquote(f.Delta))
	case kind == "reasoning_summary_text.delta", kind == "reasoning_text.delta":
		r.think(unquote(f.Delta))
	case kind == "reasoning_summary_part.added":
		r.newThought()
	case kind == "function_call_arguments.delta":
		r.size += min(len(f.Delta), 1) // they are counted when they are whole
	case kind == "output_item.added":
		r.size, r.begun = r.size+1, f.Item
	case kind == "output_item.done":
		return r.addItem(f.Item)
	case kind == "completed", kind == "incomplete", kind == "failed":
		return r.end(&f)
	}
	return nil
}

func (r *responsesStream) end(f *responsesFrame) error {
	u := f.Response.Usage
	r.count(event.Usage{Input: u.Input, Output: u.Output, Cached: u.InputDetails.Cached, CacheWrite: u.InputDetails.CacheWrite, Reasoning: u.OutputDetails.Reasoning})
	switch reason := f.Response.Incomplete.Reason; {
	case f.Type == "response.failed":
		return streamError(event.JSON(object{"error": f.Response.Error}))
	case reason == "content_filter":
		return filtered(reason)
	}
	for _, item := range f.Response.Output[min(r.items, len(f.Response.Output)):] {
		if err := r.addItem(item); err != nil {
			return err
		}
	}
	if r.cutOff = f.Type == "response.incomplete"; event.Field[string](r.begun, "type") == "function_call" {
		if !r.cutOff {
			return brokeOff()
		}
		r.startCall(event.Field[string](r.begun, "call_id"), event.Field[string](r.begun, "name"))
	}
	r.ended = true
	return nil
}

func (r *responsesStream) addItem(data jsontext.Value) error {
	var item responsesItem
	if ok, err := r.parse(data, &item, `"function_call"`); !ok {
		return err
	}
	r.items, r.begun = r.items+1, nil
	with := map[string]string{}
	// An item's id binds it to the reasoning before it, so it goes back only if that does.
	if item.ID != "" && len(r.parts) > 0 && r.parts[0].Whole != nil {
		with["id"] = item.ID
	}
	switch item.Type {
	case "reasoning":
		if item.Encrypted != "" { // without it, the server would look for the id in its store
			r.parts, r.size = append(r.parts, part{Whole: data}), r.size+len(data)
		}
	case "function_call":
		r.addArguments(r.startCall(item.CallID, item.Name), item.Arguments)
		r.parts = append(r.parts, part{Call: true, With: with})
	case "message":
		for _, content := range item.Content {
			if r.text.Len() == r.said { // it came with no deltas
				r.say(cmp.Or(content.Text, content.Refusal))
			}
		}
		if item.Phase != "" {
			with["phase"] = item.Phase
		}
		r.parts, r.said = append(r.parts, part{Text: r.text.String()[r.said:], With: with}), r.text.Len()
	}
	return nil
}

func (r *responsesStream) blocks() jsontext.Value {
	if rest := r.text.String()[r.said:]; rest != "" {
		r.parts = append(r.parts, part{Text: rest})
	}
	for len(r.parts) > 0 && r.parts[len(r.parts)-1].Whole != nil { // reasoning is refused without the item that follows it
		r.parts = r.parts[:len(r.parts)-1]
	}
	return layout{Wire: Responses, Parts: r.parts}.blocks()
}
