package rti

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Credentials are a node's credentials, from a directory that `rtid credentials` created.
type Credentials = tlsconfig.Node

// LoadCredentials reads the node's credentials in dir.
func LoadCredentials(dir string) (*Credentials, error) { return tlsconfig.LoadNode(dir) }

// Listen opens a TCP address for a server with no credentials. It must be on loopback; port 0 picks a free port.
func Listen(address string) (net.Listener, error) { return Config{}.Listen(address) }

// Listen opens a TCP address, if a server with this configuration may serve it.
func (c Config) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := c.checkAddress(resolved); err != nil {
		return nil, err
	}
	return net.Listen("tcp", resolved.String())
}

func (c Config) checkAddress(address net.Addr) error {
	if i := slices.IndexFunc(c.PlainFrom, func(p netip.Prefix) bool { return p.Bits() < 1 }); i >= 0 {
		return fmt.Errorf("plain text cannot be opened to %v: name the addresses that may use it", c.PlainFrom[i])
	}
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && c.Credentials == nil && len(c.PlainFrom) == 0 {
		return fmt.Errorf("listening on %v needs credentials, because it is open to other hosts: make them with `rtid credentials`, or use 127.0.0.1:%d", tcp, tcp.Port)
	}
	return nil
}

// nodeMethodPrefix is the prefix of every node-to-node gRPC method.
const nodeMethodPrefix = "/rtid.node.v1."

// clientInfo describes the peer of a connection.
type clientInfo struct {
	address  net.Addr
	tlsState *tls.ConnectionState // nil for plain text
}

func (c clientInfo) isLocal() bool {
	tcp, isTCP := c.address.(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}

func (c clientInfo) hasCertificate() bool {
	return c.tlsState != nil && len(c.tlsState.VerifiedChains) > 0
}

// isTrusted reports whether client is on this host, has a certificate or is listed in PlainFrom.
func (c Config) isTrusted(client clientInfo) bool {
	return client.isLocal() || client.hasCertificate() || slices.ContainsFunc(c.PlainFrom, func(p netip.Prefix) bool { return p.Contains(client.getIP()) })
}

func (c clientInfo) getIP() netip.Addr {
	return c.address.(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
}

func (c clientInfo) formatCredentialsError() string {
	return fmt.Sprintf("a client at %v needs credentials: set RTID_CREDENTIALS to a folder with this RTI's %s and %s", c.getIP(), tlsconfig.AuthorityFile, tlsconfig.ClientFile)
}

// authorizeCall rejects an untrusted client's gRPC call before its message is read. Health checks need no authorization.
func (c Config) authorizeCall(ctx context.Context, call *tap.Info) (context.Context, error) {
	remote, _ := peer.FromContext(ctx)
	tlsInfo, _ := remote.AuthInfo.(credentials.TLSInfo)
	client := clientInfo{remote.Addr, &tlsInfo.State}
	if strings.HasPrefix(call.FullMethodName, nodeMethodPrefix) {
		return ctx, c.authorizeNode(client.isLocal(), tlsInfo)
	}
	if c.isTrusted(client) || call.FullMethodName == grpc_health_v1.Health_Check_FullMethodName {
		return ctx, nil
	}
	return ctx, status.Error(codes.Unauthenticated, client.formatCredentialsError())
}

// canConnect reports whether client is trusted, or can present a password over TLS.
func (c Config) canConnect(client clientInfo) bool {
	return c.isTrusted(client) || c.Password.isRequired() && client.tlsState != nil
}

// authorizeFedPro is authorizeCall for the Federate Protocol's connect call.
func (c Config) authorizeFedPro(client clientInfo, presented *pb.Credentials) error {
	switch {
	case !c.canConnect(client):
		return exception.Unauthorized.Errorf("%s; or ask the operator for a password and TLS, or for --plain-from", client.formatCredentialsError())
	case c.Password.isRequired() && !client.hasCertificate():
		return c.Password.checkCredentials(presented)
	}
	return nil
}

// authorizeNode is stricter than authorizeCall, because a node can act on behalf of any federate.
func (c Config) authorizeNode(local bool, tlsInfo credentials.TLSInfo) error {
	if tlsconfig.IsNode(tlsInfo.State) || local && c.Credentials == nil {
		return nil
	}
	return status.Errorf(codes.PermissionDenied, "only a node of this cluster may make this call: it needs the cluster's %s", tlsconfig.NodeFile)
}
