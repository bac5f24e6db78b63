package model

import (
	"bytes"
	"context"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/secret"
)

type object = map[string]any

// wire is a protocol. A request is its parameters, then a preamble, then a list that only ever grows.
type wire interface {
	authorize(header http.Header, key string)
	// post sends the conversation after the parameters, which may change without changing what the model has been told.
	post(ctx context.Context, e Endpoint, x *extras, conversation [][]byte) (*http.Response, error)
	// preamble returns the prompt and the tools, and opens the list of messages.
	preamble(request Request) []byte
	// encode returns a message as items of that list, or of a group in it.
	encode(e Endpoint, m outgoing) []any
	// opening begins the group that holds a role's items, or is empty if there are no groups.
	opening(role Role) string
	decoder(a *assembly) decoder
}

func (e Endpoint) wire() wire {
	switch e.Wire {
	case Responses:
		return responsesWire{}
	case Messages:
		return messagesWire{}
	case Gemini:
		return geminiWire{}
	default:
		return chatWire{}
	}
}

// outgoing is a message as one model is to get it.
type outgoing struct {
	*Message
	// text has a note for each picture that is not in pictures.
	text     string
	pictures []picture
	// tool is the name of the tool whose result this is.
	tool string
	// prefix is the checksum of everything before it.
	prefix uint32
}

// memo is kept with a message so that a step costs the same at the end of a long session as at the start.
type memo struct {
	data []byte
	// before and after are checksums of the request up to the message, and through it.
	before, after uint32
	notes         string
	words         int
	// sizes are those of its pictures.
	sizes []int
	// forgotten says that a server has refused its Blocks.
	forgotten bool
}

// encoded is a request as it is sent.
type encoded struct {
	// pieces are the last members of a JSON object, and its end.
	pieces   [][]byte
	checksum uint32
	words    int
	// shed says that pictures which the last request had are left out.
	shed bool
}

func (e Endpoint) encode(request Request) encoded {
	w := e.wire()
	preamble, words := e.preamble(request)
	pieces := append(make([][]byte, 0, 2*len(request.Messages)+8), preamble)
	sent := encoded{words: words}
	sent.checksum = crc32.Update(crc32.ChecksumIEEE([]byte(e.Provider+e.BaseURL+e.Model)), crc32.IEEETable, preamble)
	album := e.album(request)
	sent.shed = album.shed
	var calls []event.Call
	var group []byte
	openings := map[Role][]byte{User: []byte(w.opening(User)), Assistant: []byte(w.opening(Assistant)), Tool: []byte(w.opening(Tool))}
	ends := [2]int{} // of this request's messages, and of the last one's
	for _, m := range request.Messages {
		notes, shown := album.next(m)
		if m.memo.data == nil || m.memo.before != sent.checksum || m.memo.notes != notes {
			out := outgoing{Message: m, text: m.Text + notes, tool: toolOf(calls, m.CallID), prefix: sent.checksum}
			out.load(request.Image, shown)
			list := event.JSON(w.encode(e, out))
			m.memo.data, m.memo.notes, m.memo.words = list[1:len(list)-1], notes, countWords(m.Text)
			m.memo.before, m.memo.after = sent.checksum, crc32.Update(sent.checksum, crc32.IEEETable, m.memo.data)
		}
		if m.Role == Assistant {
			calls, ends[1] = m.Calls, ends[0]
		}
		switch opening := openings[m.Role]; {
		case !bytes.Equal(opening, group):
			if group != nil {
				pieces = append(pieces, nextGroup)
			}
			pieces, group = append(pieces, opening), opening
		case len(pieces) > 1 || preamble[len(preamble)-1] != '[':
			pieces = append(pieces, comma)
		}
		ends[0], pieces = len(pieces), append(pieces, m.memo.data)
		sent.checksum, sent.words = m.memo.after, sent.words+m.memo.words
	}
	if e.Wire == Messages && len(request.Tools) > 0 { // with no tools, no request follows that could read the cache
		markForCache(pieces, ends)
	}
	if group != nil {
		pieces = append(pieces, end)
	}
	pieces = append(pieces, end)
	sent.pieces = pieces
	return sent
}

var comma, nextGroup, end = []byte(","), []byte("]},"), []byte("]}")

// spliced returns a request's body.
func spliced(parameters object, conversation [][]byte) []byte {
	head := event.JSON(parameters)
	head[len(head)-1] = ','
	return bytes.Join(append([][]byte{head}, conversation...), nil)
}

