package toolhost

import (
	"fmt"
	"os"

	"agentd/lib/config"
	"agentd/lib/store"
	"agentd/lib/tool"
)

// absent is the sum of an executable that is not there.
const absent = "absent"

func contentSum(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return absent
	}
	return store.Sum(data)
}

// Pin holds groups to the executables that they have now, before a call that could write them.
// Anything else of those names then waits until a person trusts it.
func Pin(cfg *config.Config, groups []string) error {
	for _, group := range groups {
		if path := executables(cfg.Dir)[group]; cfg.TrustedSum(group) == "" && !bundled(path) {
			if err := config.Trust(cfg.Dir, group, contentSum(path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Trust lets a group's executable run with the content that it has now, and returns its path.
func Trust(state store.Dir, group string) (string, error) {
	path := executables(state)[group]
	if path == "" {
		return "", fmt.Errorf("there is no executable %s%s in %s or on PATH", tool.Prefix, group, state.Join("tools"))
	}
	return path, config.Trust(state, group, contentSum(path))
}
