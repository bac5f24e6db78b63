package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// These addresses are only ever given to the checks, as text.
func TestTheCheckRefusesLinkLocalAndMetadataAddresses(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.169.254:80": true, "169.254.0.1:443": true, "[fe80::1%eth0]:80": true, "[febf::1]:80": true,
		"[::ffff:169.254.1.1]:80": true, "[64:ff9b::a9fe:101]:80": true, "[fd00:ec2::254]:80": true, "100.100.100.200:80": true,
		"169.253.255.255:80": false, "169.255.0.0:80": false, "127.0.0.1:80": false, "192.168.1.1:80": false,
		"[::1]:80": false, "[64:ff9b::c000:201]:80": false, "[2001:db8::1]:80": false,
	} {
		if err := newGuard().checkDial("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAHostIsCheckedBeforeAProxyIsAskedForIt(t *testing.T) {
	g := newGuard()
	g.proxyFor = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
	g.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "mixed.test" {
			return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.1.1")}, nil
		}
		return nil, errors.New("no such host")
	}
	for host, refused := range map[string]bool{
		"169.254.1.1": true, "[fe80::1]:81": true, "mixed.test": true, "2851995905": true, "0xa9fe0101": true, "0251.0376.1.1": true,
		"169.254.1.1.": true, "１６９.２５４.１.１": true, "192.0.2.1": false, "known-to-the-proxy.test": false, "1.example": false,
	} {
		if _, err := g.transport().Proxy(&http.Request{URL: &url.URL{Scheme: "http", Host: host}}); (err != nil) != refused {
			t.Errorf("%s: %v", host, err)
		}
	}
}

// A second server on loopback stands in for the forbidden one.
func TestARedirectToANameIsCheckedOnceResolved(t *testing.T) {
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer forbidden.Close()
	redirected := make(chan struct{})
	first := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(redirected)
		http.Redirect(w, r, strings.Replace(forbidden.URL, "127.0.0.1", "localhost", 1), http.StatusFound)
	}))
	defer first.Close()
	g := newGuard()
	g.check = func(address netip.Addr) error {
		select {
		case <-redirected:
			return errors.New("refused " + address.String())
		default:
			return nil
		}
	}
	w := newWeb(t)
	w.transport = g.transport()
	if _, err := w.fetch(t.Context(), nil, fetchArgs{URL: first.URL}); err == nil || !strings.Contains(err.Error(), "refused ") {
		t.Errorf("got %v", err)
	}
}
