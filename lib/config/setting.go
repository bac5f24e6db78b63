package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/lib/paths"
)

// Setting describes something that a user can set.
type Setting struct {
	Key     string
	Default string
	Help    string
	check   func(string) error
}

// ApprovalModes are the values of the approval setting, from loosest to strictest.
var ApprovalModes = []string{"watch", "guard", "ask"}

// The settings that have a fixed key.
var (
	BaseURL     = Setting{"base_url", "", "address of an OpenAI-compatible server, such as http://localhost:11434/v1", checkURL}
	Model       = Setting{"model", "", "the model's name on that server", nil}
	Approval    = Setting{"approval", "guard", "what waits for a person: watch, guard or ask", oneOf(ApprovalModes...)}
	MaxSteps    = Setting{"max_steps", "200", "model requests in a turn before it pauses", checkCount}
	Retries     = Setting{"retries", "5", "further tries after a model request fails in a way that may pass", checkNumber}
	ModelIdle   = Setting{"model_idle", "5m", "how long a model may stay silent before the request is tried again", checkDuration}
	DetachAfter = Setting{"detach_after", "10m", "how long agentd keeps an idle session's tools", checkDuration}
	FrameBudget = Setting{"frame_budget", "256MB", "the disk that one session's screen frames may take", checkSize}
	Workdir     = Setting{"workdir", "", "where the viewer's sessions start (default: where the viewer was started)", checkFolder}
	Listen      = Setting{"listen", "127.0.0.1:7717", "the viewer's address", checkAddress}
	Hosts       = Setting{"hosts", "", "further host names that the viewer answers to, separated by commas", nil}
)

// Settings lists every setting that has a fixed key.
var Settings = []Setting{BaseURL, Model, Approval, MaxSteps, Retries, ModelIdle, DetachAfter, FrameBudget, Workdir, Listen, Hosts}

// define adds a setting that is declared beside others of its subject.
func define(key, fallback, help string, check func(string) error) Setting {
	setting := Setting{key, fallback, help, check}
	Settings = append(Settings, setting)
	return setting
}

// GroupState is the setting that turns a group of tools on or off.
func GroupState(group string) Setting {
	return Setting{"tools." + group, "on", "whether the agent has the " + group + " tools: on or off", oneOf("on", "off")}
}

// GroupApproval is the setting that holds one group of tools to its own approval mode.
func GroupApproval(group string) Setting {
	return Setting{"approval." + group, "", "approval mode of the " + group + " tools", Approval.check}
}

var groupName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// ValidGroup reports whether name can name a group of tools.
func ValidGroup(name string) bool { return groupName.MatchString(name) }

// Lookup finds a setting by its key.
func Lookup(key string) (Setting, error) {
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == strings.ReplaceAll(key, "-", "_") }); i >= 0 {
		return Settings[i], nil
	}
	if family, group, _ := strings.Cut(key, "."); ValidGroup(group) {
		switch family {
		case "tools":
			return GroupState(group), nil
		case "approval":
			return GroupApproval(group), nil
		}
	}
	return Setting{}, fmt.Errorf("there is no setting %q; agent-config list shows them, and agent-config key saves a key", key)
}

// Variable returns the environment variable that sets s.
func (s Setting) Variable() string {
	return "AGENT_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(s.Key))
}

// Check reports why value will not do.
func (s Setting) Check(value string) error {
	if s.check == nil || value == "" {
		return nil
	}
	if err := s.check(value); err != nil {
		return fmt.Errorf("%s %w", s.Key, err)
	}
	return nil
}

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("must be one of %s, not %q", strings.Join(choices, ", "), value)
		}
		return nil
	}
}

func checkURL(value string) error {
	address, err := url.Parse(value)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" {
		return errors.New("must start with http:// or https://, as in http://localhost:11434/v1")
	}
	if address.User != nil || address.RawQuery != "" {
		return errors.New("must not hold a password or a query, because it is written to logs; give the key separately")
	}
	return nil
}

func checkAddress(value string) error {
	if _, _, err := net.SplitHostPort(value); err != nil {
		return fmt.Errorf("must be a host and a port, such as 127.0.0.1:7717, not %q", value)
	}
	return nil
}

func checkNumber(value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 0 {
		return fmt.Errorf("must be a whole number, not %q", value)
	}
	return nil
}

func checkCount(value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 1 {
		return fmt.Errorf("must be a whole number above 0, not %q", value)
	}
	return nil
}

func checkDuration(value string) error {
	if d, err := time.ParseDuration(value); err != nil || d <= 0 {
		return fmt.Errorf("must be a time with its unit, such as 90s or 10m, not %q", value)
	}
	return nil
}

func checkSize(value string) error {
	if size, err := humanize.ParseBytes(value); err != nil || size < 1000 || size > 1<<50 {
		return fmt.Errorf("must be a size with its unit, such as 256MB, not %q", value)
	}
	return nil
}

func checkFolder(value string) error {
	if !filepath.IsAbs(value) {
		return fmt.Errorf("must be an absolute path, not %q", value)
	}
	return nil
}

// Folder turns a path as a person types it into the absolute path of a folder that exists.
func Folder(base, path string) (string, error) {
	path = Absolute(base, path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return path, nil
}

// Absolute resolves path against base, and expands a leading ~.
func Absolute(base, path string) string { return filepath.Clean(paths.Join(base, path)) }
