package view

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"agentd/lib/authority"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

// getSecurely asks the viewer for its authority under a host name, trusting only the authority in dir.
func getSecurely(t *testing.T, viewer testkit.Viewer, host string, dir store.Dir) (string, error) {
	trusted, err := os.ReadFile(authority.File(dir))
	testkit.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted)
	client := http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, ForceAttemptHTTP2: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", viewer.Address) },
	}}
	request, _ := http.NewRequest(http.MethodGet, "https://"+host+"/authority.crt", nil)
	request.Header.Set("Authorization", "Bearer "+viewer.Token)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestEachPermittedHostGetsALeaf(t *testing.T) {
	world := testkit.NewWorld(t)
	world.Run("agent-config", "set", "tls", "on")
	world.Run("agent-config", "set", "hosts", "Box, agent.example.com")
	viewer := world.Viewer("127.0.0.1:0")
	world.Run("agent-config", "set", "hosts", "Box, agent.example.com, later.local:7717, 192.168.7.7")
	installed, _ := os.ReadFile(authority.File(world.State))
	for host, trusted := range map[string]bool{
		"127.0.0.1": true, "localhost": true, "box": true, "later.local": true, "192.168.7.7": true, "unlisted.local": false, "agent.example.com": false,
	} {
		if body, err := getSecurely(t, viewer, host, world.State); (err == nil) != trusted || (trusted && body != string(installed)) {
			t.Errorf("%s: %v, %s", host, err, body)
		}
	}
}

func TestTheUsersCertificateCanBeRenewedInPlace(t *testing.T) {
	world := testkit.NewWorld(t)
	renew := func() store.Dir {
		dir := store.Dir(t.TempDir())
		issuer, err := authority.Open(dir, nil)
		testkit.Must(t, err)
		leaf, err := issuer.Leaf("localhost")
		testkit.Must(t, err)
		key, _ := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
		world.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Leaf.Raw})))
		world.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
		return dir
	}
	issuer := renew()
	world.Run("agent-config", "set", "tls_cert", "cert.pem")
	world.Run("agent-config", "set", "tls_key", "~/work/key.pem")
	viewer := world.Viewer("127.0.0.1:0")
	for _, step := range []func(){func() {}, func() { issuer = renew() }, func() { world.Write("key.pem", "half written") }} {
		step()
		if body, err := getSecurely(t, viewer, "localhost", issuer); err != nil || !strings.Contains(body, "no certificate authority") {
			t.Errorf("%v, %s", err, body)
		}
	}
}
