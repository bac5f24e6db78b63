package price

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/plain"
	"agentd/lib/store"
)

const (
	overridesFile = "prices.json"
	// A rate outside these bounds was written in some other unit, such as dollars a token.
	leastRate, mostRate = 1e-4, 1e5
	leastWindow         = 1000
)

var providers = slices.Concat([]string{"openai", "anthropic", "gemini", "deepseek"}, gateways, local, []string{"compatible"})

// override is one entry of prices.json.
type override struct {
	Input      *float64 `json:"input"`
	Output     *float64 `json:"output"`
	Cached     *float64 `json:"cached"`
	CacheWrite *float64 `json:"cache_write"`
	Window     float64  `json:"window"`
	MaxOutput  float64  `json:"max_output"`
	Vision     *bool    `json:"vision"`
}

func (o override) over(m Model) Model {
	m.Window, m.MaxOutput = cmp.Or(int(o.Window), m.Window), cmp.Or(int(o.MaxOutput), m.MaxOutput)
	if o.Vision != nil {
		m.Vision, m.Blind = *o.Vision, !*o.Vision
	}
	if o.Input != nil {
		m = m.pricedAs(Model{In: *o.Input, Out: *o.Output, Free: *o.Input+*o.Output == 0}, FromOverride)
		m.CachedIn, m.CacheWrite = *cmp.Or(o.Cached, o.Input), *cmp.Or(o.CacheWrite, o.Input)
	}
	return m
}

func (o override) check() error {
	for _, tokens := range []float64{o.Window, o.MaxOutput} {
		// 128.000 is some people's way to write thousands.
		if tokens != math.Trunc(tokens) || tokens < 0 || tokens > 1e9 || (o.Window > 0 && o.Window < leastWindow) {
			return fmt.Errorf("%g is not a likely count of tokens; write it as in 128000", tokens)
		}
	}
	for _, rate := range []*float64{o.Input, o.Output, o.Cached, o.CacheWrite} {
		switch {
		case rate == nil:
		case o.Input == nil || o.Output == nil:
			return errors.New(`a price needs both "input" and "output"`)
		case *rate != 0 && (*rate < leastRate || *rate > mostRate):
			return fmt.Errorf("%g is not a price in US dollars for a million tokens", *rate)
		}
	}
	return nil
}

// CheckOverrides reports what is wrong with the user's own prices. Until it is put right, no price is known.
func CheckOverrides(dir store.Dir) error {
	_, err := readOverrides(dir)
	return err
}

func readOverrides(dir store.Dir) (map[string]override, error) {
	overrides, err := readCached(dir.Join(overridesFile), parseOverrides)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; see agent-cost(7)", dir.Join(overridesFile), err)
	}
	return overrides, nil
}

func parseOverrides(data []byte) (map[string]override, error) {
	var written map[string]override
	if data = []byte(plain.Decode(data)); len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &written, json.RejectUnknownMembers(true)); err != nil {
		return nil, explain(data, err)
	}
	overrides := map[string]override{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		provider, name, _ := strings.Cut(key, "/")
		provider, name = strings.ToLower(strings.TrimSpace(provider)), strings.TrimSpace(name)
		if !slices.Contains(providers, provider) || name == "" {
			return nil, fmt.Errorf("%q is not PROVIDER/MODEL, with one of the providers %s", key, strings.Join(providers, ", "))
		}
		if name != "*" && strings.Contains(name, "*") {
			return nil, fmt.Errorf("%q: * stands only for a whole name, as in %s/*", key, provider)
		}
		if err := written[key].check(); err != nil {
			return nil, fmt.Errorf("%q: %w", key, err)
		}
		name = provider + "/" + canonical(provider, name)
		if _, twice := overrides[name]; twice {
			return nil, fmt.Errorf("%q is there twice", name)
		}
		overrides[name] = written[key]
	}
	return overrides, nil
}

// explain words a decoder's error without Go's types.
func explain(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d is not JSON: %w", line(syntax.ByteOffset), syntax.Err)
	}
	if shape, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf(`line %d, at %q: write {"PROVIDER/MODEL": {...}} with plain numbers for input, output, cached, cache_write, `+
			`window and max_output, and true or false for vision`, line(shape.ByteOffset), shape.JSONPointer.LastToken())
	}
	return err
}
