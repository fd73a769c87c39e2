package tcp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// warningInterval is the minimum time between two warnings of one listener.
const warningInterval = 10 * time.Second

// ListenConfig holds a listener's settings.
type ListenConfig struct {
	// MaxConnections bounds the open connections. Further clients wait in the kernel's backlog.
	MaxConnections int
	// PeerTimeout is how long another host's kernel may fail to respond before its connection is closed.
	PeerTimeout time.Duration
	// Logger is warned while connections cannot be accepted.
	Logger *slog.Logger
}

// Listen configures the connections that inner accepts. Their readers yield only when their [readCounter] allows it.
func Listen(inner net.Listener, config ListenConfig) net.Listener {
	l := &listener{Listener: inner, config: config, slots: semaphore.NewWeighted(int64(config.MaxConnections))}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

type listener struct {
	net.Listener
	config   ListenConfig
	slots    *semaphore.Weighted
	ctx      context.Context
	cancel   func()
	warnedAt time.Time // only the goroutine that accepts uses it
}

func (l *listener) Accept() (net.Conn, error) {
	if !l.slots.TryAcquire(1) {
		l.logWarning("limit", l.config.MaxConnections, "cause", "too many connections")
		if l.slots.Acquire(l.ctx, 1) != nil {
			return nil, net.ErrClosed
		}
	}
	release := sync.OnceFunc(func() { l.slots.Release(1) })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		if !errors.Is(err, net.ErrClosed) { // gRPC retries EMFILE and ENFILE without reporting them
			l.logWarning("cause", err)
		}
		return nil, err
	}
	return &acceptedConn{configureConn(conn, false, l.config.PeerTimeout), release}, nil
}

func (l *listener) logWarning(attributes ...any) {
	if l.ctx.Err() == nil && time.Since(l.warnedAt) >= warningInterval {
		l.warnedAt = time.Now()
		l.config.Logger.With("address", l.Addr()).Warn("cannot accept connections", attributes...)
	}
}

func (l *listener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

// acceptedConn frees its slot in the listener when it is closed.
type acceptedConn struct {
	net.Conn
	release func()
}

func (c *acceptedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
