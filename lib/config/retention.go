package config

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// The limits that agent-log gc applies. With neither set, it removes nothing.
var (
	KeepFor  = define("keep_for", "", "how long agent-log gc keeps an idle session, such as 30d", checkAge)
	KeepSize = define("keep_size", "", "the disk that agent-log gc lets all sessions take, such as 5GB", checkSize)
)

// agePattern has no m, which would be minutes to some and months to others.
var agePattern = regexp.MustCompile(`^([1-9]\d{0,3}) ?([hdw])$`)

func checkAge(value string) error {
	if !agePattern.MatchString(value) {
		return fmt.Errorf("must be a number of hours, days or weeks, such as 12h, 30d or 8w, not %q", value)
	}
	return nil
}

// KeptFor returns the keep_for setting, or 0 if there is none.
func (c *Config) KeptFor() time.Duration {
	parts := agePattern.FindStringSubmatch(c.Get(KeepFor))
	if parts == nil {
		return 0
	}
	count, _ := strconv.Atoi(parts[1]) // it is digits
	return time.Duration(count*map[string]int{"h": 1, "d": 24, "w": 7 * 24}[parts[2]]) * time.Hour
}
