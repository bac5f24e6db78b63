package testkit

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dialect is one protocol, as its server has it.
type dialect struct {
	version, keyHeader string
	route              *regexp.Regexp
	read               func(m *Model, r *http.Request, body object, request *Request)
	errorBody          func(status int, message string) object
	speaker            func(p *performance) speaker
}

// speaker puts a reply into one protocol's frames.
type speaker interface {
	say(word string)
	think(word string)
	call(id, name string, arguments [2]string)
	fail(message string)
	end(reason string)
}

func (w Wire) dialect() *dialect {
	return cmp.Or(map[Wire]*dialect{"openai": &responsesDialect, "anthropic": &messagesDialect, "gemini": &geminiDialect}[w], &chatDialect)
}

// Render returns the stream that a wire's server sends for one reply of a script.
func Render(wire Wire, number int, reply string) string {
	stream := httptest.NewRecorder()
	(&performance{model: &Model{Wire: wire}, w: stream, number: number, input: 100, request: Request{thinks: true}}).play(reply)
	return stream.Body.String()
}

// performance is one reply being acted out.
type performance struct {
	model         *Model
	request       Request
	w             http.ResponseWriter
	gone          <-chan struct{}
	speaker       speaker
	number, input int
	calls         int
	nextID        *string
	finish        string
	thought       string
}

// sign returns what only this server could have written about some reasoning.
func (m *Model) sign(reasoning ...string) string {
	sum := sha256.Sum256([]byte(m.URL + strings.Join(reasoning, "\x00")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// demandOwed refuses a call that comes back without the reasoning that it went out with.
func (m *Model) demandOwed(id, returned string) {
	owed, ok := m.owed.Load(id)
	demand(!ok || owed == returned, "the reasoning of the call %s must be passed back unchanged", id)
}

func (p *performance) play(reply string) {
	p.w.Header().Set("Content-Type", "text/event-stream")
	p.speaker = p.model.Wire.dialect().speaker(p)
	for line := range strings.Lines(reply) {
		action, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		if !p.act(action, text) {
			return
		}
	}
	p.act("end", "")
}

func (p *performance) act(action, text string) (goOn bool) {
	first, rest, _ := strings.Cut(text, " ")
	number, _ := strconv.Atoi(first) // only some actions have one
	switch action {
	case "say":
		for word := range strings.SplitAfterSeq(text, " ") {
			p.speaker.say(word)
		}
	case "think":
		for word := range strings.SplitAfterSeq(text, " ") {
			p.speaker.think(word)
			p.thought += word
		}
	case "id":
		p.nextID = &text
	case "call":
		half := len(string([]rune(rest)[:len([]rune(rest))/2]))
		p.speaker.call(p.callID(), first, [2]string{rest[:half], rest[half:]})
		p.calls++
	case "finish":
		p.finish = text
	case "input":
		p.input = number
	case "end":
		p.speaker.end(cmp.Or(p.finish, map[bool]string{false: "stop", true: "tool_calls"}[p.calls > 0]))
	case "frame":
		p.frame(text)
	case "raw":
		p.send(text)
	case "header":
		p.w.Header().Set(first, rest)
	case "wait":
		return p.until(func() bool { _, err := os.Stat(text); return err == nil })
	default:
		p.stop(action, number, text, rest)
		return false
	}
	return true
}

// stop acts out what ends a reply early.
func (p *performance) stop(action string, number int, text, rest string) {
	switch action {
	case "cut":
	case "fail":
		p.speaker.fail(text)
	case "status":
		p.status(number, rest)
	case "refuse":
		p.refuse(number, rest)
	case "limit":
		if p.model.Wire == "gemini" {
			p.status(http.StatusTooManyRequests, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota, please check your plan and billing details.",
				"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"`+text+`s"}]}}`)
			return
		}
		p.w.Header().Set("Retry-After", text)
		p.refuse(http.StatusTooManyRequests, "Rate limit reached: too many tokens")
	case "broke":
		refusal := cmp.Or(noCredit[p.model.Wire], `429 {"error":{"message":"You exceeded your current quota.","type":"insufficient_quota","code":"insufficient_quota"}}`)
		p.act("status", refusal)
	case "ping":
		ping := map[bool]string{false: ": ping\n\n", true: "event: ping\ndata: {\"type\":\"ping\"}\n\n"}[p.model.Wire == "anthropic"]
		p.until(func() bool { p.send(ping); return false })
	case "hang":
		p.until(func() bool { return false })
	default:
		panic("the model's script has no action " + action)
	}
}

var noCredit = map[Wire]string{
	"anthropic":  `400 {"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."}}`,
	"deepseek":   `402 {"error":{"message":"Insufficient Balance","code":"invalid_request_error"}}`,
	"openrouter": `402 {"error":{"code":402,"message":"Insufficient credits"}}`,
	"gemini": `429 {"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota.","details":[
		{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},{"retryDelay":"1s"}]}}`,
}

func (p *performance) callID() string {
	if id := p.nextID; id != nil {
		p.nextID = nil
		return *id
	}
	if !p.model.Wire.Hosted() { // the ids begin again in each reply, as they do on several local servers
		return fmt.Sprint("call_", p.calls+1)
	}
	return fmt.Sprintf("call_%s_%d_%d", p.model.Wire, p.number, p.calls+1)
}

func (p *performance) until(condition func() bool) bool {
	for !condition() {
		select {
		case <-p.gone:
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	return true
}

func (p *performance) refuse(status int, message string) {
	p.status(status, encode(p.model.Wire.dialect().errorBody(status, message)))
}

func (p *performance) status(status int, body string) {
	p.w.Header().Set("Content-Type", "application/json")
	p.w.WriteHeader(status)
	p.send(body)
}

// event sends a frame that is named both outside and inside.
func (p *performance) event(kind string, data object) {
	data["type"] = kind
	p.send("event: " + kind + "\ndata: " + encode(data) + "\n\n")
}

func (p *performance) frame(data string) { p.send("data: " + data + "\n\n") }

func (p *performance) send(text string) {
	fmt.Fprint(p.w, text)
	p.w.(http.Flusher).Flush()
}
