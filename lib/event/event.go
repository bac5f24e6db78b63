// Package event defines the lines of a session's log.
//
// An event is one flat JSON object. One struct serves every type, so that a reader needs no
// registry, and fields that this version does not know survive a trip through it.
package event

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Format is the version of the log that this release writes, and the newest that it continues.
const Format = 1

// MaxOutput is how much of a job's output is logged whole. A term.gap and the tail follow when it ends.
const MaxOutput = 64 << 20

// Type says what happened. agent-events(5) lists the fields of each.
type Type string

// Events that only the runner writes.
const (
	SessionStart       Type = "session.start"
	SessionConfig      Type = "session.config"
	SessionPrompt      Type = "session.prompt"
	SessionAttach      Type = "session.attach"
	SessionDetach      Type = "session.detach"
	UserMessage        Type = "user.message"
	UserStop           Type = "user.stop"
	UserCancel         Type = "user.cancel"
	UserInput          Type = "user.input"
	AssistantDelta     Type = "assistant.delta"
	AssistantReasoning Type = "assistant.reasoning"
	AssistantMessage   Type = "assistant.message"
	AssistantAbandoned Type = "assistant.abandoned"
	ToolCall           Type = "tool.call"
	ApprovalRequest    Type = "approval.request"
	ApprovalAnswer     Type = "approval.answer"
	TermGap            Type = "term.gap"
	Notice             Type = "notice"
	TurnEnd            Type = "turn.end"
)

// Events that tools write.
const (
	TermOutput Type = "term.output"
	FileEdit   Type = "file.edit"
	ToolResult Type = "tool.result"
	JobEnd     Type = "job.end"
)

// FromTool reports whether a tool may write t. Tools may invent types outside the runner's families.
func (t Type) FromTool() bool {
	family, _, _ := strings.Cut(string(t), ".")
	switch family {
	case "", "session", "user", "assistant", "approval", "turn", "notice", "takeover", "blob", "context", "plan", "question", "model":
		return false
	}
	return t != ToolCall && t != TermGap
}

// Reason says why a turn ended.
type Reason string

// Every turn ends for one of these reasons.
const (
	Done        Reason = "done"
	Stopped     Reason = "stopped"
	Failed      Reason = "error"
	Limit       Reason = "limit"
	Interrupted Reason = "interrupted"
)

// Code lets a program tell apart results, notices and failures without reading their text.
type Code string

// Codes of a tool.result that did not come from running the call to its end.
const (
	CodeInvalid     Code = "invalid"
	CodeDeclined    Code = "declined"
	CodeCancelled   Code = "cancelled"
	CodeInterrupted Code = "interrupted"
)

// Codes of a notice or a turn.end.
const (
	CodeRetry         Code = "retry"
	CodeIgnored       Code = "ignored"
	CodeBadRequest    Code = "bad_request"
	CodeToolsEnded    Code = "tools_ended"
	CodeNoImages      Code = "no_images"
	CodeNoModel       Code = "no_model"
	CodeBadKey        Code = "bad_key"
	CodeRefused       Code = "refused"
	CodeCommandFailed Code = "command_failed"
)

// Answer is a person's reply to an approval.request.
type Answer string

// Always allows the call and saves the request's rules.
const (
	Allow  Answer = "allow"
	Always Answer = "always"
	Deny   Answer = "deny"
)

// Event is one line of a log.
type Event struct {
	Seq  int64 `json:"seq,omitzero"`
	Time Time  `json:"time,omitzero"`
	Type Type  `json:"type"`

	// Request names the inbox request that this event carries out.
	Request string `json:"request,omitzero"`
	Actor   string `json:"actor,omitzero"`

	Call string         `json:"call,omitzero"`
	Tool string         `json:"tool,omitzero"`
	Args jsontext.Value `json:"args,omitzero"`
	OK   *bool          `json:"ok,omitzero"`
	// Running on a result says that the call left a job behind. A job.end follows.
	Running bool `json:"running,omitzero"`

	Reason Reason `json:"reason,omitzero"`
	Code   Code   `json:"code,omitzero"`

	Format int `json:"format,omitzero"`
	Setup
	// SealKey is the public key to which typed input is sealed while this runner is attached.
	SealKey string `json:"seal_key,omitzero"`

	Answer Answer   `json:"answer,omitzero"`
	Rules  []string `json:"rules,omitempty"`

	Path string `json:"path,omitzero"`
	// Before and After are SHA-256 sums of a file, empty where it did not exist.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
	Mode   string `json:"mode,omitzero"`
	Diff   string `json:"diff,omitzero"`
	Blob   string `json:"blob,omitzero"`
	// Full names a blob with the whole of a Text that was cut.
	Full  string `json:"full,omitzero"`
	Bytes int64  `json:"bytes,omitzero"`

	Screen
	Work

	Text string `json:"text,omitzero"`
	// Context is what was piped in or attached with a message. It is never read as a command.
	Context string `json:"context,omitzero"`
	// Images name the blobs of pictures that came with a message.
	Images    []string       `json:"images,omitempty"`
	Reasoning string         `json:"reasoning,omitzero"`
	Calls     []Call         `json:"calls,omitempty"`
	Usage     *Usage         `json:"usage,omitzero"`
	Blocks    jsontext.Value `json:"blocks,omitzero"`
	Tools     []ToolSchema   `json:"tools,omitempty"`
	Data      jsontext.Value `json:"data,omitzero"`

	Unknown jsontext.Value `json:",embed"`
}

// Succeeded reports whether the event says "ok":true.
func (e *Event) Succeeded() bool { return e.OK != nil && *e.OK }

// Command returns the shell command of a message such as "!make test".
func Command(message string) (command string, ok bool) {
	command, ok = strings.CutPrefix(strings.TrimSpace(message), "!")
	command = strings.TrimSpace(command)
	return command, ok && command != ""
}

// Call is a tool call as the model asked for it.
type Call struct {
	Call string `json:"call"`
	// ID is the provider's name for the call, which may be empty or used before.
	ID   string `json:"id,omitzero"`
	Tool string `json:"tool"`
	// Args is set if the arguments were a JSON object, and Malformed holds them if not.
	Args      jsontext.Value `json:"args,omitzero"`
	Malformed string         `json:"malformed,omitzero"`
	Blocks    jsontext.Value `json:"blocks,omitzero"`
}

// ToolSchema is what the model is told about a tool.
type ToolSchema struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"input_schema"`
}
