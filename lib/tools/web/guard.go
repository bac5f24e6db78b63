package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/idna"
)

var (
	// otherMetadata are the credential services that lie outside the link-local ranges: AWS's and
	// Google's over IPv6, and Alibaba's.
	otherMetadata = []netip.Prefix{
		netip.MustParsePrefix("fd00:ec2::/64"), netip.MustParsePrefix("fd20:ce::254/128"), netip.MustParsePrefix("100.100.100.200/32"),
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// checkAddress refuses the addresses at which a cloud hands out the machine's credentials.
func checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if address.IsLinkLocalUnicast() || slices.ContainsFunc(otherMetadata, func(p netip.Prefix) bool { return p.Contains(address) }) {
		return fmt.Errorf("%s is a link-local or cloud metadata address, which these tools refuse", address)
	}
	return nil
}

// guard applies a check to every address that a request would reach.
type guard struct {
	check    func(netip.Addr) error
	proxyFor func(*http.Request) (*url.URL, error)
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newGuard() guard {
	return guard{checkAddress, http.ProxyFromEnvironment, net.DefaultResolver.LookupNetIP}
}

func (g guard) transport() *http.Transport {
	dialer := &net.Dialer{Control: g.checkDial}
	return &http.Transport{DialContext: dialer.DialContext, Proxy: g.proxy, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute, MaxIdleConns: 16}
}

// checkDial runs between resolving and connecting, so no redirect or changing DNS answer gets past it.
func (g guard) checkDial(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.check(parsed.Addr())
}

func (g guard) proxy(request *http.Request) (*url.URL, error) {
	proxy, err := g.proxyFor(request)
	if proxy == nil || err != nil {
		return nil, err
	}
	return proxy, g.checkProxied(request.Context(), request.URL.Hostname())
}

// numericHost matches what a proxy may read as an IPv4 address, in decimal, octal or hex.
var numericHost = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.?$`)

// checkProxied checks a host that the proxy will dial. A name that only the proxy can resolve is let through.
func (g guard) checkProxied(ctx context.Context, host string) error {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii // as the transport will send it
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return g.check(address)
	}
	if numericHost.MatchString(host) {
		return fmt.Errorf("%s is an unusual way to write an address; write it as four decimal numbers", host)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := g.lookup(ctx, "ip", host)
	for _, address := range addresses {
		if err := g.check(address); err != nil {
			return err
		}
	}
	return nil
}
