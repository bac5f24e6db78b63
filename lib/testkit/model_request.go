package testkit

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // registers its decoder
	_ "image/png"  // registers its decoder
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is what the model was sent, in the shape of Chat Completions whatever the wire.
type Request struct {
	Model    string
	Stream   bool
	Messages []Message
	Tools    []struct{ Function Function }
	Pictures []image.Config `json:"-"`
	// Tokens is the size of its text.
	Tokens int         `json:"-"`
	Body   string      `json:"-"`
	Header http.Header `json:"-"`

	// prefix stands for all that the model has been told, where a signature covers that.
	prefix string
	thinks bool
}

// Message is one of a request's messages.
type Message struct {
	Role       string
	Content    any
	ToolCallID string     `json:"tool_call_id"`
	ToolCalls  []ToolCall `json:"tool_calls"`
}

// ToolCall is a call in an assistant's message.
type ToolCall struct {
	ID       string
	Function Function
}

// Function is a tool, or a call of one.
type Function struct{ Name, Arguments string }

// Last returns the content of the request's last message.
func (r Request) Last() string { return fmt.Sprint(r.Messages[len(r.Messages)-1].Content) }

// object is decoded JSON. Its methods panic at what a server would refuse, and read recovers.
type object map[string]any

func demand(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

// only refuses fields other than those named.
func (o object) only(names string) object {
	for name := range o {
		demand(slices.Contains(strings.Fields(names), name), "%s: Extra inputs are not permitted", name)
	}
	return o
}

func (o object) has(name string) bool { return o[name] != nil }

func (o object) text(name string) string {
	text, ok := o[name].(string)
	demand(ok, "%s: a string is required", name)
	return text
}

func (o object) object(name string) object {
	inner, ok := o[name].(map[string]any)
	demand(ok, "%s: an object is required", name)
	return inner
}

// list returns a list of objects, which may be absent but not empty.
func (o object) list(name string) (objects []object) {
	items, ok := o[name].([]any)
	demand(!o.has(name) || (ok && len(items) > 0), "%s: a list of at least one is required", name)
	for _, item := range items {
		objects = append(objects, object{name: item}.object(name))
	}
	return objects
}

func encode(value any) string {
	data, _ := json.Marshal(value) // only what JSON has
	return string(data)
}

func (m *Model) read(r *http.Request, body []byte) (request Request, err error) {
	defer func() {
		if refusal := recover(); refusal != nil {
			err = fmt.Errorf("%v", refusal)
		}
	}()
	request = Request{Body: string(body), Header: r.Header, Tokens: len(body) / 4}
	var fields object
	demand(json.Unmarshal(body, &fields) == nil && r.Header.Get("Content-Type") == "application/json", "the body is not JSON")
	demand(len(body) <= 20_000_000 || !m.Wire.Hosted(), "the request is too large")
	m.Wire.dialect().read(m, r, fields, &request)
	request.check()
	return request, nil
}

// add appends text to the conversation, joining it to the last message if that is the same side's.
func (r *Request) add(role, text string) *Message {
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != role || role == "tool" {
		r.Messages = append(r.Messages, Message{Role: role, Content: ""})
	}
	last := &r.Messages[len(r.Messages)-1]
	last.Content = fmt.Sprint(last.Content) + text
	return last
}

func (r *Request) addCall(id, name, arguments string) {
	last := r.add("assistant", "")
	last.ToolCalls = append(last.ToolCalls, ToolCall{id, Function{name, arguments}})
}

func (r *Request) addTool(name string, schema object) {
	demand(schema["type"] == "object", "the schema of %s is not of an object", name)
	r.Tools = append(r.Tools, struct{ Function Function }{Function{Name: name}})
}

func (r *Request) addPicture(mediaType, encoded string) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	demand(err == nil && len(encoded) <= 5<<20, "a picture is not base64, or is over 5 MB")
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	demand(err == nil && "image/"+format == mediaType, "a picture is not the %s that it is said to be", mediaType)
	r.Pictures, r.Tokens = append(r.Pictures, size), r.Tokens-len(encoded)/4+size.Width*size.Height/750
}

func (r *Request) addPictureURL(url string) {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	r.addPicture(mediaType, encoded)
}

var (
	validID   = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
)

// check applies the rules that the vendors share, and the alternation that many local chat templates add.
func (r *Request) check() {
	demand(r.Stream && len(r.Messages) >= 2 && r.Messages[len(r.Messages)-1].Role != "assistant", "it must stream, and end with something to answer")
	var open []string
	seen := map[string]bool{}
	for i, m := range r.Messages {
		_, isText := m.Content.(string)
		demand(m.Content != nil && (m.Role == "user" || isText), "message %d has no content, or not text", i)
		demand((m.Role == "system") == (i == 0) && (i == 0 || m.Role == "tool" || m.Role != r.Messages[i-1].Role), "message %d is out of turn", i)
		if m.Role == "tool" {
			demand(len(open) > 0 && open[0] == m.ToolCallID, "message %d answers no open call", i)
			open = open[1:]
		} else {
			demand(len(open) == 0, "calls %q have no result", open)
		}
		for _, call := range m.ToolCalls {
			valid := validID.MatchString(call.ID) && validName.MatchString(call.Function.Name) && json.Valid([]byte(call.Function.Arguments))
			demand(valid && !seen[call.ID], "message %d has a bad or repeated call %q", i, call.ID)
			open, seen[call.ID] = append(open, call.ID), true
		}
	}
	demand(len(open) == 0, "calls %q have no result", open)
	for _, tool := range r.Tools {
		demand(validName.MatchString(tool.Function.Name), "a tool is named %q", tool.Function.Name)
	}
	for _, size := range r.Pictures {
		edge := max(size.Width, size.Height)
		demand(edge <= 8000 && (edge <= 2000 || len(r.Pictures) <= 20), "a picture is too large for a request with %d of them", len(r.Pictures))
	}
}
