package config

import (
	"fmt"
	"strconv"
	"strings"
)

// The settings of long and planned turns.
var (
	MaxCost   = define("max_cost", "", "US dollars that a turn may cost before it pauses", checkCostLimit)
	Plan      = define("plan", "off", "whether each goal is first broken into steps: on or off", oneOf("on", "off"))
	Questions = define("questions", "on", "whether the agent may ask you a question and wait: on or off", oneOf("on", "off"))
	LoopGuard = define("loop_guard", "on", "whether a turn that repeats itself is nudged and then paused: on or off", oneOf("on", "off"))
)

// NoCostLimit is max_cost at off. In a session's setup, 0 would mean to leave it as it is.
const NoCostLimit = -1

func checkCostLimit(value string) error {
	if value != "off" && (!plainAmount.MatchString(value) || costLimit(value) == 0) {
		return fmt.Errorf("must be US dollars above 0 with no comma, such as 2 or 0.50, or off, not %q", value)
	}
	return nil
}

func costLimit(value string) float64 {
	if value == "off" {
		return NoCostLimit
	}
	dollars, _ := strconv.ParseFloat(strings.TrimPrefix(value, "$"), 64) // it has been checked
	return dollars
}

// CostLimit returns max_cost in US dollars, or at most 0 if there is none.
func (c *Config) CostLimit() float64 { return costLimit(c.Get(MaxCost)) }
