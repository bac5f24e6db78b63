package model

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"
	"github.com/tmaxmax/go-sse"

	"agentd/lib/event"
)

const (
	// maxReply bounds one frame, and also all the text and arguments of a reply.
	maxReply = 16 << 20
	maxCalls = 256
	// afterFinish is how long usage and [DONE] are waited for once the reply is whole.
	afterFinish = 2 * time.Second
)

// frame is one event of a stream, or the whole answer of a server that does not stream.
type frame struct {
	Error   jsontext.Value `json:"error"`
	Object  jsontext.Value `json:"object"`
	Usage   *openai.Usage  `json:"usage"`
	Choices []struct {
		Delta   *delta              `json:"delta"`
		Message *delta              `json:"message"`
		Finish  openai.FinishReason `json:"finish_reason"`
	} `json:"choices"`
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

type partialCall struct {
	index    int
	id, name string
	args     strings.Builder
	extra    jsontext.Value
}

// assembly is a reply being put together.
type assembly struct {
	listener        Listener
	text, reasoning strings.Builder
	echoesReasoning bool
	details         []jsontext.Value
	calls           []*partialCall
	usage           *event.Usage
	finish          openai.FinishReason
	size            int
}

// readReply reads frames with go-sse rather than go-openai, whose reader cannot tell a cut stream
// from a finished one, misses most errors, and gives up after a few keep-alive comments.
func readReply(response *http.Response, listener Listener, progress func(finished bool)) (Reply, error) {
	a := &assembly{listener: listener}
	switch kind := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "text/html"):
		return Reply{}, &Failure{Kind: WrongAddress, Message: "the server sent a web page"}
	case strings.HasPrefix(kind, "application/json"):
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // a cut body does not parse
		if err := a.add(string(body)); err != nil {
			return Reply{}, err
		}
		return a.reply(a.size > 0)
	}
	// The last event may lack its blank line.
	body := io.MultiReader(response.Body, strings.NewReader("\n\n"))
	for next, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReply}) {
		if done := strings.TrimSpace(next.Data) == "[DONE]"; done || err != nil {
			return a.reply(done)
		}
		if next.Type == "error" {
			return Reply{}, streamError([]byte(next.Data))
		}
		size, finish := a.size, a.finish
		if err := a.add(next.Data); err != nil {
			return Reply{}, err
		}
		if a.size != size || a.finish != finish {
			progress(a.finish != "")
		}
	}
	return a.reply(false)
}

func (a *assembly) add(data string) error {
	if !strings.HasPrefix(strings.TrimSpace(data), "{") {
		return nil
	}
	var f frame
	if err := json.Unmarshal([]byte(data), &f, event.Lenient); err != nil {
		// Skipping a frame of the reply would leave a hole in it.
		if a.finish == "" && (strings.Contains(data, `"choices"`) || !jsontext.Value(data).IsValid(event.Lenient)) {
			return &Failure{Retry: true, Message: "the reply broke off or was garbled"}
		}
		return nil
	}
	if (len(f.Error) > 0 && f.Error.Kind() != 'n') || string(f.Object) == `"error"` {
		return streamError([]byte(data))
	}
	if f.Usage != nil && f.Usage.PromptTokens+f.Usage.CompletionTokens > 0 {
		a.usage = usageOf(f.Usage)
	}
	if len(f.Choices) > 0 {
		if d := cmp.Or(f.Choices[0].Delta, f.Choices[0].Message); d != nil {
			a.addDelta(d)
		}
		a.finish = cmp.Or(f.Choices[0].Finish, a.finish)
	}
	if a.size > maxReply || len(a.calls) > maxCalls {
		return &Failure{Message: "the reply is over the limit of 16 MiB or 256 tool calls; the model may be stuck repeating itself"}
	}
	return nil
}

func usageOf(wire *openai.Usage) *event.Usage {
	usage := &event.Usage{Input: wire.PromptTokens, Output: wire.CompletionTokens}
	if wire.PromptTokensDetails != nil {
		usage.Cached = wire.PromptTokensDetails.CachedTokens
	}
	if wire.CompletionTokensDetails != nil {
		usage.Reasoning = wire.CompletionTokensDetails.ReasoningTokens
	}
	return usage
}

