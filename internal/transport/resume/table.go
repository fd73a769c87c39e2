package resume

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// minTokenBytes is the length of 128 random bits in base 32.
const minTokenBytes = 26

var (
	errShutDown        = status.Error(codes.Unavailable, "the server is shutting down")
	errUnknownSession  = status.Error(codes.NotFound, "the server does not know this session: it restarted, or the grace ran out")
	errDropped         = status.Error(codes.Unavailable, "the link was given up")
	errInvalidMetadata = status.Error(codes.InvalidArgument, "the metadata for resuming is malformed")
)

// Table holds a server's sessions.
type Table struct {
	// OnResume, if set before the first Serve, is called with the client's address after each resume.
	OnResume func(from net.Addr)

	grace      time.Duration
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
}

// session stays in the table for a grace period after it ends, in case its last batches were lost with a link.
type session struct {
	*Stream
	evict   context.CancelFunc
	attempt int // the latest; the table's lock guards it
}

// NewTable returns a table whose sessions end once nothing has arrived from their client for grace.
func NewTable(grace time.Duration) *Table {
	t := &Table{grace: grace, sessions: map[string]*session{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// Close ends every resumable session, and waits for its handler to return.
func (t *Table) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.goroutines.Wait()
}

// Serve is the body of a gRPC handler. A new session runs handler, which outlives
// disconnects and whose result the client gets. A stream that resumes is attached to its
// session. A client that does not request resumption is served on this stream alone.
func (t *Table) Serve(stream grpc.ServerStream, handler func(ctx context.Context, s *Stream) error) error {
	token := firstOrEmpty(metadata.ValueFromIncomingContext(stream.Context(), tokenKey))
	if token == "" {
		return servePassthrough(stream, handler)
	}
	attempt, err := strconv.Atoi(firstOrEmpty(metadata.ValueFromIncomingContext(stream.Context(), attemptKey)))
	if err != nil || len(token) < minTokenBytes {
		return errInvalidMetadata
	}
	l := &link{messageStream: stream}
	// The reader, not the stream's context, reports a disconnect: frames and the client's close may still be unread.
	l.ctx, l.cancel = context.WithCancel(context.Background())
	defer l.cancel()
	s, err := t.attachStream(stream, l, token, attempt, handler)
	if err != nil {
		return err
	}
	if attempt > 0 && t.OnResume != nil {
		t.OnResume(getPeer(stream.Context()).Addr)
	}
	<-l.ctx.Done()
	return s.getFinalStatus(stream, l)
}

func (t *Table) attachStream(stream grpc.ServerStream, l *link, token string, attempt int, handler func(context.Context, *Stream) error) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[token]
	switch {
	case t.ctx.Err() != nil:
		return nil, errShutDown
	case s == nil && attempt != 0:
		return nil, errUnknownSession
	case s == nil:
		s = t.startSession(stream.Context(), token, handler)
	case attempt <= s.attempt: // superseded by a later attempt
		return nil, errDropped
	}
	s.attempt = attempt
	_ = stream.SendHeader(metadata.Pairs(graceKey, t.grace.String())) // the reader gets any failure
	l.isTerminal, l.closeSend = s.handleClientClose, l.cancel
	s.withLock(func() { s.attachLink(l) })
	return s, nil
}

func (t *Table) startSession(ctx context.Context, token string, handler func(context.Context, *Stream) error) *session {
	ctx, stream := newStream(ctx, t.grace)
	retentionCtx, evict := context.WithCancel(t.ctx)
	s := &session{Stream: stream, evict: evict}
	s.close = func() { s.finish(nil) }
	t.sessions[token] = s
	t.goroutines.Go(func() { s.finish(handler(ctx, stream)) })
	t.goroutines.Go(func() {
		defer evict()
		s.monitorLiveness(retentionCtx, func(time.Duration) {})
		t.removeSession(token, s)
		s.goroutines.Wait()
	})
	return s
}

func (t *Table) removeSession(token string, s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sessions, token)
	s.withLock(func() { s.abort(errShutDown) })
}

func (s *session) finish(err error) { s.withLock(func() { s.setError(cmp.Or(err, io.EOF)) }) }

// handleClientClose is a link's isTerminal. Only a client that closes deliberately ends its half of the stream.
func (s *session) handleClientClose(err error) bool {
	if !errors.Is(err, io.EOF) {
		return false
	}
	s.setError(err)
	s.evict()
	return true
}

// getFinalStatus returns the status of a gRPC stream whose link has ended.
func (s *session) getFinalStatus(stream grpc.ServerStream, l *link) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLink(l)
	if s.err == nil {
		return errDropped
	}
	stream.SetTrailer(metadata.Pairs(endKey, "1"))
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}
