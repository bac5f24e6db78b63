package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/store"
)

const (
	settingsFile = "settings.jsonl"
	rulePrefix   = "allow."
	trustPrefix  = "trust."
)

// entry is one line of settings.jsonl. The last for a key wins, and an empty value unsets it.
type entry struct {
	Time  event.Time     `json:"time,omitzero"`
	Key   string         `json:"key"`
	Value jsontext.Value `json:"value"`
}

func readSaved(dir store.Dir) (map[string]string, error) {
	saved := map[string]string{}
	tail := store.Tail{Path: dir.Join(settingsFile)}
	return saved, tail.Read(func(line store.Line) error {
		var e entry
		if json.Unmarshal(line.Data, &e, event.Lenient) != nil || e.Key == "" {
			return nil // a torn line must not hide the others
		}
		var value string
		if json.Unmarshal(e.Value, &value) != nil {
			value = string(e.Value) // a number written by hand
		}
		if saved[e.Key] = value; value == "" {
			delete(saved, e.Key)
		}
		return nil
	})
}

func save(dir store.Dir, key, value string) error {
	if err := dir.Prepare(); err != nil {
		return err
	}
	return store.AppendJSON(dir.Join(settingsFile), entry{event.Now(), key, event.JSON(value)})
}

func (c *Config) savedKeys(prefix string) []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(c.saved)) {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			keys = append(keys, rest)
		}
	}
	return keys
}

// Save stores a setting. An empty value unsets it.
func Save(dir store.Dir, setting Setting, value string) error {
	if err := setting.Check(value); err != nil {
		return err
	}
	return save(dir, setting.Key, value)
}

// Rules returns the "always allow" rules.
func (c *Config) Rules() []string { return c.savedKeys(rulePrefix) }

// AllowRule saves an "always allow" rule.
func AllowRule(dir store.Dir, rule string) error { return save(dir, rulePrefix+rule, "yes") }

// RevokeRule removes an "always allow" rule.
func RevokeRule(dir store.Dir, rule string) error { return save(dir, rulePrefix+rule, "") }

// TrustedSum returns the only content with which a group's executable may run, or "" if any will do.
func (c *Config) TrustedSum(group string) string { return c.saved[trustPrefix+group] }

// Trust pins a group's executable to the content with this sum.
func Trust(dir store.Dir, group, sum string) error { return save(dir, trustPrefix+group, sum) }
