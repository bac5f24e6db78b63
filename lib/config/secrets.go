package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentd/lib/store"
)

// minSecret keeps a secret from being so short that redacting it would wreck all other text.
const minSecret = 4

// Secret is a value that tools use and the model never sees.
type Secret struct {
	Value string `json:"value"`
	// Sites are the origins into whose pages it may be typed.
	Sites []string `json:"sites,omitempty"`
}

var secretName = regexp.MustCompile(`^[A-Za-z0-9_]{1,64}$`)

// Secret returns a saved secret.
func (c *Config) Secret(name string) (Secret, bool) {
	found, ok := c.secrets.Named[name]
	return found, ok
}

// SecretNames lists the saved secrets.
func (c *Config) SecretNames() []string { return slices.Sorted(maps.Keys(c.secrets.Named)) }

// SaveSecret stores a secret. One with no value is removed.
func SaveSecret(dir store.Dir, name string, secret Secret) error {
	if !secretName.MatchString(name) {
		return fmt.Errorf("a secret's name must be 1 to 64 letters, digits or _, not %q", name)
	}
	if secret.Value != "" && len(secret.Value) < minSecret {
		return fmt.Errorf("a secret must have at least %d bytes, since it is redacted wherever it appears", minSecret)
	}
	origins := make([]string, len(secret.Sites))
	for i, site := range secret.Sites {
		if origins[i] = SiteOf(site); origins[i] == "" {
			return errors.New(site + " is not a site; write it as https://example.com")
		}
	}
	secret.Sites = origins
	return changeSecrets(dir, func(s *secrets) {
		if s.Named[name] = secret; secret.Value == "" {
			delete(s.Named, name)
		}
	})
}

// SiteOf returns an address's origin as a browser writes it, or "". With no scheme, it means https.
func SiteOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return ""
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme]
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), usualPort)
}
