package config

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"agentd/lib/store"
)

const addressFile = "viewer.address"

// The settings of how the viewer is reached.
var (
	PublicURL = define("public_url", "", "the viewer's address as a proxy serves it, such as https://agent.example.com", checkOrigin)
	TLS       = define("tls", "off", "whether the viewer serves HTTPS: on or off", checkSwitch)
	TLSCert   = define("tls_cert", "", "PEM file of your own certificate chain, which turns tls on (default: from a generated authority)", nil)
	TLSKey    = define("tls_key", "", "PEM file of that certificate's key (default: the same file)", nil)
)

func checkOrigin(value string) error {
	address, err := url.Parse(value)
	if err != nil || !strings.Contains(value, "://") || SiteOf(value) == "" || address.User != nil || strings.Trim(address.RequestURI(), "/") != "" {
		return fmt.Errorf("must be an address with no path, such as https://agent.example.com, not %q", value)
	}
	return nil
}

// checkSwitch also takes what a flag with no value gives.
func checkSwitch(value string) error {
	if value == "true" || value == "false" {
		return nil
	}
	return oneOf("on", "off")(value)
}

// ServesTLS reports whether the viewer is to serve HTTPS.
func (c *Config) ServesTLS() bool {
	return c.Get(TLS) == "on" || c.Get(TLS) == "true" || c.Get(TLSCert) != "" || c.Get(TLSKey) != ""
}

// PublicOrigin returns public_url as a browser writes it in an Origin, or "".
func (c *Config) PublicOrigin() string { return SiteOf(c.Get(PublicURL)) }

// HostNames returns the names in the hosts setting, in lower case and without schemes or ports.
func (c *Config) HostNames() []string {
	names := strings.Fields(strings.ToLower(strings.ReplaceAll(c.Get(Hosts), ",", " ")))
	for i, name := range names {
		if address, err := url.Parse(SiteOf(name)); err == nil && address.Host != "" && net.ParseIP(name) == nil {
			names[i] = address.Hostname()
		}
	}
	return names
}

// ViewerToken returns the owner's token, made on first use, or now if renew is set.
func ViewerToken(dir store.Dir, renew bool) (string, error) {
	s, err := readSecrets(dir)
	if err != nil || (s.ViewerToken != "" && !renew) {
		return s.ViewerToken, err
	}
	var token string
	err = changeSecrets(dir, func(s *secrets) {
		if renew || s.ViewerToken == "" {
			s.ViewerToken = rand.Text()
		}
		token = s.ViewerToken
	})
	return token, err
}

// ListenAddress makes a bare port mean loopback, so that listening more widely must be spelled out.
func ListenAddress(address string) string {
	if strings.HasPrefix(address, ":") {
		return "127.0.0.1" + address
	}
	return address
}

// ViewerOrigin joins the scheme that the settings choose to a host and port.
func (c *Config) ViewerOrigin(address string) string {
	if c.ServesTLS() {
		return "https://" + address
	}
	return "http://" + address
}

// NoteViewerAddress records the origin at which the viewer really listens, which a flag or port 0 may have decided.
func NoteViewerAddress(dir store.Dir, origin string) error {
	return store.WriteFile(dir.Join(addressFile), []byte(origin+"\n"), nil)
}

// ViewerAddress returns the origin at which the viewer last listened, or else where it will.
func (c *Config) ViewerAddress() string {
	noted, _ := os.ReadFile(c.Dir.Join(addressFile)) // there is none before its first start
	return cmp.Or(strings.TrimSpace(string(noted)), c.ViewerOrigin(ListenAddress(c.Get(Listen))))
}

func splitOrigin(origin string) (scheme, host, port string) {
	scheme, address, _ := strings.Cut(origin, "://")
	host, port, _ = net.SplitHostPort(address) // the setting has been checked
	return scheme, host, port
}

// ViewerURL returns the address that signs a browser in to a viewer at origin.
func ViewerURL(origin, token string) string {
	if scheme, host, port := splitOrigin(origin); net.ParseIP(host).IsUnspecified() {
		origin = scheme + "://127.0.0.1:" + port
	}
	return origin + "/?token=" + token
}

// PhoneOrigin returns where another device finds the viewer, or says how to make that possible.
func (c *Config) PhoneOrigin() (string, error) {
	if origin := c.PublicOrigin(); origin != "" {
		return origin, nil
	}
	scheme, host, port := splitOrigin(c.ViewerAddress())
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "", errors.New("only this machine can reach the viewer; run agent-view --tls --listen 0.0.0.0:7717, or put a proxy before it and set public_url")
	}
	if names := c.HostNames(); len(names) > 0 {
		host = names[0]
	} else if net.ParseIP(host).IsUnspecified() {
		if host = privateAddress(); host == "" {
			return "", errors.New("this machine has no private address; give its name with: agent-config set hosts NAME")
		}
	}
	return scheme + "://" + net.JoinHostPort(host, port), nil
}

// privateAddress returns the first such IPv4 address of this machine, or "".
func privateAddress() string {
	addresses, _ := net.InterfaceAddrs() // the caller says what to do without one
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsPrivate() {
			return network.IP.String()
		}
	}
	return ""
}
