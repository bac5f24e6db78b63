package view

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"

	"agentd/lib/authority"
	"agentd/lib/config"
)

type certificateFor func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// TLS returns what the settings ask for, which is nil for plain HTTP. tell gets what the user should know.
func (s *Server) TLS(cfg *config.Config, tell func(format string, args ...any)) (*tls.Config, error) {
	var choose certificateFor
	var err error
	switch chain, key := cfg.Get(config.TLSCert), cfg.Get(config.TLSKey); {
	case !cfg.ServesTLS():
		return nil, nil
	case chain != "":
		choose, err = ownCertificate(config.Absolute(".", chain), config.Absolute(".", cmp.Or(key, chain)))
	case key != "":
		err = errors.New("tls_key is set, but not tls_cert; name the certificate too")
	default:
		choose, err = s.generatedCertificates(cfg, tell)
	}
	return &tls.Config{GetCertificate: choose, NextProtos: []string{"h2", "http/1.1"}}, err
}

// ownCertificate reads the files for each connection, so that a renewal needs no restart.
func ownCertificate(chain, key string) (certificateFor, error) {
	first, err := tls.LoadX509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use the certificate %s with the key %s: %w; tls_cert and tls_key name PEM files", chain, key, err)
	}
	var lastGood atomic.Pointer[tls.Certificate] // serves while only one of the two files has been replaced
	lastGood.Store(&first)
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if pair, err := tls.LoadX509KeyPair(chain, key); err == nil {
			lastGood.Store(&pair)
		}
		return lastGood.Load(), nil
	}, nil
}

func (s *Server) generatedCertificates(cfg *config.Config, tell func(string, ...any)) (certificateFor, error) {
	signer, err := authority.Open(cfg.Dir, s.hostNames(cfg))
	if err != nil {
		return nil, err
	}
	tell("have each device trust %s, which is also served at /authority.crt; its SHA-256 is %s", authority.File(cfg.Dir), signer.Fingerprint())
	for _, host := range s.hostNames(cfg) {
		if _, err := signer.Leaf(host); err != nil {
			tell("%v", err)
		}
	}
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		cfg, err := s.source.Read()
		if err != nil {
			return nil, err
		}
		if name := hostOf(hello.ServerName); slices.Contains(s.hostNames(cfg), name) {
			return signer.Leaf(name)
		}
		// A client that dials an address sends no name, and behind NAT it dialled one of those listed.
		// One with an unknown name gets this leaf too, and past its warning is told of the hosts setting.
		addresses := append(s.hostNames(cfg), "127.0.0.1", "::1", hostOf(hello.Conn.LocalAddr().String()))
		return signer.Leaf(slices.DeleteFunc(addresses, func(host string) bool {
			_, err := signer.Leaf(host)
			return err != nil || net.ParseIP(host) == nil
		})...)
	}, nil
}

func (s *Server) authority(w http.ResponseWriter, _ *http.Request) error {
	certificate, err := os.ReadFile(authority.File(s.source.Dir))
	if err != nil {
		return &problem{http.StatusNotFound, "There is no certificate authority. agent-view --tls makes one."}
	}
	// With this type and no attachment, iOS offers to install it.
	w.Header().Set("Content-Type", "application/x-x509-ca-cert")
	_, _ = w.Write(certificate) // the client has gone
	return nil
}
