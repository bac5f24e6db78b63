// Package history is the fold that turns a log into a model request.
//
// Whatever the log holds, the request is valid: every call has exactly one result, straight after it
// and in the order of the calls. A message that has been sent changes only at a context.summary.
package history

import (
	"cmp"
	"maps"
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

// History is a conversation as the model sees it. The zero value is empty, and it can be saved as JSON.
type History struct{ state }

type state struct {
	System string
	Tools  []event.ToolSchema
	conversation
	carried
	// Commands holds the user's own commands until their results come.
	Commands map[string]string
	Origin   model.Origin
	NoImages bool
	Awaits   bool
}

// conversation is what a summary replaces.
type conversation struct {
	Messages []*model.Message
	// Open holds the latest calls, from the first that has no result yet.
	Open    []openCall
	UsedIDs map[string]bool
	// Next gathers all that the user's side has to say, since many servers want roles to alternate.
	Next      []string
	Images    []string
	Described map[string]string
	size
}

type openCall struct {
	Call, ID string
	Started  bool
	// Result waits here for those of the calls before it.
	Result *result
}

type result struct {
	Text, Blob string
	Failed     bool
}

// Apply folds in the next event.
func (h *History) Apply(e *event.Event) {
	switch e.Type {
	case event.SessionPrompt:
		h.System, h.Tools = e.Text, e.Tools
	case event.SessionStart, event.SessionConfig:
		h.changeModel(e)
		if e.Cwd != "" && len(h.Messages)+h.NoteBytes > 0 {
			h.tell("[The directory is now " + e.Cwd + "]")
		}
	case event.UserMessage:
		if _, isCommand := event.Command(e.Text); !isCommand {
			h.addWords(e)
		}
	case event.AssistantMessage:
		h.addReply(e)
	case event.ToolCall:
		h.startCall(e)
	case event.TakeoverEnd:
		h.tell("[The user took over " + e.Call + ", and has handed it back. Look at how things stand before you go on.]")
	case event.ToolResult:
		h.addResult(e)
	case event.Notice, event.SessionDetach:
		h.addNotice(e)
	case event.TurnEnd:
		h.endTurn(e.Reason)
	default:
		h.applyWork(e)
	}
}

func (h *History) endTurn(reason event.Reason) {
	h.closeCalls()
	if reason == event.Stopped && h.Awaits {
		h.tell("[The user stopped the turn here.]")
	}
	onlyPlanned := len(h.Plan) > 0 && h.Plan[0].State == event.StepPending
	if h.InTurn && reason == event.Done && !onlyPlanned {
		h.Left = nil
		for i := range h.Said {
			h.Said[i].Unfinished = false
		}
	}
	h.Awaits, h.InTurn, h.Plan = false, false, nil
	h.answered()
}

func (h *History) applyWork(e *event.Event) {
	switch e.Type {
	case event.FileEdit:
		h.noteChange(e.Path)
	case event.ContextSummary:
		h.compact(e.Text, e.Keep)
	case event.PlanUpdate:
		h.Plan, h.Left = e.Steps, e.Steps
		if text, working := planText(e.Steps); text != "" {
			h.tell(text)
			h.Awaits = h.Awaits || working
		}
	case event.QuestionAsk:
		h.Question = e.Text
	case event.QuestionAnswer:
		// Not left to the tool.result, which a crash could lose.
		h.Said = append(h.Said, words{Text: e.Text, Context: e.Context, Answers: h.Question})
		h.answer(e.Call, result{Text: WithContext(e.Text, e.Context)})
		if len(e.Images) > 0 {
			h.tell("[The images that came with the user's answer:]")
			h.show(e.Images...)
		}
	}
}

// WithContext returns a message as the model reads it, with the text that came with it.
func WithContext(text, context string) string {
	if context == "" {
		return text
	}
	return text + "\n\n<attached>\n" + strings.TrimRight(context, "\n") + "\n</attached>"
}

func (h *History) tell(text string) {
	h.Next = append(h.Next, text)
	h.Bytes += len(text)
}

// show needs a tell before it, since a message is never only pictures.
func (h *History) show(blobs ...string) {
	h.Images, h.Pictures = append(h.Images, blobs...), h.Pictures+len(blobs)
}

func (h *History) addWords(e *event.Event) {
	text := WithContext(e.Text, e.Context)
	h.tell(text)
	h.show(e.Images...)
	if !h.InTurn {
		h.Task, h.InTurn = len(h.Said), true
	}
	h.Said = append(h.Said, words{Text: e.Text, Context: e.Context, Images: e.Images, Fresh: true, Unfinished: true})
	h.Awaits, h.FreshBytes = true, h.FreshBytes+len(text)
}

func (h *History) addNotice(e *event.Event) {
	switch e.Code {
	case event.CodeNoImages:
		h.NoImages = true
	case event.CodeDescribed:
		put(&h.Described, e.Blob, e.Text)
	case event.CodeToolsEnded, event.CodeLoop:
		if !slices.Contains(h.Next, "["+e.Text+"]") {
			h.tell("[" + e.Text + "]")
		}
	}
}

func put[V any](to *map[string]V, key string, value V) {
	if *to == nil {
		*to = map[string]V{}
	}
	(*to)[key] = value
}

// changeModel forgets what held only for the last model.
func (h *History) changeModel(e *event.Event) {
	last := h.Origin
	h.Origin = model.Origin{Provider: cmp.Or(e.Provider, last.Provider), BaseURL: cmp.Or(e.BaseURL, last.BaseURL), Model: cmp.Or(e.Model, last.Model)}
	h.NoImages = h.NoImages && h.Origin == last
}

func (h *History) addReply(e *event.Event) {
	h.closeCalls()
	h.Messages, h.Next, h.Images = h.withNext(), nil, nil
	calls := slices.Clone(e.Calls)
	for i := range calls {
		call := &calls[i]
		if !usableID.MatchString(call.ID) || h.UsedIDs[call.ID] {
			call.ID = "agent_" + call.Call
		}
		put(&h.UsedIDs, call.ID, true)
		call.Tool = cmp.Or(notInName.ReplaceAllString(call.Tool[:min(len(call.Tool), 64)], "_"), "unnamed")
		h.Open = append(h.Open, openCall{Call: call.Call, ID: call.ID})
		h.Bytes += callOverhead + len(call.Args)
	}
	h.Messages = append(h.Messages, &model.Message{Role: model.Assistant, Text: e.Text, Calls: calls, Blocks: e.Blocks, Origin: h.Origin})
	h.Bytes += len(e.Text)
	h.Awaits = len(calls) > 0
	h.answered()
	if e.Usage != nil && !e.Usage.Estimated {
		h.Counted, h.CountedBytes = e.Usage.Input+e.Usage.Output, h.promptBytes()+h.Bytes
	}
}

func (h *History) startCall(e *event.Event) {
	if call := h.find(e.Call); call != nil {
		call.Started = true
	} else if command := event.Field[string](e.Args, "command"); command != "" {
		put(&h.Commands, e.Call, "[The user ran a command.]\n$ "+command)
	} else {
		put(&h.Commands, e.Call, "[The user ran "+e.Tool+".]")
	}
}

func (h *History) addResult(e *event.Event) {
	if command, ok := h.Commands[e.Call]; ok {
		delete(h.Commands, e.Call)
		h.tell(command + "\n" + e.Text)
		return
	}
	text := cmp.Or(e.Text, "[no output]")
	if !e.Succeeded() && len(e.Data) == 0 && !strings.HasPrefix(text, "[") {
		text = "[failed] " + text // not every wire has a flag for it
	}
	h.answer(e.Call, result{Text: text, Blob: e.Blob, Failed: !e.Succeeded()})
}

func (h *History) find(call string) *openCall {
	if i := slices.IndexFunc(h.Open, func(open openCall) bool { return open.Call == call }); i >= 0 {
		return &h.Open[i]
	}
	return nil
}

// answer gives a call its result, unless it has one, and passes on every result whose turn has come.
func (h *History) answer(call string, outcome result) {
	if open := h.find(call); open != nil && open.Result == nil {
		open.Result = &outcome
	}
	for ; len(h.Open) > 0 && h.Open[0].Result != nil; h.Open = h.Open[1:] {
		id, ready := h.Open[0].ID, h.Open[0].Result
		h.Messages = append(h.Messages, &model.Message{Role: model.Tool, CallID: id, Text: ready.Text, Failed: ready.Failed})
		if h.Bytes += len(ready.Text); ready.Blob != "" {
			h.tell("[The image from call " + id + ":]")
			h.show(ready.Blob)
		}
	}
}

func (h *History) closeCalls() {
	for len(h.Open) > 0 {
		text := NeverStarted
		if h.Open[0].Started {
			text = Interrupted
		}
		h.answer(h.Open[0].Call, result{Text: text, Failed: true})
	}
}

func (h *History) withNext() []*model.Message {
	if len(h.Next) == 0 {
		return h.Messages
	}
	return append(h.Messages, &model.Message{Role: model.User, Text: strings.Join(h.Next, "\n\n"), Images: h.Images})
}

// AwaitsModel reports whether the turn has something that the model has not answered.
func (h *History) AwaitsModel() bool { return h.Awaits }

// Request returns what to send next. image reads a blob.
func (h *History) Request(image func(string) ([]byte, error)) model.Request {
	h.closeCalls()
	if h.NoImages {
		image = nil
	}
	return model.Request{System: h.System, Tools: h.Tools, Messages: slices.Clone(h.withNext()), Image: image, Described: maps.Clone(h.Described)}
}
