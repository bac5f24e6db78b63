package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"agentd/lib/config"
	"agentd/lib/model"
	"agentd/lib/price"
)

const (
	// recheck is how soon a server that was restarted with another window is noticed.
	recheck = 5 * time.Minute
	// leastWindow is the smallest that a server runs with. A count below it is no sign of a full window.
	leastWindow = 1024
)

// server is what this process has learned of a model on a server.
type server struct {
	sync.Mutex
	// kind names the program, once the settings or a reply have shown it. Only then is it asked for its window.
	kind     string
	window   int
	asked    time.Time
	answered bool
}

var servers sync.Map

// serverOf returns it locked.
func serverOf(e model.Endpoint) *server {
	found, _ := servers.LoadOrStore(e.Origin, &server{kind: e.Provider})
	s := found.(*server)
	s.Lock()
	return s
}

func (s *server) loadedWindow(ctx context.Context, e model.Endpoint) int {
	if time.Since(s.asked) > recheck {
		s.window, s.asked = cmp.Or(e.LoadedWindow(ctx, s.kind), s.window), time.Now()
	}
	return s.window
}

// Window returns the context window in force, or 0 if it is not known.
func Window(ctx context.Context, cfg *config.Config, e model.Endpoint) int {
	if set := cfg.Int(config.ContextWindow); set > 0 {
		return set
	}
	s := serverOf(e)
	defer s.Unlock()
	if loaded := s.loadedWindow(ctx, e); loaded > 0 {
		return loaded
	}
	known, _ := price.Lookup(cfg, e.Provider, e.Model)
	return known.Window
}

var windowSettings = map[string]string{
	"ollama":   "Restart Ollama with OLLAMA_CONTEXT_LENGTH=64000",
	"lmstudio": "Load the model in LM Studio with a larger Context Length",
	"vllm":     "Restart vLLM with a larger --max-model-len",
}

// Observe learns from the outcome of a request. It returns a warning if the server left part of it out without saying so.
func Observe(ctx context.Context, e model.Endpoint, reply model.Reply, err error) (warning string) {
	s := serverOf(e)
	defer s.Unlock()
	if failure, ok := errors.AsType[*model.Failure](err); ok {
		s.window = cmp.Or(failure.Window(), s.window)
	}
	if v, _ := config.VendorNamed(e.Provider); v.Hosted() || reply.Usage == nil {
		return ""
	}
	if s.kind = cmp.Or(reply.Server, s.kind); !s.answered && s.window == 0 {
		s.asked = time.Time{} // only now is the model sure to be loaded
	}
	s.answered = true
	read := reply.Usage.Input
	if read == 0 || read >= reply.LeastInput*9/10 {
		return ""
	}
	short := fmt.Sprintf("The server read only %d tokens of a request of more than %d", read, reply.LeastInput)
	if s.kind == "llamacpp" { // it refuses a request that is too long
		return short + ", so the model probably does not see its tools. Start llama-server with --jinja and a chat template that has tools (--chat-template-file)."
	}
	if read < leastWindow {
		return ""
	}
	if s.loadedWindow(ctx, e) == 0 && read&(read-1) == 0 { // a power of two is the window itself
		s.window = read
	}
	return short + ", so the model did not see all of the task. " +
		cmp.Or(windowSettings[s.kind], "Give the server a larger context window (for Ollama, OLLAMA_CONTEXT_LENGTH=64000)") + ", or set context_window to the real one."
}
