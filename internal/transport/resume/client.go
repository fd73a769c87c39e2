package resume

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
)

// The metadata of a session's gRPC streams.
const (
	tokenKey   = "rtid-resume-token"   // request: the secret that names the session
	attemptKey = "rtid-resume-attempt" // request: 0 starts a session, and each later stream has a higher one
	graceKey   = "rtid-resume-grace"   // header: the server's grace, which governs both ends
	endKey     = "rtid-resume-end"     // trailer: the status is the session's, and not just this stream's
)

const (
	// retryInterval separates attempts that fail at once.
	retryInterval = 50 * time.Millisecond
	// closeTimeout is how long Close waits for the server to confirm, beyond two round trips.
	closeTimeout = 500 * time.Millisecond
)

var errClosed = status.Error(codes.Canceled, "the session was closed")

type client struct {
	*Stream
	ctx     context.Context // ends with the session
	open    func(context.Context) (grpc.ClientStream, error)
	token   string
	attempt int
}

// Dial starts a session, which lasts until ctx ends or Close. It calls open again
// after each drop; the context that open gets ends when that stream is abandoned.
// grace only limits the wait for the server's first response, which carries the server's own grace period.
//
// Close waits briefly for the server to confirm, so call it before closing the connection.
func Dial(ctx context.Context, open func(ctx context.Context) (grpc.ClientStream, error), grace time.Duration) (*Stream, error) {
	c := &client{open: open, token: rand.Text()}
	c.ctx, c.Stream = newStream(ctx, grace)
	l := c.newLink()
	stop := context.AfterFunc(ctx, l.cancel)
	serverGrace, err := c.connect(l)
	stop()
	if err != nil {
		l.cancel()
		c.cancel(err)
		return nil, err
	}
	c.timeouts.Grace = serverGrace
	c.start(ctx, l)
	return c.Stream, nil
}

func (c *client) start(ctx context.Context, l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attachLink(l)
	c.goroutines.Go(func() { c.monitorLiveness(c.ctx, c.onIdle) })
	c.goroutines.Go(func() { c.reconnectLoop(l) })
	shutdown := sync.OnceFunc(c.shutdown)
	stop := context.AfterFunc(ctx, shutdown)
	c.close = func() {
		stop()
		shutdown()
	}
}

// onIdle drops an idle link, because a new connection recovers sooner than TCP's retransmission backoff.
func (c *client) onIdle(idleTime time.Duration) {
	if idleTime >= c.timeouts.Idle() {
		c.dropLink(c.link)
	}
}

// newLink returns a link whose context outlives the session, so that the link can still send the close.
func (c *client) newLink() *link {
	l := &link{}
	l.ctx, l.cancel = context.WithCancel(context.WithoutCancel(c.ctx))
	return l
}

// connect opens l's stream, measures the round-trip time, and returns the server's grace.
func (c *client) connect(l *link) (time.Duration, error) {
	stream, err := c.open(metadata.AppendToOutgoingContext(l.ctx, tokenKey, c.token, attemptKey, strconv.Itoa(c.attempt)))
	if err != nil {
		return 0, err
	}
	l.messageStream = stream
	l.isTerminal = func(err error) bool { return len(stream.Trailer()[endKey]) > 0 || !isTransient(err) }
	l.closeSend = func() { _ = stream.CloseSend() }
	defer time.AfterFunc(c.timeouts.Grace, l.cancel).Stop()
	requestedAt := time.Now()
	header, _ := stream.Header()
	if grace, err := time.ParseDuration(firstOrEmpty(header[graceKey])); err == nil && grace > 0 {
		c.withLock(func() { c.timeouts.RoundTrip = time.Since(requestedAt) })
		return grace, nil
	}
	if err := stream.RecvMsg(new(wire.Batch)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return 0, status.Error(codes.Unimplemented, "the server does not resume sessions")
}

func (c *client) reconnectLoop(l *link) {
	for l != nil {
		select {
		case <-l.ctx.Done():
		case <-c.ctx.Done():
		}
		l = c.replaceLink()
	}
}

// replaceLink returns an attached link, or nil once the session has ended.
func (c *client) replaceLink() *link {
	for droppedAt := time.Now(); c.ctx.Err() == nil; syncutil.Sleep(c.ctx, retryInterval) {
		l := c.newLink()
		if c.reconnect(l, c.timeouts.Attempt(time.Since(droppedAt))) {
			return l
		}
		l.cancel()
	}
	return nil
}

func (c *client) reconnect(l *link, timeout time.Duration) (attached bool) {
	defer time.AfterFunc(timeout, l.cancel).Stop()
	defer context.AfterFunc(c.ctx, l.cancel)()
	c.attempt++
	_, err := c.connect(l)
	c.mu.Lock()
	defer c.mu.Unlock()
	attached = err == nil && c.err == nil
	if attached {
		c.attachLink(l)
	} else if err != nil && (!isTransient(err) || refusedOnLoopback.MatchString(err.Error())) {
		c.abort(err)
	}
	return attached
}

func (c *client) shutdown() {
	var l *link
	var timeout time.Duration
	c.withLock(func() {
		c.setError(errClosed)
		l, timeout = c.link, closeTimeout+2*c.timeouts.RoundTrip
	})
	if l != nil {
		defer time.AfterFunc(timeout, l.cancel).Stop()
		<-l.ctx.Done()
		c.withLock(func() { c.dropLink(l) })
	}
	c.goroutines.Wait()
}

// isTransient reports whether err may be a network failure, and not the server's response.
func isTransient(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Internal:
		return true
	case codes.Unknown:
		return !errors.Is(err, io.EOF)
	}
	return false
}

// refusedOnLoopback shows that the server has exited. A refusal by another host may come from a firewall, and be temporary.
// gRPC keeps only the text of a dial's error.
var refusedOnLoopback = regexp.MustCompile(`dial tcp (127\.|\[::1\]).*(connection|actively) refused`)

func firstOrEmpty(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
