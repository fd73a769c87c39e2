package cluster

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

// maxBindAttempts allows retries when a free TCP port is in use for UDP.
const maxBindAttempts = 10

var (
	errPlaintext = errors.New("a cluster that goes beyond loopback needs credentials: make them with `rtid credentials`")
	errLoopback  = errors.New("this node is on loopback, where other hosts cannot reach it: listen on an address that they reach")
)

// transport is memberlist's transport, with connections that are closed when the node stops.
type transport struct {
	*memberlist.NetTransport
	node *Node
	host net.IP
}

func isUnspecified(ip net.IP) bool { return ip == nil || ip.IsUnspecified() }

func (n *Node) openTransport(logger *log.Logger) (*transport, error) {
	bind, err := net.ResolveTCPAddr("tcp", n.config.Gossip)
	if err != nil {
		return nil, fmt.Errorf("the gossip address: %w", err)
	}
	if !bind.IP.IsLoopback() && n.config.Credentials == nil {
		return nil, fmt.Errorf("gossip on %v: %w", bind, errPlaintext)
	}
	if isUnspecified(bind.IP) {
		bind.IP = net.IPv4zero
	}
	for attempt := 1; ; attempt++ {
		inner, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{bind.IP.String()}, BindPort: bind.Port, Logger: logger})
		if err == nil {
			return &transport{inner, n, bind.IP}, nil
		}
		if bind.Port != 0 || attempt == maxBindAttempts {
			return nil, fmt.Errorf("gossip on %v: %w", bind, err)
		}
	}
}

// checkDialAddress keeps plain text on this host.
func (n *Node) checkDialAddress(address string) error {
	if n.config.Credentials == nil && !isLoopback(address) {
		return errPlaintext
	}
	return nil
}

func isLoopback(address string) bool {
	to, _ := netip.ParseAddrPort(address)
	return to.Addr().IsLoopback()
}

// findSourceAddress returns this host's address on the route to one of the nodes, or nil. No packet is sent.
func findSourceAddress(nodes []string) net.IP {
	for _, node := range nodes {
		if _, _, err := net.SplitHostPort(node); err != nil {
			node = net.JoinHostPort(node, "7946")
		}
		if conn, err := net.DialTimeout("udp4", node, minExchangeTimeout); err == nil {
			host := conn.LocalAddr().(*net.UDPAddr).IP
			_ = conn.Close()
			if !host.IsLoopback() {
				return host
			}
		}
	}
	return nil
}

func (t *transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if err := t.node.checkDialAddress(to.Addr); err != nil {
		return nil, err
	}
	if t.host.IsLoopback() && !isLoopback(to.Addr) {
		return nil, errLoopback
	}
	ctx := t.node.tasks.ctx
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", to.Addr)
	if err != nil {
		return nil, err
	}
	return cancellableConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
}

type cancellableConn struct {
	net.Conn
	stopCancel func() bool
}

func (c cancellableConn) Close() error {
	c.stopCancel()
	return c.Conn.Close()
}
