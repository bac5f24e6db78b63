// Package config finds the settings and keys in force, and saves new ones.
//
// A flag beats the environment, which beats a saved setting, which beats the state directory's
// .env. A Config is a snapshot: long-lived commands load a new one whenever they need it, so that
// changes apply without a restart.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/joho/godotenv"

	"agentd/lib/plain"
	"agentd/lib/store"
)

// Source is what a command was started with.
type Source struct {
	Dir store.Dir
	// Flags maps a setting's key to the value given on the command line.
	Flags   map[string]string
	EnvFile string
}

// Origin says where a value came from.
type Origin string

// The origins, strongest first.
const (
	FromFlag        Origin = "flag"
	FromEnvironment Origin = "environment"
	FromEnvFile     Origin = "--env-file"
	FromSaved       Origin = "saved"
	FromDotEnv      Origin = ".env"
	FromDefault     Origin = "default"
)

// BeatsSaved reports whether a value from here hides a saved one.
func (o Origin) BeatsSaved() bool { return o == FromFlag || o == FromEnvironment || o == FromEnvFile }

// layer holds values under the names of their environment variables.
type layer struct {
	origin Origin
	values map[string]string
}

// Config is the settings and keys in force at one moment.
type Config struct {
	Dir     store.Dir
	layers  []layer
	saved   map[string]string
	secrets secrets
}

// Load reads every layer, and checks the values in force.
func (s Source) Load() (*Config, error) {
	c, err := s.Read()
	if err != nil {
		return nil, err
	}
	for _, setting := range c.Listed() {
		value, origin := c.Find(setting)
		if err := setting.Check(value); err != nil {
			return nil, fmt.Errorf("%w (%s)", err, c.describe(setting, origin))
		}
	}
	return c, nil
}

// Read is Load without the check, for the command that repairs settings.
func (s Source) Read() (*Config, error) {
	c := &Config{Dir: s.Dir}
	var envFile map[string]string
	var err error
	if s.EnvFile != "" {
		if envFile, err = readEnvFile(s.EnvFile); err != nil {
			return nil, err
		}
	}
	dotEnv, err := readEnvFile(s.Dir.Join(".env"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if c.saved, err = readSaved(s.Dir); err != nil {
		return nil, err
	}
	if c.secrets, err = readSecrets(s.Dir); err != nil {
		return nil, err
	}
	environment := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		environment[name] = value
	}
	c.layers = []layer{
		{FromFlag, byVariable(s.Flags)}, {FromEnvironment, environment}, {FromEnvFile, envFile},
		{FromSaved, byVariable(c.saved)}, {FromDotEnv, dotEnv},
	}
	return c, nil
}

func byVariable(byKey map[string]string) map[string]string {
	values := make(map[string]string, len(byKey))
	for key, value := range byKey {
		values[Setting{Key: key}.Variable()] = value
	}
	return values
}

func readEnvFile(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := plain.Decode(data)
	values, err := godotenv.Unmarshal(text)
	if _, nameless := values[""]; err != nil || nameless {
		// The parser's own message quotes the file, keys and all.
		return nil, fmt.Errorf("%s is not a list of NAME=value lines: look for a line with no = or an unclosed quote", path)
	}
	return values, nil
}

// Find returns a setting's value and where it came from.
func (c *Config) Find(setting Setting) (string, Origin) {
	variable := setting.Variable()
	for _, layer := range c.layers {
		if value := strings.TrimSpace(layer.values[variable]); value != "" {
			return value, layer.origin
		}
	}
	return setting.Default, FromDefault
}

func (c *Config) describe(setting Setting, origin Origin) string {
	switch origin {
	case FromFlag:
		return "given as a flag"
	case FromSaved:
		return "a saved setting; change it with agent-config set"
	case FromDotEnv:
		return setting.Variable() + " in " + c.Dir.Join(".env")
	default:
		return setting.Variable() + " from " + string(origin)
	}
}

// Listed returns the fixed settings, and those of providers and tool groups that have been set.
func (c *Config) Listed() []Setting {
	listed := append([]Setting(nil), Settings...)
	for _, setting := range providerSettings() {
		if _, origin := c.Find(setting); origin != FromDefault {
			listed = append(listed, setting)
		}
	}
	for _, key := range c.savedKeys("") {
		if setting, err := Lookup(key); err == nil && strings.Contains(key, ".") {
			listed = append(listed, setting)
		}
	}
	return listed
}

// Get returns a setting's value.
func (c *Config) Get(setting Setting) string {
	value, _ := c.Find(setting)
	return value
}

// Int returns the value of a numeric setting, which Load has checked.
func (c *Config) Int(setting Setting) int {
	n, _ := strconv.Atoi(c.Get(setting))
	return n
}

// Bytes returns the value of a setting that is a size, which Load has checked.
func (c *Config) Bytes(setting Setting) int64 {
	size, _ := humanize.ParseBytes(c.Get(setting))
	return int64(size)
}

// Duration returns the value of a setting that is a time, which Load has checked.
func (c *Config) Duration(setting Setting) time.Duration {
	d, _ := time.ParseDuration(c.Get(setting))
	return d
}
