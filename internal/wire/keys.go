package wire

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"time"
)

// serverName stands in every certificate: holding the cluster's key is the only identity there is.
const serverName = "hrun"

// Keys are a cluster's secret. Both ends of every connection must hold them.
type Keys struct {
	Certificate []byte
	Seed        []byte
}

// NewKeys makes a fresh key with a self-signed certificate.
func NewKeys() (Keys, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Keys{}, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{serverName},
		// The key ends with its cluster; dates would only let a node's wrong clock break it.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return Keys{Certificate: certificate, Seed: private.Seed()}, err
}

// A Network makes connections within one cluster.
type Network struct {
	tls *tls.Config
}

// Network trusts these keys and nothing else.
func (k Keys) Network() (*Network, error) {
	certificate, err := x509.ParseCertificate(k.Certificate)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &Network{tls: &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{k.Certificate}, PrivateKey: ed25519.NewKeyFromSeed(k.Seed)}},
		RootCAs:                     trusted,
		ClientCAs:                   trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  serverName,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}}, nil
}