func (a *assembly) addDelta(d *delta) {
	if thought := cmp.Or(d.ReasoningContent, d.Reasoning); thought != "" {
		a.echoesReasoning = a.echoesReasoning || d.ReasoningContent != ""
		a.reasoning.WriteString(thought)
		a.size += len(thought)
		a.listener.Reasoning(thought)
	}
	if text := d.Content + d.Refusal; text != "" {
		a.text.WriteString(text)
		a.size += len(text)
		a.listener.Text(text)
	}
	for _, detail := range d.ReasoningDetails {
		a.details, a.size = append(a.details, detail), a.size+len(detail)
	}
	for _, piece := range d.ToolCalls {
		call := a.callFor(piece)
		arguments := string(piece.Function.Arguments)
		if piece.Function.Arguments.Kind() != '{' {
			arguments = ""
			_ = json.Unmarshal(piece.Function.Arguments, &arguments, event.Lenient) // absent or null adds nothing
		}
		call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
		call.args.WriteString(arguments)
		if piece.ExtraContent.Kind() == '{' {
			call.extra = piece.ExtraContent
		}
		a.size += len(arguments) + len(piece.Function.Name)
	}
}

// callFor finds the call that a piece goes on with. Some servers repeat or omit the index, so a new
// id starts a new call, and so does a name that brings fresh arguments after a whole set.
func (a *assembly) callFor(piece callDelta) *partialCall {
	for _, call := range slices.Backward(a.calls) {
		if (piece.Index != nil && *piece.Index != call.index) || (piece.ID != "" && call.id != "" && piece.ID != call.id) {
			continue
		}
		restarts := piece.Function.Name != "" && call.name != "" && (piece.ID == "" || len(piece.Function.Arguments) > len(`""`))
		if restarts && strings.HasSuffix(call.args.String(), "}") && jsontext.Value(call.args.String()).IsValid(event.Lenient) {
			break
		}
		return call
	}
	call := new(partialCall)
	if piece.Index != nil {
		call.index = *piece.Index
	}
	a.calls = append(a.calls, call)
	return call
}

func (a *assembly) reply(sawEnd bool) (Reply, error) {
	reply := Reply{Text: a.text.String(), Reasoning: a.reasoning.String(), Usage: a.usage, CutOff: a.finish == openai.FinishReasonLength}
	for i, call := range a.calls {
		reply.Calls = append(reply.Calls, call.finished(reply.CutOff && i == len(a.calls)-1))
	}
	blocks := map[string]any{}
	if a.echoesReasoning {
		blocks["reasoning_content"] = reply.Reasoning
	}
	if len(a.details) > 0 {
		blocks["reasoning_details"] = a.details
	}
	if len(blocks) > 0 {
		reply.Blocks = event.JSON(blocks)
	}
	switch empty := len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == ""; {
	case (!sawEnd && a.finish == "") || a.finish == "error":
		return Reply{}, &Failure{Retry: true, Message: "the reply broke off before its end"}
	case a.finish == openai.FinishReasonContentFilter:
		return Reply{}, &Failure{Message: "the provider's content filter stopped the reply"}
	case empty && reply.CutOff:
		return Reply{}, &Failure{Kind: Overflow, Message: "the model reached its output limit before saying anything"}
	case empty:
		return Reply{}, &Failure{Kind: Empty, Retry: true, Message: "the model's reply was empty"}
	}
	return reply, nil
}

func (c *partialCall) finished(cutOff bool) event.Call {
	call := event.Call{ID: c.id, Tool: c.name}
	if c.extra != nil {
		call.Blocks = event.JSON(map[string]any{"extra_content": c.extra})
	}
	switch args := jsontext.Value(strings.TrimSpace(c.args.String())); {
	case len(args) == 0 && !cutOff: // how many servers write a call that takes nothing
		call.Args = jsontext.Value("{}")
	case args.Kind() == '{' && args.IsValid(jsontext.AllowInvalidUTF8(true)):
		call.Args = event.JSON(args)
	default:
		call.Malformed = string(args)
	}
	return call
}
