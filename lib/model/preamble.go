package model

import (
	"bytes"
	"slices"
	"sync/atomic"

	"agentd/lib/event"
)

// keptPreamble is a prompt and its tools, encoded. They are most of a short request, and rarely change.
type keptPreamble struct {
	wire   Wire
	system string
	tools  []event.ToolSchema
	data   []byte
	words  int
}

// lastPreamble is shared by a daemon's sessions, which at worst encode theirs each time.
var lastPreamble atomic.Pointer[keptPreamble]

func (e Endpoint) preamble(request Request) (data []byte, words int) {
	kept := lastPreamble.Load()
	if kept == nil || kept.wire != e.Wire || kept.system != request.System || !slices.EqualFunc(kept.tools, request.Tools, sameTool) {
		kept = &keptPreamble{e.Wire, request.System, request.Tools, e.wire().preamble(request), countWords(request.System)}
		for _, tool := range request.Tools {
			kept.words += countWords(tool.Description) + countWords(string(tool.InputSchema))
		}
		lastPreamble.Store(kept)
	}
	return kept.data, kept.words
}

func sameTool(a, b event.ToolSchema) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.InputSchema, b.InputSchema)
}
