package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/history"
	"agentd/lib/store"
	"agentd/lib/tool"
	"agentd/lib/toolhost"
)

// The tools that the runner carries out itself, because they act on the conversation.
const (
	askUser   = "ask_user"
	loadTools = "load_tools"
)

// unanswered is the result of a question whose turn ended first.
const unanswered = "[not answered, because the turn ended first]"

func ownGroups() toolhost.Catalog {
	return toolhost.Catalog{
		ownGroup(askUser, "Ask the user and wait. Only for what you cannot find out or safely assume.",
			`{"type":"object","properties":{"question":{"type":"string"},"choices":{"type":"array","items":{"type":"string"}}},"required":["question"]}`),
		ownGroup(loadTools, "Load a group of tools.",
			`{"type":"object","properties":{"group":{"type":"string"}},"required":["group"]}`),
	}
}

func ownGroup(name, description, schema string) *toolhost.Group {
	spec := tool.Spec{ToolSchema: event.ToolSchema{Name: name, Description: description, InputSchema: jsontext.Value(schema)}, ReadOnly: true}
	return &toolhost.Group{Name: name, State: toolhost.Usable, Own: true, Tools: []tool.Spec{spec}}
}

// withOwnTools adds each that the user has neither turned off nor replaced.
func (r *Runner) withOwnTools(catalog toolhost.Catalog) toolhost.Catalog {
	for _, group := range ownGroups() {
		name := group.Tools[0].Name
		if _, taken := catalog.Find(name); taken == nil && (name != askUser || r.config.Get(config.Questions) == "on") {
			catalog = append(catalog, group)
		}
	}
	return catalog
}

// runOwn runs on the loop's goroutine, since these tools never run beside another.
func (r *Runner) runOwn(ctx context.Context, call event.Call) event.Event {
	if call.Tool == loadTools {
		return r.loadGroup(call)
	}
	return r.ask(ctx, call)
}

func okResult(call, text string) event.Event {
	return event.Event{Type: event.ToolResult, Call: call, OK: new(true), Text: text}
}

// ask waits for the next message, and takes it as the answer.
func (r *Runner) ask(ctx context.Context, call event.Call) event.Event {
	question := strings.TrimSpace(event.Field[string](call.Args, "question"))
	if question == "" {
		return failedResult(call.Call, event.CodeInvalid, "[not asked: the question is empty]")
	}
	if r.mail.hasMessage() { // it was written before the question was seen, so it is no answer
		return failedResult(call.Call, event.CodeCancelled, "[not asked: the user has just sent a message; read it, and ask again if need be]")
	}
	r.record(event.Event{Type: event.QuestionAsk, Call: call.Call, Text: question, Work: event.Work{Choices: event.Field[[]string](call.Args, "choices")}})
	for ctx.Err() == nil {
		request, ok := r.mail.take(store.AskMessage, store.AskConfigure)
		switch {
		case !ok:
			select {
			case <-r.mail.arrived:
			case <-ctx.Done():
			}
		case request.Type == store.AskConfigure:
			r.configure(request)
		default:
			r.record(event.Event{
				Type: event.QuestionAnswer, Request: request.ID, Actor: request.Actor, Call: call.Call,
				Text: request.Text, Context: request.Context, Images: request.Images,
			})
			return okResult(call.Call, history.WithContext(request.Text, request.Context))
		}
	}
	return failedResult(call.Call, event.CodeCancelled, unanswered)
}

func (m *mail) hasMessage() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.queue, func(queued store.Request) bool { return queued.Type == store.AskMessage })
}
