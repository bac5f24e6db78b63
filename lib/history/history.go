// Package history is the fold that turns a log into a model request.
//
// Whatever the log holds, the request is valid: every call has exactly one result, straight after it.
package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"agentd/lib/event"
	"agentd/lib/model"
)

// What the model is told about calls that have no result of their own.
const (
	Interrupted  = "[interrupted while it ran; its effects are unknown, and it has not been run again]"
	NeverStarted = "[never started, because the turn ended first]"
)

var (
	usableID  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// History is a conversation as the model sees it.
type History struct {
	prompt   event.Event
	messages []*model.Message
	// open holds the latest calls that have no result yet, and started those that have a tool.call.
	open    []event.Call
	started map[string]bool
	usedIDs map[string]bool
	// commands holds the user's own commands until their results come.
	commands map[string]string
	// next gathers all that the user's side has to say, since many servers want roles to alternate.
	next     []string
	images   []string
	origin   model.Origin
	noImages bool
	awaits   bool
}

// New returns an empty history.
func New() *History {
	return &History{started: map[string]bool{}, usedIDs: map[string]bool{}, commands: map[string]string{}}
}

// Apply folds in the next event.
func (h *History) Apply(e *event.Event) {
	switch e.Type {
	case event.SessionPrompt:
		h.prompt = *e
	case event.SessionStart, event.SessionConfig:
		h.changeModel(e)
		if e.Cwd != "" && len(h.messages) > 0 {
			h.tell("[The directory is now " + e.Cwd + "]")
		}
	case event.UserMessage:
		if _, isCommand := event.Command(e.Text); !isCommand {
			h.tell(withContext(e))
			h.awaits = true
		}
	case event.AssistantMessage:
		h.addReply(e)
	case event.ToolCall:
		if h.indexOf(e.Call) >= 0 {
			h.started[e.Call] = true
		} else if command := event.Field[string](e.Args, "command"); command != "" {
			h.commands[e.Call] = "[The user ran a command.]\n$ " + command
		} else {
			h.commands[e.Call] = "[The user ran " + e.Tool + ".]"
		}
	case event.TakeoverEnd:
		h.tell("[The user took over " + e.Call + ", and has handed it back. Look at how things stand before you go on.]")
	case event.ToolResult:
		h.addResult(e)
	case event.Notice, event.SessionDetach:
		h.noImages = h.noImages || e.Code == event.CodeNoImages
		if e.Code == event.CodeToolsEnded && !slices.Contains(h.next, "["+e.Text+"]") {
			h.tell("[" + e.Text + "]")
		}
	case event.TurnEnd:
		h.closeCalls()
		if e.Reason == event.Stopped && h.awaits {
			h.tell("[The user stopped the turn here.]")
		}
		h.awaits = false
	}
}

func withContext(e *event.Event) string {
	if e.Context == "" {
		return e.Text
	}
	return e.Text + "\n\n<stdin>\n" + strings.TrimRight(e.Context, "\n") + "\n</stdin>"
}

func (h *History) tell(text string) { h.next = append(h.next, text) }

// changeModel forgets what held only for the last model.
func (h *History) changeModel(e *event.Event) {
	last := h.origin
	h.origin = model.Origin{Provider: cmp.Or(e.Provider, last.Provider), BaseURL: cmp.Or(e.BaseURL, last.BaseURL), Model: cmp.Or(e.Model, last.Model)}
	h.noImages = h.noImages && h.origin == last
}

func (h *History) addReply(e *event.Event) {
	h.closeCalls()
	h.messages, h.next, h.images = h.withNext(), nil, nil
	calls := slices.Clone(e.Calls)
	for i := range calls {
		call := &calls[i]
		if !usableID.MatchString(call.ID) || h.usedIDs[call.ID] {
			call.ID = "agent_" + call.Call
		}
		h.usedIDs[call.ID] = true
		call.Tool = cmp.Or(notInName.ReplaceAllString(call.Tool[:min(len(call.Tool), 64)], "_"), "unnamed")
	}
	h.messages = append(h.messages, &model.Message{Role: model.Assistant, Text: e.Text, Calls: calls, Blocks: e.Blocks, Origin: h.origin})
	h.open, h.awaits = slices.Clone(calls), len(calls) > 0
}

func (h *History) addResult(e *event.Event) {
	if command, ok := h.commands[e.Call]; ok {
		delete(h.commands, e.Call)
		h.tell(command + "\n" + e.Text)
	} else if i := h.indexOf(e.Call); i >= 0 {
		text := cmp.Or(e.Text, "[no output]")
		if !e.Succeeded() && len(e.Data) == 0 && !strings.HasPrefix(text, "[") {
			text = "[failed] " + text // this wire has no flag for it
		}
		h.answer(i, text)
		h.messages[len(h.messages)-1].Failed = !e.Succeeded()
		if e.Blob != "" {
			h.tell("[The image from call " + h.messages[len(h.messages)-1].CallID + ":]")
			h.images = append(h.images, e.Blob)
		}
	}
}

func (h *History) indexOf(call string) int {
	return slices.IndexFunc(h.open, func(c event.Call) bool { return c.Call == call })
}

func (h *History) answer(i int, text string) {
	h.messages = append(h.messages, &model.Message{Role: model.Tool, CallID: h.open[i].ID, Text: text})
	delete(h.started, h.open[i].Call)
	h.open = slices.Delete(h.open, i, i+1)
}

func (h *History) closeCalls() {
	for len(h.open) > 0 {
		if h.started[h.open[0].Call] {
			h.answer(0, Interrupted)
		} else {
			h.answer(0, NeverStarted)
		}
	}
}

func (h *History) withNext() []*model.Message {
	if len(h.next) == 0 {
		return h.messages
	}
	return append(h.messages, &model.Message{Role: model.User, Text: strings.Join(h.next, "\n\n"), Images: h.images})
}

// AwaitsModel reports whether the turn has something that the model has not answered.
func (h *History) AwaitsModel() bool { return h.awaits }

// Request returns what to send next. image reads a blob.
func (h *History) Request(image func(string) ([]byte, error)) model.Request {
	h.closeCalls()
	if h.noImages {
		image = nil
	}
	return model.Request{System: h.prompt.Text, Tools: h.prompt.Tools, Messages: slices.Clone(h.withNext()), Image: image}
}
