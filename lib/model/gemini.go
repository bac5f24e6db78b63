package model

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// geminiWire is Google's generateContent.
type geminiWire struct{}

const (
	signatureField = "thoughtSignature"
	// unsigned is what Google asks for on a call that another model made.
	unsigned = "skip_thought_signature_validator"
)

func (w geminiWire) post(ctx context.Context, e Endpoint, x *extras, conversation [][]byte) (*http.Response, error) {
	route := "/models/" + url.PathEscape(strings.TrimPrefix(e.Model, "models/")) + ":streamGenerateContent?alt=sse"
	return e.send(ctx, http.MethodPost, versioned(e.BaseURL, "/v1beta")+route, spliced(w.parameters(e, x), conversation))
}

func (geminiWire) authorize(header http.Header, key string) {
	if key != "" {
		header.Set("X-Goog-Api-Key", key)
	}
}

// opening keeps results apart from what the user says, since a turn of results may hold nothing else.
func (geminiWire) opening(role Role) string {
	switch role {
	case Assistant:
		return `{"role":"model","parts":[`
	case Tool:
		return `{"role": "user","parts":[` // the space makes it another group
	}
	return `{"role":"user","parts":[`
}

func (geminiWire) parameters(e Endpoint, x *extras) object {
	config, thinking := object{}, object{"includeThoughts": true}
	if e.MaxOutput > 0 {
		config["maxOutputTokens"] = e.MaxOutput
	}
	switch {
	case e.Budget > 0, e.Effort != "" && strings.Contains(e.Model, "gemini-2"):
		thinking = object{"includeThoughts": e.budget() > 0, "thinkingBudget": e.budget()}
	case e.Effort != "":
		thinking["thinkingLevel"] = strings.ToUpper(e.effort("minimal", "high"))
	}
	if !e.Thoughtless && (e.asksForReasoning() || x.offer("thinking")) {
		config["thinkingConfig"] = thinking
	}
	return object{"generationConfig": config}
}

func (geminiWire) preamble(request Request) []byte {
	// The plain "parameters" takes only a subset of JSON Schema, and one other keyword fails the request.
	type declaration struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		InputSchema jsontext.Value `json:"parametersJsonSchema"`
	}
	members := object{}
	if request.System != "" {
		members["systemInstruction"] = object{"parts": []object{{"text": request.System}}}
	}
	var declarations []declaration
	for _, t := range request.Tools {
		declarations = append(declarations, declaration(t))
	}
	if declarations != nil {
		members["tools"] = []object{{"functionDeclarations": declarations}}
	}
	return opened(members, "contents")
}

func (geminiWire) encode(e Endpoint, m outgoing) (parts []any) {
	switch m.Role {
	case Tool:
		outcome := "output"
		if m.Failed {
			outcome = "error"
		}
		return []any{object{"functionResponse": object{"id": m.CallID, "name": m.tool, "response": object{outcome: m.text}}}}
	case User:
		parts = append(parts, object{"text": orNothing(m.text)})
		for _, p := range m.pictures {
			parts = append(parts, object{"inlineData": object{"mimeType": p.mediaType, "data": p.base64}})
		}
		return parts
	}
	called := false
	for _, p := range m.parts(e) {
		switch {
		case p.Whole != nil:
			parts = append(parts, p.Whole)
		case p.Call:
			call := object{"functionCall": object{"id": p.call.ID, "name": p.call.Tool, "args": arguments(p.call)}}
			if !called { // only the first of a turn's calls is signed
				call[signatureField], called = unsigned, true
			}
			parts = append(parts, p.with(call))
		default:
			parts = append(parts, object{"text": p.Text})
		}
	}
	return parts
}

type geminiFrame struct {
	Error      jsontext.Value `json:"error"`
	Candidates []struct {
		Content struct {
			Parts []geminiPart `json:"parts"`
		} `json:"content"`
		Finish string `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Blocked string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Input    int `json:"promptTokenCount"`
		Cached   int `json:"cachedContentTokenCount"`
		Output   int `json:"candidatesTokenCount"`
		Thoughts int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

type geminiPart struct {
	Text      string `json:"text"`
	Thought   bool   `json:"thought,omitzero"`
	Signature string `json:"thoughtSignature"`
	Call      *struct {
		ID   string         `json:"id"`
		Name string         `json:"name"`
		Args jsontext.Value `json:"args"`
	} `json:"functionCall,omitzero"`
}

type geminiStream struct {
	*assembly
	parts []part
	// said is where the text that is in no part yet begins.
	said int
}

func (geminiWire) decoder(a *assembly) decoder { return &geminiStream{assembly: a} }

func (g *geminiStream) frame(data []byte) error {
	var f geminiFrame
	if ok, err := g.parse(data, &f, `"candidates"`); !ok {
		return err
	}
	g.count(event.Usage{Input: f.Usage.Input, Cached: f.Usage.Cached, Output: f.Usage.Output + f.Usage.Thoughts, Reasoning: f.Usage.Thoughts})
	switch {
	case present(f.Error):
		return streamError(data)
	case f.Feedback.Blocked != "":
		return filtered(f.Feedback.Blocked)
	case len(f.Candidates) == 0:
		return nil
	}
	for _, p := range f.Candidates[0].Content.Parts {
		g.addPart(p)
	}
	switch reason := f.Candidates[0].Finish; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP", "MAX_TOKENS":
		g.finished, g.cutOff = true, reason == "MAX_TOKENS"
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "MODEL_ARMOR":
		return filtered(reason)
	default: // such as MALFORMED_FUNCTION_CALL
		return &Failure{Kind: Empty, Retry: true, Message: "the model's reply was unusable (" + reason + ")"}
	}
	return nil
}

// addPart joins plain text, but keeps a signature on the very part that it came with.
func (g *geminiStream) addPart(p geminiPart) {
	if g.size += len(p.Signature); p.Call != nil || p.Signature != "" {
		g.closeText()
	}
	if p.Thought {
		g.think(p.Text)
	} else {
		g.say(p.Text)
	}
	switch {
	case p.Call != nil:
		g.addArguments(g.startCall(p.Call.ID, p.Call.Name), cmp.Or(strings.TrimPrefix(string(p.Call.Args), "null"), "{}"))
		call := part{Call: true}
		if p.Signature != "" {
			call.With = map[string]string{signatureField: p.Signature}
		}
		g.parts = append(g.parts, call)
	case p.Signature != "":
		g.parts, g.said = append(g.parts, part{Whole: event.JSON(p)}), g.text.Len()
	}
}

func (g *geminiStream) closeText() {
	if text := g.text.String()[g.said:]; text != "" {
		g.parts, g.said = append(g.parts, part{Text: text}), g.text.Len()
	}
}

func (g *geminiStream) blocks() jsontext.Value {
	g.closeText()
	return layout{Wire: Gemini, Parts: g.parts}.blocks()
}
