// Package model talks to a model, in Chat Completions, OpenAI's Responses, Anthropic's Messages or Gemini's protocol.
//
// A wire only encodes messages and decodes frames. Sending, timing, failures and pictures are shared.
package model

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// Wire names a protocol.
type Wire string

// The protocols.
const (
	Chat      Wire = "chat"
	Responses Wire = "responses"
	Messages  Wire = "messages"
	Gemini    Wire = "gemini"
)

// Endpoint is a model on a server.
type Endpoint struct {
	Origin
	// Wire is Chat if it is empty.
	Wire Wire
	Key  string
	// Idle is how long the model may say nothing. Keep-alive comments do not count as saying something.
	Idle time.Duration
	// Effort is off, low, medium, high or max, and Budget is the same in tokens. With neither, the model decides.
	Effort string
	Budget int
	// MaxOutput is the user's limit on a reply, and OutputCap the model's own. Either may be 0.
	MaxOutput, OutputCap int
	// Thoughtless and Blind say that the model is known not to reason, and not to take pictures.
	Thoughtless, Blind bool
}

// Origin identifies a model.
type Origin struct{ Provider, BaseURL, Model string }

// Role says who a message is from.
type Role string

// The roles of messages.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. It must not change once it has been sent.
type Message struct {
	Role Role
	Text string
	// Images name blobs. Only a user message can have them.
	Images []string
	// Calls are an assistant's, each with the ID to send, and CallID is the one that a tool answers.
	Calls  []event.Call
	CallID string
	// Blocks holds fields that the server wants back as it sent them.
	Blocks jsontext.Value
	// Origin is the model that wrote an assistant message. Its Blocks, and those of its calls, mean nothing to another.
	Origin Origin
	// Failed marks a tool's result that was not ok.
	Failed bool

	memo memo
}

// Request is all that a model is told.
type Request struct {
	System   string
	Tools    []event.ToolSchema
	Messages []*Message
	// Image reads a blob. Without it, pictures are replaced by a note.
	Image func(blob string) ([]byte, error)
	// Described holds what a vision model saw in each blob, for a model that cannot see.
	Described map[string]string
}

// Reply is a model's whole answer. Beside a failure, it is what had come, for the bill alone.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []event.Call
	Usage     *event.Usage
	Blocks    jsontext.Value
	// CutOff says that the reply reached the model's output limit.
	CutOff bool
	// Begun says that the model did some work, which may be billed.
	Begun bool
	// Server is llamacpp or ollama if the reply shows as much.
	Server string
	// LeastInput is a count of tokens that the request cannot have been under.
	LeastInput int
}

// Listener hears a reply as it forms. Any part of it may be nil.
type Listener struct {
	Text, Reasoning func(string)
	// Notice hears of a change that had to be made to what was sent before.
	Notice func(event.Code, string)
}

func (l Listener) notice(code event.Code, text string) {
	if l.Notice != nil {
		l.Notice(code, text)
	}
}
