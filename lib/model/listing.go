package model

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// Offer is what a server says of one of its models. What it does not say is zero or nil.
type Offer struct {
	ID                string
	Window, MaxOutput int
	Vision, Reasons   *bool
	// These are dollars for a million tokens.
	In, Out, CachedIn, CacheWrite *float64
}

// listed has the fields of every server's list of models.
type listed struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	ContextLength  int `json:"context_length"`        // OpenRouter, and Ollama's loaded models
	MaxModelLen    int `json:"max_model_len"`         // vLLM
	LoadedContext  int `json:"loaded_context_length"` // LM Studio
	MaxInputTokens int `json:"max_input_tokens"`      // Anthropic and LiteLLM
	MaxTokens      int `json:"max_tokens"`
	InputLimit     int `json:"inputTokenLimit"` // Gemini
	OutputLimit    int `json:"outputTokenLimit"`

	Methods      []string `json:"supportedGenerationMethods"`
	Parameters   []string `json:"supported_parameters"`
	Thinking     *bool    `json:"thinking"`
	Architecture struct {
		Inputs []string `json:"input_modalities"`
	} `json:"architecture"`
	Top struct {
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Pricing jsontext.Value `json:"pricing"`
}

// get reads a JSON object. With no address, that is the list of models where OpenAI has it.
func (e Endpoint) get(ctx context.Context, address string, patience time.Duration) (_ jsontext.Value, err error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var response *http.Response
	if x := new(exchange); address == "" {
		_, err = x.client(e).ListModels(limited)
		response = x.response
	} else {
		response, err = e.send(limited, http.MethodGet, address, nil)
	}
	if err != nil {
		return nil, e.explain(ctx, err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // a cut body does not parse
	if jsontext.Value(body).Kind() != '{' || !jsontext.Value(body).IsValid(event.Lenient) {
		return nil, &Failure{Kind: WrongAddress, Message: "the server's answer is not a list of models"}
	}
	return body, nil
}

// Offers lists the server's models that can hold a conversation.
func (e Endpoint) Offers(ctx context.Context) ([]Offer, error) {
	var address string
	switch e.Wire {
	case Messages:
		address = versioned(e.BaseURL, "/v1") + "/models?limit=1000"
	case Gemini:
		address = versioned(e.BaseURL, "/v1beta") + "/models?pageSize=1000"
	}
	body, err := e.get(ctx, address, 15*time.Second)
	return offersIn(body), err
}

func offersIn(body jsontext.Value) (offers []Offer) {
	entries := event.Field[[]jsontext.Value](body, "data")
	if entries == nil {
		entries = event.Field[[]jsontext.Value](body, "models")
	}
	for _, entry := range entries {
		var m listed
		if json.Unmarshal(entry, &m, event.Lenient) != nil { // a server may use one of those names in its own way
			m = listed{ID: event.Field[string](entry, "id")}
		}
		usable := (m.Methods == nil || slices.Contains(m.Methods, "generateContent")) && (m.Parameters == nil || slices.Contains(m.Parameters, "tools"))
		if offer := m.offer(); usable && offer.ID != "" {
			offers = append(offers, offer)
		}
	}
	slices.SortFunc(offers, func(a, b Offer) int { return cmp.Compare(a.ID, b.ID) })
	return offers
}

func (m listed) offer() Offer {
	// OpenRouter's prices are strings, in dollars a token. A router's is -1.
	dollars := func(name string) *float64 {
		if price, err := strconv.ParseFloat(event.Field[string](m.Pricing, name)+"e6", 64); err == nil && price >= 0 {
			return &price
		}
		return nil
	}
	offer := Offer{
		ID:     cmp.Or(m.ID, strings.TrimPrefix(m.Name, "models/")),
		Window: cmp.Or(m.LoadedContext, m.ContextLength, m.MaxModelLen, m.MaxInputTokens, m.InputLimit), MaxOutput: cmp.Or(m.Top.MaxOutput, m.MaxTokens, m.OutputLimit),
		Reasons: m.Thinking, In: dollars("prompt"), Out: dollars("completion"), CachedIn: dollars("input_cache_read"), CacheWrite: dollars("input_cache_write"),
	}
	if m.Architecture.Inputs != nil {
		offer.Vision, offer.Reasons = new(slices.Contains(m.Architecture.Inputs, "image")), new(slices.Contains(m.Parameters, "reasoning"))
	}
	return offer
}

// Models lists the names of the server's models.
func (e Endpoint) Models(ctx context.Context) ([]string, error) {
	offers, err := e.Offers(ctx)
	names := make([]string, len(offers))
	for i, offer := range offers {
		names[i] = offer.ID
	}
	return names, err
}

// LoadedWindow asks a local server of some kind for the window that it has loaded the model with. It is 0 if the server does not say.
func (e Endpoint) LoadedWindow(ctx context.Context, server string) int {
	route, ok := map[string]string{
		"llamacpp": "/props?model=" + url.QueryEscape(e.Model), "ollama": "/api/ps", "lmstudio": "/api/v0/models", "vllm": "/v1/models", "litellm": "/model/info",
	}[server]
	if !ok {
		return 0
	}
	body, _ := e.get(ctx, strings.TrimSuffix(e.BaseURL, "/v1")+route, 2*time.Second) // a failure is for the request itself to report
	switch server {
	case "llamacpp":
		return event.Field[int](event.Field[jsontext.Value](body, "default_generation_settings"), "n_ctx")
	case "litellm":
		for _, entry := range event.Field[[]jsontext.Value](body, "data") {
			if event.Field[string](entry, "model_name") == e.Model {
				return int(event.Field[float64](event.Field[jsontext.Value](entry, "model_info"), "max_input_tokens"))
			}
		}
	}
	for _, offer := range offersIn(body) {
		if offer.ID == e.Model || offer.ID == e.Model+":latest" {
			return offer.Window
		}
	}
	return 0
}
