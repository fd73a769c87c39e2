// Package faultnet has a TCP proxy and an IP tunnel with which tests break or slow a link.
package faultnet

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rtid/rtid/test/testutil"
)

// Proxy forwards connections to one address.
type Proxy struct {
	listener   net.Listener
	goroutines sync.WaitGroup

	mu         sync.Mutex
	target     string
	pairs      []*connectionPair
	blackHoled bool
	shape      Shape
}

type connectionPair struct {
	client, server net.Conn
	blackHoled     atomic.Bool
}

// New starts a proxy that lasts as long as the test.
func New(t testing.TB, target string) *Proxy {
	listener := testutil.ListenLoopback()
	p := &Proxy{listener: listener, target: target}
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.forward(client)
		}
	}()
	t.Cleanup(func() {
		p.StopListening()
		<-accepting
		p.CloseConnections()
		p.goroutines.Wait()
	})
	return p
}

// Address is where the proxy listens.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// SetTarget forwards later connections to target.
func (p *Proxy) SetTarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// SetShape applies to each direction of later connections.
func (p *Proxy) SetShape(shape Shape) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shape = shape
}

// StopListening closes the listener, so later connections are refused.
func (p *Proxy) StopListening() { _ = p.listener.Close() }

// CloseConnections closes every connection.
func (p *Proxy) CloseConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.pairs {
		c.close()
	}
	p.pairs = nil
}

// BlackHole permanently drops the data of every open connection, and of those accepted before Restore.
func (p *Proxy) BlackHole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blackHoled = true
	for _, c := range p.pairs {
		c.blackHoled.Store(true)
	}
}

// Restore lets new connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blackHoled = false
}

func (p *Proxy) forward(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	c := &connectionPair{client: client, server: server}
	c.blackHoled.Store(p.blackHoled)
	p.pairs = append(p.pairs, c)
	shape := p.shape
	p.goroutines.Go(func() { c.copy(client, server, shape) })
	p.goroutines.Go(func() { c.copy(server, client, shape) })
}

func (c *connectionPair) copy(to, from net.Conn, shape Shape) {
	shape.forward(from, shape.getChunkBytes(), func(chunk []byte) {
		if !c.blackHoled.Load() {
			_, _ = to.Write(chunk) // the other direction's read meets the same failure
		}
	})
	if !c.blackHoled.Load() {
		c.close()
	}
}

func (c *connectionPair) close() {
	_ = c.client.Close()
	_ = c.server.Close()
}
