// Package model talks to a server that speaks OpenAI's Chat Completions.
package model

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// Provider names this wire in a session's log.
const Provider = "compatible"

// Endpoint is a model on a server.
type Endpoint struct {
	BaseURL string
	Model   string
	Key     string
	// Idle is how long the model may say nothing. Keep-alive comments do not count as saying something.
	Idle time.Duration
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

	// encoded is kept so that a step costs the same at the end of a long session as at the start.
	encoded []byte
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

// Reply is a model's whole answer.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []event.Call
	Usage     *event.Usage
	Blocks    jsontext.Value
	// CutOff says that the reply reached the model's output limit.
	CutOff bool
}

// Listener hears a reply as it forms.
type Listener struct{ Text, Reasoning func(string) }
