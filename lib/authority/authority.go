// Package authority is a certificate authority for one viewer. People install it on their devices, so
// its name constraints let it vouch for nothing on the public internet, even if its key is stolen.
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/lib/store"
)

const (
	certificateFile = "authority.crt"
	keyFile         = "authority.key"
	day             = 24 * time.Hour
	authorityLife   = 3650 * day
	// leafLife is far below the 825 days that Apple's devices accept. Leaves are made again as needed.
	leafLife = 30 * day
)

var (
	// privateDomains are reserved, or customary and never delegated.
	privateDomains = []string{"localhost", "local", "internal", "home.arpa", "lan", "home", "test"}
	// privateRanges include the shared range that Tailscale uses.
	privateRanges = []string{
		"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "::1/128", "fc00::/7", "fe80::/10",
	}
)

// Authority signs a leaf for each host that it is asked for.
type Authority struct {
	dir  store.Dir
	root tls.Certificate

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

// File returns the path of the certificate that devices install.
func File(dir store.Dir) string { return dir.Join(certificateFile) }

// Open loads the directory's authority. If there is none it makes one, which also covers those of hosts that have no dot.
func Open(dir store.Dir, hosts []string) (*Authority, error) {
	if err := dir.Prepare(); err != nil {
		return nil, err
	}
	err := store.WithLock(string(dir), func() error {
		if _, err := os.Stat(File(dir)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return create(dir, hosts)
	})
	if err != nil {
		return nil, err
	}
	root, err := tls.LoadX509KeyPair(File(dir), dir.Join(keyFile))
	if err == nil && time.Now().After(root.Leaf.NotAfter) {
		err = errors.New("it has expired")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the certificate authority: %w; remove %s to get a new one", err, File(dir))
	}
	return &Authority{dir: dir, root: root, leaves: map[string]*tls.Certificate{}}, nil
}

func create(dir store.Dir, hosts []string) error {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "agentd local authority " + rand.Text()[:6]},
		IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		PermittedDNSDomainsCritical: true, PermittedDNSDomains: slices.Clone(privateDomains),
		// A kind of name that is not listed would be unconstrained.
		PermittedEmailAddresses: []string{"invalid"}, PermittedURIDomains: []string{"invalid"},
	}
	for _, cidr := range privateRanges {
		_, network, _ := net.ParseCIDR(cidr) // they are fixed
		template.PermittedIPRanges = append(template.PermittedIPRanges, network)
	}
	for _, host := range hosts {
		if isBare(host) && !slices.Contains(template.PermittedDNSDomains, host) {
			// A machine may be called dev, but all that lies under .dev is public.
			template.PermittedDNSDomains = append(template.PermittedDNSDomains, host)
			template.ExcludedDNSDomains = append(template.ExcludedDNSDomains, "."+host)
		}
	}
	root, err := issue(template, authorityLife, nil)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(root.PrivateKey)
	if err != nil {
		return err
	}
	// The certificate comes last, since it is what says that there is an authority.
	if err := store.WriteFile(dir.Join(keyFile), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), nil); err != nil {
		return err
	}
	return store.WriteFile(File(dir), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw}), nil)
}

// isBare reports whether host is a name with no dot. The top of home.arpa cannot be both permitted and excluded.
func isBare(host string) bool { return !strings.ContainsAny(host, ".:") && host != "arpa" }

// issue makes a key and a certificate for it, which with no signer signs itself.
func issue(template *x509.Certificate, life time.Duration, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-day), time.Now().Add(life) // a device's clock may be behind
	template.BasicConstraintsValid, template.ExtKeyUsage = true, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// Fingerprint returns the SHA-256 of the authority's certificate, as devices show it.
func (a *Authority) Fingerprint() string { return fmt.Sprintf("% X", sha256.Sum256(a.root.Leaf.Raw)) }

// Leaf returns a certificate for names and addresses, or says why no device would accept one.
func (a *Authority) Leaf(hosts ...string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name := strings.Join(hosts, ", ")
	if leaf := a.leaves[name]; leaf != nil && time.Until(leaf.Leaf.NotAfter) > leafLife/2 {
		return leaf, nil
	}
	leaf, err := a.sign(hosts...)
	if err != nil {
		return nil, fmt.Errorf("cannot make a certificate for %s: %w", name, err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.root.Leaf)
	if _, err := leaf.Leaf.Verify(x509.VerifyOptions{Roots: roots}); err != nil && isBare(name) {
		return nil, fmt.Errorf("the authority was made before %s was listed; use %[1]s.local, or remove %s, restart, and install the new one", name, File(a.dir))
	} else if err != nil {
		return nil, fmt.Errorf("the generated authority vouches only for private names and addresses, not for %s; use --tls-cert or a proxy", name)
	}
	a.leaves[name] = leaf
	return leaf, nil
}

func (a *Authority) sign(hosts ...string) (*tls.Certificate, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "agentd viewer"}, KeyUsage: x509.KeyUsageDigitalSignature}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(template, leafLife, &a.root)
}