// opened returns members as they stand inside an object, followed by the start of a list.
func opened(members object, list string) []byte {
	var text []byte
	if len(members) > 0 {
		text = event.JSON(members)[1:]
		text[len(text)-1] = ','
	}
	return append(text, `"`+list+`":[`...)
}

func toolOf(calls []event.Call, id string) string {
	if i := slices.IndexFunc(calls, func(call event.Call) bool { return call.ID == id }); i >= 0 {
		return calls[i].Tool
	}
	return ""
}

// countWords is a floor under any tokenizer's count.
func countWords(text string) (words int) {
	inWord := false
	for i := range len(text) {
		c := text[i]
		letter := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c >= 0x80
		if letter && !inWord {
			words++
		}
		inWord = letter
	}
	return words
}

// arguments returns a call's arguments. Servers parse those of past calls, so malformed ones must not be sent again.
func arguments(call event.Call) jsontext.Value {
	if len(call.Args) == 0 {
		return jsontext.Value("{}")
	}
	return call.Args
}

func bearer(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

// layout is the Blocks of a reply that came as a list of parts, some of which only its model can read.
type layout struct {
	Wire Wire `json:"wire"`
	// Prefix is the checksum of the request, where a signature holds only after those very bytes.
	Prefix uint32 `json:"prefix,omitzero"`
	Parts  []part `json:"parts"`
}

// part is a block to send back whole, or a text, or the place of the message's next call.
type part struct {
	Whole jsontext.Value `json:"whole,omitzero"`
	Text  string         `json:"text,omitzero"`
	Call  bool           `json:"call,omitzero"`
	// With holds the provider's own fields of a text or a call.
	With map[string]string `json:"with,omitempty"`

	call event.Call
}

// with adds the part's own fields to an item.
func (p part) with(item object) object {
	for name, value := range p.With {
		item[name] = value
	}
	return item
}

// ownBlocks returns the message's Blocks if this model can read them.
func (m outgoing) ownBlocks(e Endpoint, blocks jsontext.Value) jsontext.Value {
	writer := m.Origin
	if e.Provider == "deepseek" { // its reasoning is plain text, which any of its models wants back
		writer.Model = e.Model
	}
	if writer != e.Origin || m.memo.forgotten || blocks.Kind() != '{' {
		return nil
	}
	return blocks
}

// parts returns an assistant's message in the order that it came, or else as its text and then its calls.
func (m outgoing) parts(e Endpoint) []part {
	var own layout
	err := json.Unmarshal(m.ownBlocks(e, m.Blocks), &own, event.Lenient)
	signedOver := own.Prefix == 0 || own.Prefix == m.prefix && !secret.HasMarker(string(m.Blocks))
	if err != nil || own.Wire != e.Wire || !signedOver {
		own.Parts = []part{{Text: m.Text}}
	}
	var parts []part
	calls := m.Calls
	for _, p := range own.Parts {
		switch {
		case p.Call && len(calls) > 0:
			p.call, calls = calls[0], calls[1:]
		case p.Call, p.Whole == nil && strings.TrimSpace(p.Text) == "": // servers refuse a blank text
			continue
		}
		parts = append(parts, p)
	}
	for _, call := range calls {
		parts = append(parts, part{Call: true, call: call})
	}
	if len(parts) == 0 {
		return []part{{Text: nothing}}
	}
	return parts
}

// nothing stands in for a blank text where a server would refuse one.
const nothing = "[nothing]"

func orNothing(text string) string {
	if strings.TrimSpace(text) == "" {
		return nothing
	}
	return text
}

// blocks returns the layout for the log, or nil if the text and the calls say it all.
func (l layout) blocks() jsontext.Value {
	if !slices.ContainsFunc(l.Parts, func(p part) bool { return p.Whole != nil || len(p.With) > 0 }) {
		return nil
	}
	return event.JSON(l)
}

var staleReasoning = regexp.MustCompile("signature|encrypted.content.*(verif|decrypt)|Item .*rs_|thinking. blocks? ")

// forgetReasoning keeps Blocks out of later requests, and reports whether there were any.
func forgetReasoning(messages []*Message) (found bool) {
	for _, m := range messages {
		signedCall := slices.ContainsFunc(m.Calls, func(call event.Call) bool { return call.Blocks != nil })
		if (m.Blocks != nil || signedCall) && !m.memo.forgotten {
			m.memo, found = memo{forgotten: true}, true
		}
	}
	return found
}
