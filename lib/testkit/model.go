package testkit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Model is a scripted Chat Completions server that refuses what real ones refuse.
//
// A script is replies separated by blank lines. Each line of a reply is one action:
//
//	say TEXT, think TEXT   stream text, a word at a time; TEXT may be a Go string literal
//	call TOOL JSON         stream a tool call, its arguments in two pieces
//	finish REASON          the finish reason (default: stop or tool_calls)
//	frame DATA, raw TEXT   send one event, or bytes, as they are
//	status CODE BODY       answer with an error, after any header NAME VALUE
//	wait FILE              pause until a file exists
//	cut, hang, ping        end with no finish; say nothing more; send only comments
type Model struct {
	URL string
	// Key, if set, is required.
	Key string
	// Answer, if set, writes each reply in place of the script.
	Answer func(Request) string
	// OnRequest, if set, sees the body of each request.
	OnRequest func(number int, body []byte)

	t        T
	mu       sync.Mutex
	replies  []string
	requests []Request
}

// Request is what the model was sent.
type Request struct {
	Model    string
	Stream   bool
	Messages []Message
	Tools    []struct{ Function struct{ Name string } }
	Body     string      `json:"-"`
	Header   http.Header `json:"-"`
}

// Message is one of a request's messages.
type Message struct {
	Role       string
	Content    any
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// Last returns the content of the request's last message.
func (r Request) Last() string { return fmt.Sprint(r.Messages[len(r.Messages)-1].Content) }

// NewModel starts a server that lasts as long as the test.
func NewModel(t T, script string) *Model {
	m := &Model{t: t}
	for reply := range strings.SplitSeq(strings.TrimSpace(script), "\n\n") {
		m.replies = append(m.replies, reply)
	}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Env returns the variables that select the model.
func (m *Model) Env() []string {
	return []string{"AGENT_BASE_URL=" + m.URL, "AGENT_MODEL=scripted", "AGENT_API_KEY=" + m.Key}
}

// Requests returns the chat requests so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%q}}`, message)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case err != nil: // the client was killed
	case m.Key != "" && given != m.Key:
		refuse(w, http.StatusUnauthorized, "Incorrect API key provided: "+given)
	case r.Method == http.MethodGet && r.URL.Path == "/v1/models":
		fmt.Fprint(w, `{"object":"list","data":[{"id":"scripted"}]}`)
	case r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions":
		refuse(w, http.StatusNotFound, "no such route")
	default:
		m.chat(w, r, body)
	}
}

func (m *Model) chat(w http.ResponseWriter, r *http.Request, body []byte) {
	request := Request{Body: string(body), Header: r.Header}
	if err := errors.Join(json.Unmarshal(body, &request), request.check()); err != nil {
		m.t.Errorf("the model got an invalid request: %v\n%.2000s", err, body)
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if request.Model != "scripted" {
		refuse(w, http.StatusNotFound, "The model "+request.Model+" does not exist")
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	number := len(m.requests)
	m.mu.Unlock()
	if m.OnRequest != nil {
		m.OnRequest(number, body)
	}
	reply := "status 400 the script has no more replies"
	if m.Answer != nil {
		reply = m.Answer(request)
	} else if number <= len(m.replies) {
		reply = m.replies[number-1]
	}
	(&performance{w: w, gone: r.Context().Done()}).play(reply)
}

// check applies the rules of OpenAI's server, and the alternation that many local chat templates add.
func (r *Request) check() error {
	if !r.Stream || len(r.Messages) < 2 || r.Messages[len(r.Messages)-1].Role == "assistant" {
		return errors.New("it must stream, and end with something to answer")
	}
	var open []string
	seen := map[string]bool{}
	for i, m := range r.Messages {
		_, isText := m.Content.(string)
		switch {
		case m.Content == nil || (m.Role != "user" && !isText):
			return fmt.Errorf("message %d has no content, or not text", i)
		case (m.Role == "system") != (i == 0), i > 0 && m.Role != "tool" && m.Role == r.Messages[i-1].Role:
			return fmt.Errorf("message %d is out of turn", i)
		case m.Role == "tool" && (len(open) == 0 || open[0] != m.ToolCallID):
			return fmt.Errorf("message %d answers no open call", i)
		case m.Role == "tool":
			open = open[1:]
		case len(open) > 0:
			return fmt.Errorf("call %s has no result", open[0])
		}
		for _, call := range m.ToolCalls {
			if call.ID == "" || len(call.ID) > 40 || seen[call.ID] || call.Function.Name == "" || !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("message %d has a bad or repeated call %q", i, call.ID)
			}
			open, seen[call.ID] = append(open, call.ID), true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("call %s has no result", open[0])
	}
	return nil
}

// performance is one reply being acted out.
type performance struct {
	w      http.ResponseWriter
	gone   <-chan struct{}
	calls  int
	finish string
}

func (p *performance) play(reply string) {
	p.w.Header().Set("Content-Type", "text/event-stream")
	for line := range strings.Lines(reply) {
		action, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		if !p.act(action, text) {
			return
		}
	}
	usual := "stop"
	if p.calls > 0 {
		usual = "tool_calls"
	}
	p.frame(`{"choices":[{"index":0,"delta":{},"finish_reason":"` + cmp.Or(p.finish, usual) + `"}]}`)
	p.frame(`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}`)
	p.frame("[DONE]")
}

func (p *performance) act(action, text string) (goOn bool) {
	first, rest, _ := strings.Cut(text, " ")
	switch action {
	case "say", "think":
		for word := range strings.SplitAfterSeq(text, " ") {
			p.delta(map[string]any{map[string]string{"say": "content", "think": "reasoning_content"}[action]: word})
		}
	case "call":
		// The ids begin again in each reply, as they do on several real servers.
		half := len(string([]rune(rest)[:len([]rune(rest))/2]))
		p.callDelta(map[string]any{"id": fmt.Sprint("call_", p.calls+1), "type": "function", "function": map[string]string{"name": first, "arguments": rest[:half]}})
		p.callDelta(map[string]any{"function": map[string]string{"arguments": rest[half:]}})
		p.calls++
	case "finish":
		p.finish = text
	case "frame":
		p.frame(text)
	case "raw":
		p.send(text)
	case "header":
		p.w.Header().Set(first, rest)
	case "status":
		status, _ := strconv.Atoi(first) // a bad one makes WriteHeader panic
		p.w.Header().Set("Content-Type", "application/json")
		p.w.WriteHeader(status)
		p.send(rest)
		return false
	case "wait":
		return p.until(func() bool { _, err := os.Stat(text); return err == nil })
	case "ping":
		return p.until(func() bool { p.send(": ping\n\n"); return false })
	case "hang":
		return p.until(func() bool { return false })
	case "cut":
		return false
	default:
		panic("the model's script has no action " + action)
	}
	return true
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

func (p *performance) callDelta(call map[string]any) {
	call["index"] = p.calls
	p.delta(map[string]any{"tool_calls": []any{call}})
}

func (p *performance) delta(delta map[string]any) {
	data, _ := json.Marshal(map[string]any{"choices": []any{map[string]any{"index": 0, "delta": delta}}}) // only strings and numbers
	p.frame(string(data))
}

func (p *performance) frame(data string) { p.send("data: " + data + "\n\n") }

func (p *performance) send(text string) {
	fmt.Fprint(p.w, text)
	p.w.(http.Flusher).Flush()
}
