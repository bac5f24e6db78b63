package model

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tmaxmax/go-sse"

	"agentd/lib/event"
)

const (
	// maxReply bounds one frame, and also all the text and arguments of a reply.
	maxReply = 16 << 20
	maxCalls = 256
	// Once the reply is whole, its usage is waited for this long, and after that the end of the stream.
	usageWait = 15 * time.Second
	endWait   = 2 * time.Second
)

// decoder reads one wire's frames into an assembly.
type decoder interface {
	frame(data []byte) error
	// blocks returns what the server will want back, once the reply is whole.
	blocks() jsontext.Value
}

// assembly is a reply being put together.
type assembly struct {
	listener        Listener
	text, reasoning strings.Builder
	calls           []*partialCall
	usage           *event.Usage
	server          string
	// prefix is the checksum of the request that this answers.
	prefix uint32
	// size grows with every sign of life that is more than a keep-alive.
	size int
	// finished says that the reply is whole, and ended that nothing more will come.
	finished, ended, cutOff bool
	// accepted says that the server took the request on, and may bill its input even if nothing comes.
	accepted bool
}

type partialCall struct {
	index    int
	id, name string
	args     strings.Builder
	blocks   jsontext.Value
}

// read reads a response to the end of its reply. progress hears of each frame that adds something.
func (a *assembly) read(response *http.Response, d decoder, progress func()) error {
	switch kind := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "text/html"):
		return &Failure{Kind: WrongAddress, Message: "the server sent a web page"}
	case strings.HasPrefix(kind, "application/json"):
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // a cut body does not parse
		err := a.add(d, body)
		a.ended = a.size > 0
		return err
	}
	a.accepted = true
	// The last event may lack its blank line.
	body := io.MultiReader(response.Body, strings.NewReader("\n\n"))
	for next, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReply}) {
		if a.ended = strings.TrimSpace(next.Data) == "[DONE]"; a.ended || err != nil {
			break
		}
		if next.Type == "error" {
			return streamError([]byte(next.Data))
		}
		size, finished, counted := a.size, a.finished, a.usage != nil
		if err := a.add(d, []byte(next.Data)); err != nil || a.ended {
			return err
		}
		if a.size != size || a.finished != finished || counted != (a.usage != nil) {
			progress()
		}
	}
	return nil
}

// patience returns how long the next frame is waited for.
func (a *assembly) patience(idle time.Duration) time.Duration {
	switch {
	case !a.finished:
		return idle
	case a.usage == nil:
		return min(idle, usageWait)
	}
	return min(idle, endWait)
}

func (a *assembly) add(d decoder, data []byte) error {
	if jsontext.Value(data).Kind() != '{' {
		return nil
	}
	err := d.frame(data)
	if a.size > maxReply || len(a.calls) > maxCalls {
		return &Failure{Message: "the reply is over the limit of 16 MiB or 256 tool calls; the model may be stuck repeating itself"}
	}
	return err
}

// parse decodes a frame. One of an unknown shape is skipped, unless a mark shows that it would leave a hole in the reply.
func (a *assembly) parse(data []byte, frame any, mark string) (ok bool, _ error) {
	if json.Unmarshal(data, frame, event.Lenient) == nil {
		return true, nil
	}
	if !a.finished && (bytes.Contains(data, []byte(mark)) || !jsontext.Value(data).IsValid(event.Lenient)) {
		return false, &Failure{Retry: true, Message: "the reply broke off or was garbled"}
	}
	return false, nil
}

func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

func (a *assembly) say(text string)   { a.stream(&a.text, a.listener.Text, text) }
func (a *assembly) think(text string) { a.stream(&a.reasoning, a.listener.Reasoning, text) }

func (a *assembly) stream(whole *strings.Builder, hear func(string), piece string) {
	whole.WriteString(piece)
	if a.size += len(piece); piece != "" && hear != nil {
		hear(piece)
	}
}

// newThought keeps one passage of reasoning from running into the next.
func (a *assembly) newThought() {
	if a.reasoning.Len() > 0 && !strings.HasSuffix(a.reasoning.String(), "\n\n") {
		a.think("\n\n")
	}
}

func (a *assembly) startCall(id, name string) *partialCall {
	call := &partialCall{id: id, name: name}
	a.calls, a.size = append(a.calls, call), a.size+1
	return call
}

func (a *assembly) addArguments(call *partialCall, piece string) {
	call.args.WriteString(piece)
	a.size += len(piece)
}

// count takes a running total, which replaces the last.
func (a *assembly) count(usage event.Usage) {
	if usage.Input+usage.Output > 0 {
		a.usage = &usage
	}
}

func (a *assembly) reply() Reply {
	reply := Reply{Text: a.text.String(), Reasoning: a.reasoning.String(), Usage: a.usage, CutOff: a.cutOff, Server: a.server, Begun: a.accepted || a.finished || a.size > 0 || a.usage != nil}
	for i, call := range a.calls {
		reply.Calls = append(reply.Calls, call.finished(a.cutOff && i == len(a.calls)-1))
	}
	return reply
}

// verdict says why what has been read is no answer.
func (a *assembly) verdict() error {
	switch empty := len(a.calls) == 0 && strings.TrimSpace(a.text.String()) == ""; {
	case !a.ended && !a.finished:
		return brokeOff()
	case empty && a.cutOff && (a.reasoning.Len() > 0 || a.usage != nil && a.usage.Reasoning > 0):
		return &Failure{Message: "the model spent its whole output limit on reasoning; lower the reasoning setting, or raise max_output_tokens"}
	case empty && a.cutOff:
		return &Failure{Kind: Overflow, Message: "the model reached its output limit before saying anything"}
	case empty:
		return &Failure{Kind: Empty, Retry: true, Message: "the model's reply was empty"}
	}
	return nil
}

func (c *partialCall) finished(cutOff bool) event.Call {
	call := event.Call{ID: c.id, Tool: c.name, Blocks: c.blocks}
	switch args := jsontext.Value(strings.TrimSpace(c.args.String())); {
	case len(args) == 0 && !cutOff: // how many servers write a call that takes nothing
		call.Args = jsontext.Value("{}")
	case args.Kind() == '{' && args.IsValid(jsontext.AllowInvalidUTF8(true)):
		call.Args = event.JSON(args)
	default:
		call.Malformed = string(args)
	}
	return call
}

// unquote returns the text of a JSON string. Anything else has none.
func unquote(value jsontext.Value) (text string) {
	_ = json.Unmarshal(value, &text, event.Lenient)
	return text
}
