package config

import (
	"cmp"
	"crypto/rand"
	"net"
	"os"
	"strings"

	"agentd/lib/store"
)

const addressFile = "viewer.address"

// ViewerToken returns the viewer's token, made on first use, or now if renew is set.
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

// NoteViewerAddress records where the viewer really listens, which a flag or port 0 may have decided.
func NoteViewerAddress(dir store.Dir, address string) error {
	return store.WriteFile(dir.Join(addressFile), []byte(address+"\n"), nil)
}

// ViewerAddress returns where the viewer last listened, or else where it will.
func (c *Config) ViewerAddress() string {
	noted, _ := os.ReadFile(c.Dir.Join(addressFile)) // there is none before its first start
	return cmp.Or(strings.TrimSpace(string(noted)), c.Get(Listen))
}

// ViewerURL returns the address that signs a browser in to a viewer listening at address.
func ViewerURL(address, token string) string {
	host, port, _ := net.SplitHostPort(address) // the setting has been checked
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/?token=" + token
}
