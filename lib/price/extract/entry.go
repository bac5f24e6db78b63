package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentd/lib/event"
	"agentd/lib/price"
)

// entry is one model of LiteLLM's table, whose prices are dollars a token.
type entry map[string]any

var longTier = regexp.MustCompile(`^input_cost_per_token(_above_(\d+)k_tokens)$`)

func (e entry) usable(id string) bool {
	return (e["mode"] == "chat" || e["mode"] == "responses") && e["supports_function_calling"] == true &&
		!strings.HasPrefix(id, "ft:") && !strings.Contains(id, "audio")
}

func (e entry) number(name string) float64 {
	number, _ := e[name].(float64)
	return number
}

// rates reads the prices whose names end in suffix. A cache price that is missing or zero, as
// DeepSeek's for writing is, means that those tokens are plain input.
func (e entry) rates(suffix string) event.Rates {
	perMillion := func(name string) float64 { return math.Round(e.number(name+suffix)*1e12) / 1e6 }
	input := perMillion("input_cost_per_token")
	return event.Rates{
		Input: input, Output: perMillion("output_cost_per_token"),
		Cached:     cmp.Or(perMillion("cache_read_input_token_cost"), input),
		CacheWrite: cmp.Or(perMillion("cache_creation_input_token_cost"), input),
	}
}

// model leaves a price of zero unknown, since the table also has that for a model that nobody has priced.
func (e entry) model(id, today string) (price.Model, error) {
	rates := e.rates("")
	retires, _ := e["deprecation_date"].(string)
	m := price.Model{
		ID: id, Window: int(e.number("max_input_tokens")), MaxOutput: int(e.number("max_output_tokens")),
		Vision: e["supports_vision"] == true, Reasons: e["supports_reasoning"] == true, Retired: retires != "" && retires <= today,
		In: rates.Input, Out: rates.Output, CachedIn: rates.Cached, CacheWrite: rates.CacheWrite,
	}
	for name := range e {
		if match := longTier.FindStringSubmatch(name); match != nil && m.Priced() {
			thousands, _ := strconv.Atoi(match[2]) // it is digits
			m.Tiers = append(m.Tiers, price.Tier{Above: thousands * 1000, Rates: e.rates(match[1])})
		}
	}
	slices.SortFunc(m.Tiers, func(a, b price.Tier) int { return a.Above - b.Above })
	if offPeak, ok := e["off_peak_pricing"].(map[string]any); ok {
		during, err := entry(offPeak).spans()
		if err != nil || len(during) == 0 || len(m.Tiers) > 0 || offPeak["weekday_timezone"] != nil {
			return m, fmt.Errorf("its off-peak prices have a new form: %v", offPeak)
		}
		m.Tiers = []price.Tier{{During: during, Rates: entry(offPeak).rates("")}}
	}
	return m, nil
}

// spans reads windows such as {"hours_utc":"10:00-00:00","weekdays":[1,2]}, in which Sunday is 7.
func (e entry) spans() (spans [][2]int, err error) {
	const day = 24 * 60
	for _, item := range list(e["windows"]) {
		window, _ := item.(map[string]any)
		for _, weekday := range list(window["weekdays"]) {
			for _, hours := range list(window["hours_utc"]) {
				var number, fromHour, fromMinute, toHour, toMinute int
				if _, err := fmt.Sscanf(fmt.Sprintf("%v %v", weekday, hours), "%d %d:%d-%d:%d", &number, &fromHour, &fromMinute, &toHour, &toMinute); err != nil {
					return nil, err
				}
				from, to := fromHour*60+fromMinute, cmp.Or(toHour*60+toMinute, day)
				if to <= from {
					return nil, fmt.Errorf("%v passes midnight", hours)
				}
				spans = append(spans, [2]int{number%7*day + from, number%7*day + to})
			}
		}
	}
	return spans, nil
}

func list(value any) []any {
	if items, ok := value.([]any); ok {
		return items
	}
	return []any{value}
}
