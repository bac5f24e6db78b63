package authority

import (
	"crypto/x509"
	"errors"
	"os"
	"strings"
	"testing"

	"agentd/lib/store"
	"agentd/lib/testkit"
)

func TestAStolenKeyVouchesForNoPublicSite(t *testing.T) {
	dir := store.Dir(t.TempDir())
	a, err := Open(dir, []string{"localhost", "dev", "com", "arpa", "agent.example.com", "203.0.113.7"})
	testkit.Must(t, err)
	installed, err := os.ReadFile(File(dir))
	testkit.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(installed)
	verify := func(host string) error {
		leaf, err := a.sign(host)
		testkit.Must(t, err)
		_, err = leaf.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: strings.Replace(host, "*", "www", 1)})
		return err
	}
	for _, host := range []string{"example.com", "agent.example.com", "*.example.com", "example.dev", "notlocal", "local.example.org", "203.0.113.7", "2001:db8::1"} {
		if invalid, _ := errors.AsType[x509.CertificateInvalidError](verify(host)); invalid.Reason != x509.CANotAuthorizedForThisName {
			t.Errorf("%s is not stopped by the constraints: %v", host, verify(host))
		}
		if _, err := a.Leaf(host); err == nil {
			t.Errorf("%s gets a leaf", host)
		}
	}
	for _, host := range []string{"localhost", "dev", "box.local", "box.home.arpa", "127.0.0.1", "::1", "192.168.1.20", "100.101.102.103", "fd00::1"} {
		if _, err := a.Leaf(host); errors.Join(err, verify(host)) != nil {
			t.Errorf("%s: %v, %v", host, err, verify(host))
		}
	}
}

func TestAnInstalledAuthorityIsNeverReplacedUnasked(t *testing.T) {
	dir := store.Dir(t.TempDir())
	first, err := Open(dir, nil)
	testkit.Must(t, err)
	second, err := Open(dir, []string{"box"})
	testkit.Must(t, err)
	if _, err := second.Leaf("box"); first.Fingerprint() != second.Fingerprint() || err == nil || !strings.Contains(err.Error(), File(dir)) {
		t.Errorf("a later name gives %v", err)
	}
	if info, err := os.Stat(dir.Join(keyFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v, %v", info, err)
	}
	testkit.Must(t, os.Remove(dir.Join(keyFile)))
	if _, err := Open(dir, nil); err == nil {
		t.Error("an authority with no key opens")
	}
	testkit.Must(t, os.Remove(File(dir)))
	third, err := Open(dir, []string{"box"})
	testkit.Must(t, err)
	_, err = third.Leaf("box")
	testkit.Must(t, err)
}
