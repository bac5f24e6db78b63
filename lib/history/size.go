package history

import "agentd/lib/event"

const (
	// callOverhead is the bytes that a wire spends on a call and its result, beyond their texts.
	callOverhead = 120
	// A picture counts pictureTokens, and only the latest maxPictures are sent.
	pictureTokens = 1500
	maxPictures   = 20
)

// size keeps running totals, so that measuring a long conversation costs what a short one does.
type size struct {
	Bytes, Pictures int
	// NoteBytes is the part of Bytes that is the last summary's note, and FreshBytes the part that is
	// words of the user's that the model has yet to read. A new summary frees neither.
	NoteBytes, FreshBytes int
	NotePictures          int
	// Counted is the tokens that the server reported when prompt and conversation were CountedBytes long.
	Counted, CountedBytes int
}

// Size is how large the next request is.
type Size struct {
	Bytes, Tokens int
	// Loose is roughly how many of the tokens a summary would free.
	Loose int
	// Compactable says that there is more to the conversation than words that the model has yet to read.
	Compactable bool
}

// Size goes by the server's last count and an estimate of what has come since. The estimate of the
// whole is a floor, since some servers count only what is left once they have cut a prompt.
func (h *History) Size() Size {
	bytes, pictures := h.promptBytes()+h.Bytes, min(h.Pictures, maxPictures)*pictureTokens
	tokens := bytes/4 + pictures
	if h.Counted > 0 {
		tokens = max(tokens, h.Counted+(bytes-h.CountedBytes)/3+min(len(h.Images), maxPictures)*pictureTokens)
	}
	loose := (tokens-pictures)*(h.Bytes-h.NoteBytes-h.FreshBytes)/max(bytes, 1) + max(0, pictures-h.NotePictures*pictureTokens)
	return Size{Bytes: bytes, Tokens: tokens, Loose: loose, Compactable: h.Bytes > h.FreshBytes}
}

func (h *History) promptBytes() int {
	bytes := len(h.System)
	for _, schema := range h.Tools {
		bytes += SchemaBytes(schema)
	}
	return bytes
}

// SchemaBytes returns the room that a tool takes in a request, on the wordiest wire.
func SchemaBytes(schema event.ToolSchema) int {
	const envelope = len(`{"type":"function","function":{"name":"","description":"","parameters":}},`)
	return envelope + len(schema.Name) + len(schema.Description) + len(schema.InputSchema)
}
