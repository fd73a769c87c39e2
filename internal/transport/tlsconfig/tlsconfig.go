// Package tlsconfig creates and loads the credentials with which hosts authenticate each other.
package tlsconfig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rtid/rtid/internal/base/textio"
)

// The files of a credentials directory. NodeFile and ClientFile each hold a certificate and its key.
const (
	AuthorityFile = "ca.pem"
	NodeFile      = "node.pem"
	ClientFile    = "client.pem"
	GossipFile    = "gossip.key"
)

// MaxFileBytes bounds a file of credentials. A bundle of all public CAs is a quarter of that size.
const MaxFileBytes = 1 << 20

const (
	// nodeName is the DNS name in every node certificate, instead of a host name, so that one certificate is valid on any host.
	nodeName = "node.rtid"
	lifetime = 5 * 365 * 24 * time.Hour
	// clockSkew lets a host whose clock is behind accept new credentials.
	clockSkew = 24 * time.Hour
)

// Create writes a new credentials directory. The CA's private key is discarded, so no further certificate can be issued.
func Create(dir string) error {
	ca, err := issueCertificate(&x509.Certificate{Subject: pkix.Name{CommonName: "rtid " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	if err != nil {
		return err
	}
	node, nodeErr := issueCertificate(&x509.Certificate{
		Subject: pkix.Name{CommonName: "node"}, DNSNames: []string{nodeName},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca)
	client, clientErr := issueCertificate(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "client"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca)
	if err := errors.Join(nodeErr, clientErr); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("credentials need a new folder: %w", err)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, AuthorityFile), ca.certificatePEM, 0o644),
		os.WriteFile(filepath.Join(dir, GossipFile), newGossipKey(), 0o600),
		os.WriteFile(filepath.Join(dir, TokenFile), []byte(rand.Text()+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, NodeFile), append(node.certificatePEM, node.keyPEM...), 0o600),
		os.WriteFile(filepath.Join(dir, ClientFile), append(client.certificatePEM, client.keyPEM...), 0o600))
}

type identity struct {
	template               *x509.Certificate
	key                    *ecdsa.PrivateKey
	certificatePEM, keyPEM []byte
}

// issueCertificate signs a certificate by issuer, or by itself if that is nil.
func issueCertificate(template *x509.Certificate, issuer *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().Add(lifetime)
	id := &identity{template: template, key: key}
	if issuer == nil {
		issuer = id
	}
	certificate, signErr := x509.CreateCertificate(rand.Reader, template, issuer.template, key.Public(), issuer.key)
	encodedKey, keyErr := x509.MarshalPKCS8PrivateKey(key)
	id.certificatePEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	id.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})
	return id, errors.Join(signErr, keyErr)
}

// LoadClient returns the configuration of a federate.
func LoadClient(dir string) (*tls.Config, error) {
	config, authority, err := loadConfig(dir, ClientFile)
	if err == nil {
		config.RootCAs, config.ServerName = authority, nodeName
	}
	return config, err
}

func loadConfig(dir, file string) (*tls.Config, *x509.CertPool, error) {
	path, authorityPath := filepath.Join(dir, file), filepath.Join(dir, AuthorityFile)
	keyPair, err := readKeyPair(path)
	if err != nil {
		return nil, nil, err
	}
	content, err := readPEM(authorityPath)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the credentials: %w", err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(content) {
		return nil, nil, fmt.Errorf("%s holds no certificate", authorityPath)
	}
	return &tls.Config{Certificates: []tls.Certificate{keyPair}, MinVersion: tls.VersionTLS13}, authority, nil
}

func readKeyPair(path string) (pair tls.Certificate, err error) {
	content, err := readPEM(path)
	if err == nil {
		pair, err = tls.X509KeyPair(content, content)
	}
	if err != nil {
		return pair, fmt.Errorf("reading the credentials %s: %w", path, err)
	}
	return pair, nil
}

// readPEM also accepts an indented block, as copied from a YAML file or an email.
func readPEM(path string) (content []byte, err error) {
	text, err := textio.ReadText(path, MaxFileBytes)
	for line := range strings.Lines(text) {
		content = append(content, strings.TrimLeft(line, " \t")...)
	}
	return content, err
}
