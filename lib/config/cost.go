package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Budget is the monthly budget.
var Budget = define("budget", "", "US dollars a month, near and past which a thread shows a warning", checkBudget)

// plainAmount refuses 1,500, which is one and a half to some people.
var plainAmount = regexp.MustCompile(`^\$?(\d{1,9}(\.\d*)?|\.\d+)$`)

func checkBudget(value string) error {
	if !plainAmount.MatchString(value) {
		return fmt.Errorf("must be US dollars with no comma, such as 50 or 12.50, not %q", value)
	}
	return nil
}

// MonthlyBudget returns the budget in US dollars, or 0 if there is none.
func (c *Config) MonthlyBudget() float64 {
	dollars, _ := strconv.ParseFloat(strings.TrimPrefix(c.Get(Budget), "$"), 64) // Load has checked it
	return dollars
}
