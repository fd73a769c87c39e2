package simtest

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/wire"
)

// rpcCall simulates one gRPC stream, on a connection of its own.
type rpcCall struct {
	path           *networkPath
	client, server context.Context
	stop           context.CancelFunc // ends the server's context
	up, down       packetQueue
	opened, broken bool
	// The trailer that the server will send, and the one that the client received.
	trailer, receivedTrailer metadata.MD
}

// packet is a message, a header, or the end with its trailer.
type packet struct {
	message  []byte
	metadata metadata.MD
	end      error
}

// packetQueue is one direction of a call.
type packetQueue struct {
	mu                sync.Mutex
	inFlight, arrived []packet
	arrivalSignal     chan struct{}
}

var errReset = status.Error(codes.Unavailable, "connection reset by peer")

func newCall(ctx context.Context, p *networkPath) *rpcCall {
	c := &rpcCall{path: p, client: ctx, up: packetQueue{arrivalSignal: make(chan struct{}, 1)}, down: packetQueue{arrivalSignal: make(chan struct{}, 1)}}
	request, _ := metadata.FromOutgoingContext(ctx)
	c.server, c.stop = context.WithCancel(metadata.NewIncomingContext(context.Background(), request))
	return c
}

func (c *rpcCall) isFinished() bool { return c.broken || !c.opened && c.client.Err() != nil }

func (c *rpcCall) deliverUpstream() bool {
	switch w := c.path.sim; {
	case c.client.Err() != nil:
		c.broken = true
		c.stop()
	case !c.opened:
		c.opened = true
		if c.path.server.started.Load() {
			w.counts["resumes"]++
		}
		w.goroutines.Go(c.serveCall)
	default:
		return c.up.deliverPacket()
	}
	return true
}

func (c *rpcCall) deliverDownstream() bool { return c.client.Err() == nil && c.down.deliverPacket() }

func (c *rpcCall) serveCall() {
	defer c.stop()
	err := c.path.sim.table.Serve(serverStream{rpcCall: c}, c.path.server.serveStream)
	c.down.sendPacket(packet{end: cmp.Or(err, io.EOF), metadata: c.trailer})
}

func (c *rpcCall) resetCall() {
	c.broken = true
	c.down.mu.Lock()
	c.down.inFlight = []packet{{end: errReset}}
	c.down.mu.Unlock()
	c.down.deliverPacket()
}

func (l *packetQueue) sendPacket(p packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight = append(l.inFlight, p)
}

func (l *packetQueue) deliverPacket() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inFlight) == 0 {
		return false
	}
	l.arrived, l.inFlight = append(l.arrived, l.inFlight[0]), l.inFlight[1:]
	syncutil.Signal(l.arrivalSignal)
	return true
}

func (l *packetQueue) receivePacket(ctx context.Context) packet {
	for ctx.Err() == nil {
		if p, ok := l.dequeue(); ok {
			return p
		}
		select {
		case <-l.arrivalSignal:
		case <-ctx.Done():
		}
	}
	return packet{end: status.FromContextError(ctx.Err()).Err()}
}

// dequeue leaves a final packet in the queue, for every later reader.
func (l *packetQueue) dequeue() (p packet, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.arrived) == 0 {
		return p, false
	}
	p = l.arrived[0]
	if p.end == nil {
		l.arrived = l.arrived[1:]
	}
	return p, true
}

func (l *packetQueue) sendMessage(m any) error {
	l.sendPacket(packet{message: slices.Clone(*m.(*wire.Batch))})
	return nil
}

func (p packet) copyTo(m any) error {
	*m.(*wire.Batch) = p.message
	return p.end
}

type clientStream struct {
	grpc.ClientStream
	*rpcCall
}

func (s clientStream) Context() context.Context { return s.client }
func (s clientStream) SendMsg(m any) error      { return s.up.sendMessage(m) }
func (s clientStream) Trailer() metadata.MD     { return s.receivedTrailer }
func (s clientStream) Header() (metadata.MD, error) {
	return s.down.receivePacket(s.client).metadata, nil
}

func (s clientStream) RecvMsg(m any) error {
	p := s.down.receivePacket(s.client)
	s.receivedTrailer = p.metadata
	return p.copyTo(m)
}

func (s clientStream) CloseSend() error {
	s.up.sendPacket(packet{end: io.EOF})
	return nil
}

type serverStream struct {
	grpc.ServerStream
	*rpcCall
}

func (s serverStream) Context() context.Context       { return s.server }
func (s serverStream) SendMsg(m any) error            { return s.down.sendMessage(m) }
func (s serverStream) RecvMsg(m any) error            { return s.up.receivePacket(s.server).copyTo(m) }
func (s serverStream) SetTrailer(trailer metadata.MD) { s.trailer = trailer }

func (s serverStream) SendHeader(header metadata.MD) error {
	s.down.sendPacket(packet{metadata: header})
	return nil
}
