package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/plain"
	"agentd/lib/secret"
	"agentd/lib/store"
)

const (
	secretsFile = "secrets.json"
	keyVariable = "AGENT_API_KEY"
)

// secrets is the content of secrets.json.
type secrets struct {
	// Keys maps a server's address to its key, so that no other server can be sent it.
	Keys        map[string]string `json:"keys,omitempty"`
	Named       map[string]Secret `json:"named,omitempty"`
	ViewerToken string            `json:"viewer_token,omitzero"`
	Unknown     jsontext.Value    `json:",embed"`
}

func readSecrets(dir store.Dir) (secrets, error) {
	s := secrets{Keys: map[string]string{}, Named: map[string]Secret{}}
	data, err := os.ReadFile(dir.Join(secretsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if json.Unmarshal([]byte(plain.Decode(data)), &s) != nil || s.Keys == nil || s.Named == nil {
		return s, fmt.Errorf("%s is damaged; repair it, or remove it and save your keys again", dir.Join(secretsFile))
	}
	return s, nil
}

func changeSecrets(dir store.Dir, change func(*secrets)) error {
	if err := dir.Prepare(); err != nil {
		return err
	}
	return store.WithLock(string(dir), func() error {
		s, err := readSecrets(dir)
		if err != nil {
			return err
		}
		change(&s)
		data, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			return err
		}
		return store.WriteFile(dir.Join(secretsFile), append(data, '\n'), nil)
	})
}

// Server returns a server's address in the one form that is compared and logged.
func Server(baseURL string) string {
	address := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(baseURL), "/"), "/chat/completions")
	for _, v := range Vendors {
		// A service's manual gives its address with or without the version, or with a route after it.
		if v.Hosted() && (strings.HasPrefix(v.Address, address+"/") && strings.Count(address, "/") >= 2 ||
			slices.Contains([]string{v.Address + "/openai", v.Address + "/messages", v.Address + "/responses"}, address)) {
			return v.Address
		}
	}
	return address
}

// CheckKey reports why key cannot be sent in a header.
func CheckKey(key string) error {
	if strings.ContainsFunc(key, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return errors.New("the key holds a space, a line break or a character outside ASCII; paste only the key")
	}
	return nil
}

// SaveKey stores the key of a server. An empty key removes it.
func SaveKey(dir store.Dir, baseURL, key string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	return changeSecrets(dir, func(s *secrets) {
		if s.Keys[Server(baseURL)] = key; key == "" {
			delete(s.Keys, Server(baseURL))
		}
	})
}

// Key returns the key that belongs to a server, if any.
func (c *Config) Key(baseURL string) (string, KeySource) {
	return c.ProviderKey(ProviderAt(baseURL), baseURL)
}

// KeySource says where a key was found. A saved key has no variable.
type KeySource struct {
	Origin   Origin
	Variable string
}

func (s KeySource) String() string {
	if s.Variable == "" {
		return string(s.Origin)
	}
	return s.Variable + " (" + string(s.Origin) + ")"
}

// ProviderKey returns the key for a provider at an address. A saved key beats the environment.
// A vendor's variable is only for the address that the settings give that vendor, whatever a log or a flag names.
func (c *Config) ProviderKey(provider, baseURL string) (string, KeySource) {
	server := Server(baseURL)
	if key := c.secrets.Keys[server]; key != "" {
		return key, KeySource{Origin: FromSaved}
	}
	vendor, _ := VendorNamed(provider)
	own, _ := c.Address(vendor)
	for i, layer := range c.layers {
		if key := strings.TrimSpace(layer.values[keyVariable]); key != "" && server != "" && c.serverOfKey(i) == server {
			return key, KeySource{layer.origin, keyVariable}
		}
		beside, rank := c.ranked(i, vendor.AddressSetting().Variable(), vendor.AddressVariable)
		if rank == i && Server(beside) != server { // the key is for the address beside it
			continue
		}
		if key := strings.TrimSpace(layer.values[vendor.KeyVariable]); key != "" && vendor.Hosted() && own == server {
			return key, KeySource{layer.origin, vendor.KeyVariable}
		}
	}
	return "", KeySource{}
}

// serverOfKey returns the server that a layer's key belongs to: the one named beside it or in a
// weaker layer. Only a key with no server of its own goes to one named by a stronger layer.
func (c *Config) serverOfKey(index int) string {
	for _, layer := range c.layers[index:] {
		if baseURL := Server(layer.values[BaseURL.Variable()]); baseURL != "" {
			return baseURL
		}
	}
	return Server(c.Get(BaseURL))
}

// Redactor returns a redactor for every secret that is known.
func (c *Config) Redactor() *secret.Redactor {
	names := map[string]string{c.secrets.ViewerToken: "VIEWER_TOKEN"}
	for _, key := range c.secrets.Keys {
		if !secret.IsStandIn(key) {
			names[key] = keyVariable
		}
	}
	for name, named := range c.secrets.Named {
		names[named.Value] = name
	}
	for _, layer := range c.layers {
		for name, value := range layer.values {
			if value = strings.TrimSpace(value); secret.IsSecretVariable(name, value) {
				names[value] = min(cmp.Or(names[value], name), name)
			}
		}
	}
	return secret.NewRedactor(names)
}

// ChildEnvironment returns the environment for a tool: this process's, without keys.
func (c *Config) ChildEnvironment() []string {
	keys := slices.Collect(maps.Values(c.secrets.Keys))
	for _, layer := range c.layers {
		keys = append(keys, strings.TrimSpace(layer.values[keyVariable]))
		for _, v := range Vendors {
			if v.Hosted() {
				keys = append(keys, strings.TrimSpace(layer.values[v.KeyVariable]))
			}
		}
	}
	return secret.ChildEnvironment(os.Environ(), append(keys, c.secrets.ViewerToken))
}
