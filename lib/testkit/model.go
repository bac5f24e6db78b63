package testkit

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Wire names a provider whose server can be played.
type Wire string

// Wires has every protocol, and each variant of Chat Completions that differs.
var Wires = []Wire{"compatible", "ollama", "llamacpp", "deepseek", "openrouter", "openai", "anthropic", "gemini"}

// Hosted reports whether the provider is a service with a key.
func (w Wire) Hosted() bool { return w != "compatible" && w != "ollama" && w != "llamacpp" }

// Model is a scripted server that refuses what its vendor's refuses, and fails the test when it does.
//
// A script is replies separated by blank lines. Each line of a reply is one action, and means the same on every wire:
//
//	say TEXT, think TEXT   stream text, a word at a time; TEXT may be a Go string literal
//	call TOOL JSON         stream a tool call, its arguments in two pieces; id ID before it names it
//	finish REASON          the finish reason, as Chat Completions has it (default: stop or tool_calls)
//	input N                report this many input tokens
//	refuse CODE MESSAGE    answer with an error in the vendor's shape, after any header NAME VALUE
//	limit SECONDS, broke   answer with the vendor's rate limit, or its refusal for want of credit
//	fail MESSAGE           send an error inside the stream
//	end                    send the end of the reply, and go on with the script
//	wait FILE              pause until a file exists
//	cut, hang, ping        end with no finish; say nothing more; send only keep-alives
//	frame DATA, raw TEXT, status CODE BODY   send one event, bytes, or an error, as they are
type Model struct {
	URL  string
	Wire Wire
	// Key, if set, is required.
	Key string
	// Window, if set, is the most tokens that a request may have, at four bytes each.
	Window int
	// Answer, if set, writes each reply in place of the script.
	Answer func(Request) string
	// OnRequest, if set, sees the body of each request.
	OnRequest func(number int, body []byte)

	t        T
	mu       sync.Mutex
	replies  []string
	requests []Request
	visits   []string
	// owed holds, by the id of a call, the reasoning that must come back with it.
	owed sync.Map
}

// NewModel starts a Chat Completions server that lasts as long as the test.
func NewModel(t T, script string) *Model { return NewModelOn(t, "compatible", script) }

// NewModelOn starts one provider's server.
func NewModelOn(t T, wire Wire, script string) *Model {
	m := &Model{t: t, Wire: wire, replies: strings.Split(strings.TrimSpace(script), "\n\n")}
	if wire.Hosted() {
		m.Key = "key-of-" + string(wire) + "-0123"
	}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + wire.dialect().version
	return m
}

// Env returns the variables that select the model.
func (m *Model) Env() []string {
	if m.Wire == "compatible" {
		return m.Connect()
	}
	return append(m.Connect(), "AGENT_PROVIDER="+string(m.Wire))
}

// Connect returns the variables that set the provider up, without choosing it.
func (m *Model) Connect() []string {
	if m.Wire == "compatible" {
		return []string{"AGENT_BASE_URL=" + m.URL, "AGENT_MODEL=scripted", "AGENT_API_KEY=" + m.Key}
	}
	name := strings.ToUpper(string(m.Wire))
	return []string{"AGENT_" + name + "_BASE_URL=" + m.URL, "AGENT_" + name + "_MODEL=scripted", name + "_API_KEY=" + m.Key}
}

// Requests returns the chat requests so far, less those that were too long.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Visits returns the method and path of everything that the server was asked.
func (m *Model) Visits() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.visits)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	m.mu.Lock()
	m.visits = append(m.visits, r.Method+" "+r.URL.Path)
	m.mu.Unlock()
	d := m.Wire.dialect()
	p := &performance{model: m, w: w, gone: r.Context().Done()}
	if m.Wire == "llamacpp" {
		w.Header().Set("Server", "llama.cpp")
	}
	switch given := strings.TrimPrefix(r.Header.Get(d.keyHeader), "Bearer "); {
	case err != nil: // the client was killed
	case m.Key != "" && given != m.Key:
		p.refuse(http.StatusUnauthorized, "Incorrect API key provided: "+given)
	case r.Method == http.MethodGet && r.URL.Path == d.version+"/models":
		fmt.Fprint(w, cmp.Or(listings[m.Wire], `{"object":"list","data":[{"id":"scripted"}]}`))
	case m.Wire == "llamacpp" && r.URL.Path == "/props":
		fmt.Fprintf(w, `{"default_generation_settings":{"n_ctx":%d}}`, m.Window)
	case m.Wire == "ollama" && r.URL.Path == "/api/ps" && len(m.Requests()) > 0: // it loads a model when first asked
		fmt.Fprintf(w, `{"models":[{"name":"scripted:latest","context_length":%d}]}`, m.Window)
	case r.Method != http.MethodPost || !d.route.MatchString(r.URL.RequestURI()):
		p.refuse(http.StatusNotFound, "no such route")
	default:
		m.chat(p, r, body)
	}
}

var listings = map[Wire]string{
	"anthropic": `{"data":[{"type":"model","id":"scripted","max_input_tokens":200000,"max_tokens":64000}],"has_more":false}`,
	"gemini": `{"models":[{"name":"models/scripted","inputTokenLimit":1048576,"outputTokenLimit":65536,"thinking":true,"supportedGenerationMethods":["generateContent"]},
		{"name":"models/embedder","supportedGenerationMethods":["embedContent"]}]}`,
	"openrouter": `{"data":[{"id":"scripted","context_length":128000,"pricing":{"prompt":"0.000003","completion":"0.000015","input_cache_read":"0.0000003"},
		"architecture":{"input_modalities":["text"]},"supported_parameters":["tools","reasoning"],"top_provider":{"max_completion_tokens":null}},
		{"id":"router","pricing":{"prompt":"-1","completion":"-1"},"supported_parameters":["tools"]},{"id":"toolless","supported_parameters":["seed"]}]}`,
}

func (m *Model) chat(p *performance, r *http.Request, body []byte) {
	request, err := m.read(r, body)
	switch {
	case err != nil:
		m.t.Errorf("%s got an invalid request: %v\n%s", m.Wire, err, body[max(0, len(body)-2000):])
		p.refuse(http.StatusBadRequest, err.Error())
		return
	case !strings.HasPrefix(request.Model, "scripted"):
		p.refuse(http.StatusNotFound, "The model "+request.Model+" does not exist")
		return
	case m.Window > 0 && request.Tokens > m.Window:
		p.refuse(http.StatusBadRequest, fmt.Sprintf(cmp.Or(overflows[m.Wire], overflows["compatible"]), request.Tokens, m.Window))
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
	if p.request, p.number, p.input = request, number, request.Tokens; m.Wire == "compatible" && m.Window == 0 {
		p.input = 100
	}
	p.play(reply)
}

var overflows = map[Wire]string{
	"compatible": "This model's maximum context length is %[2]d tokens. However, you requested %[1]d tokens.",
	"ollama":     "prompt too long; exceeded max context length (%d of %d tokens)",
	"llamacpp":   "request (%d tokens) exceeds the available context size (%d tokens), try increasing it",
	"openai":     "Your input exceeds the context window of this model. Please adjust your input and try again. (%d of %d)",
	"anthropic":  "prompt is too long: %d tokens > %d maximum",
	"gemini":     "The input token count (%d) exceeds the maximum number of tokens allowed (%d).",
}
