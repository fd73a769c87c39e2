package federate

import (
	"context"
	"fmt"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/internal/transport/shm"
)

// connectFedPro is the Federate Protocol's equivalent of connectGRPC.
func (c *conn) connectFedPro(ctx, sessionCtx context.Context, password string) error {
	var client *fedpro.Client
	connector := c.stream.connector
	err := connector.connectFirst(ctx, func(ctx context.Context, first *connection) (err error) {
		dialer, port := fedpro.Dialer{Context: sessionCtx, OnWritable: c.stream.notify}, first.newPort()
		if connector.shouldResume(first) {
			dialer.Dial, dialer.Grace = connector.reconnectPort, resume.DefaultGrace
		} else if connector.isPaired && connector.tlsConfig == nil {
			port.DetachInput(first.input)
		}
		client, err = dialer.Open(ctx, port)
		return err
	})
	if err != nil {
		return err
	}
	c.startFedPro(sessionCtx, client)
	return c.lockAndCall(ctx, client.NewConnectCall(password), nil, nil)
}

func (c *conn) startFedPro(sessionCtx context.Context, client *fedpro.Client) {
	l := c.stream
	l.sender = client
	l.goroutines.Go(func() {
		<-sessionCtx.Done()
		client.Close()
	})
	if !client.IsDirect() {
		l.goroutines.Go(func() { c.readStream(client) })
		return
	}
	direct := &directLink{l, client, make(chan struct{}, 1)}
	c.link = direct
	l.goroutines.Go(func() { direct.watchSocket(sessionCtx) })
}

func (c *connection) newPort() *fedpro.Conn {
	port := fedpro.NewConn(c, c)
	port.SetTryWrite(c.Write)
	return port
}

func (d *connector) reconnectPort(ctx context.Context) (*fedpro.Conn, error) {
	c, err := d.reconnect(ctx)
	if err != nil {
		return nil, err
	}
	return c.newPort(), nil
}

// directLink is a link whose socket the waiting caller reads directly. A goroutine watches the socket only for blocked callers.
type directLink struct {
	*streamLink
	client        *fedpro.Client
	watchRequests chan struct{}
}

func (l *directLink) Read(p []byte) (int, error) {
	n, err := l.client.Read(p)
	if n > 0 {
		l.notifyLocked() // another goroutine may be waiting for this data
	}
	return n, wrapConnectionError(err)
}

func (l *directLink) Write(p []byte) (int, error) {
	n, err := l.streamLink.Write(p)
	return n, wrapConnectionError(err)
}

func wrapConnectionError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("connection to the RTI lost: %w", err)
}

func (l *directLink) wait(ctx context.Context, _ shm.WakeReason) error {
	initialCount := l.changeCount.Load()
	l.changed.L.Unlock()
	isReady := l.waiter.YieldUntil(func() bool { return l.changeCount.Load() != initialCount || l.client.Poll() })
	l.changed.L.Lock()
	if isReady || l.changeCount.Load() != initialCount {
		l.changed.Broadcast() // the socket no longer signals the data that Poll has consumed to blocked callers
		return nil
	}
	syncutil.Signal(l.watchRequests)
	l.blockUntilChange(ctx)
	return nil
}

func (l *directLink) watchSocket(sessionCtx context.Context) {
	for {
		select {
		case <-l.watchRequests:
			l.client.AwaitData()
			l.notify()
		case <-sessionCtx.Done():
			return
		}
	}
}
