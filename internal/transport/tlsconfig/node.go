package tlsconfig

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rtid/rtid/internal/base/textio"
)

// gossipKeyBytes selects AES-256.
const gossipKeyBytes = 32

// Node holds a daemon's credentials. Printing it shows no secret.
type Node struct {
	dir    string
	config *tls.Config
}

// LoadNode reads a daemon's credentials in dir.
func LoadNode(dir string) (*Node, error) {
	config, authority, err := loadConfig(dir, NodeFile)
	if err != nil {
		return nil, err
	}
	config.ClientCAs, config.RootCAs = authority, authority
	return &Node{dir, config}, nil
}

// ServerConfig returns the configuration of a listener. It lets a client without a
// certificate finish the handshake, so that the daemon can report what is missing.
func (n *Node) ServerConfig() *tls.Config {
	config := n.config.Clone()
	config.ClientAuth = tls.VerifyClientCertIfGiven
	return config
}

// ClientConfig returns the configuration with which one node dials another.
func (n *Node) ClientConfig() *tls.Config {
	config := n.config.Clone()
	config.ServerName = nodeName
	return config
}

// LoadGossipKey reads the key that encrypts gossip. A daemon outside a cluster need not have one.
func (n *Node) LoadGossipKey() ([]byte, error) {
	path := filepath.Join(n.dir, GossipFile)
	text, err := textio.ReadText(path, MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("a cluster needs the gossip key that `rtid credentials` makes: %w", err)
	}
	key, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != gossipKeyBytes { // err would quote the file
		return nil, fmt.Errorf("%s holds no gossip key: it must have %d hexadecimal digits", path, 2*gossipKeyBytes)
	}
	return key, nil
}

func newGossipKey() []byte {
	key := make([]byte, gossipKeyBytes)
	_, _ = rand.Read(key) // never fails
	return append(hex.AppendEncode(nil, key), '\n')
}

// IsNode reports whether the other end proved that it is a node.
func IsNode(state tls.ConnectionState) bool {
	return len(state.VerifiedChains) > 0 && slices.Contains(state.VerifiedChains[0][0].DNSNames, nodeName)
}
