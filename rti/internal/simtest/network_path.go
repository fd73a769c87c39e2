package simtest

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"github.com/rtid/rtid/internal/transport/resume"
)

// networkPath is the network under one resumable stream.
type networkPath struct {
	sim               *simulation
	client, server    *streamPort
	partitionedUntil  time.Time
	partitionDuration time.Duration // in total
	datagrams         []func()
	delayedDatagrams  []func() // held until the simulation has more than timelineCount timelines
	timelineCount     int

	mu    sync.Mutex
	calls []*rpcCall
}

func newNetworkPath(w *simulation) *networkPath {
	p := &networkPath{sim: w, client: newStreamPort(w), server: newStreamPort(w)}
	w.goroutines.Go(p.dialStream)
	w.addTask(func() bool { return p.deliverPacket((*rpcCall).deliverUpstream) })
	w.addTask(func() bool { return p.deliverPacket((*rpcCall).deliverDownstream) })
	synctest.Wait()
	return p
}

func (p *networkPath) dialStream() {
	stream, err := resume.Dial(context.Background(), p.openStream, resume.DefaultGrace)
	if err == nil {
		_ = p.client.serveStream(context.Background(), stream)
		stream.Close()
		return
	}
	if !p.server.started.Load() {
		p.sim.goroutines.Go(func() { p.server.deliverResult(nil, err) })
	}
	p.client.deliverResult(nil, err)
}

func (p *networkPath) openStream(ctx context.Context) (grpc.ClientStream, error) {
	c := newCall(ctx, p)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, c)
	return clientStream{rpcCall: c}, nil
}

func (p *networkPath) isPartitioned() bool { return time.Now().Before(p.partitionedUntil) }

// startPartition holds all packets for a time, as TCP does.
func (p *networkPath) startPartition(duration time.Duration) {
	p.partitionDuration += duration
	if until := time.Now().Add(duration); until.After(p.partitionedUntil) {
		p.partitionedUntil = until
	}
}

// resetCalls drops all packets in flight. The server is notified only if notifyServer is set.
func (p *networkPath) resetCalls(notifyServer bool) {
	for _, c := range p.listActiveCalls() {
		c.resetCall()
		if notifyServer {
			synctest.Wait()
			c.stop()
		}
		synctest.Wait()
	}
}

func (p *networkPath) listActiveCalls() []*rpcCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = slices.DeleteFunc(p.calls, (*rpcCall).isFinished)
	return p.calls
}

// deliverPacket delivers one packet. An old call's packets may arrive after those of a new call.
func (p *networkPath) deliverPacket(direction func(*rpcCall) bool) bool {
	calls := p.listActiveCalls()
	if len(calls) == 0 || p.isPartitioned() {
		return false
	}
	first := p.sim.rand.IntN(len(calls))
	for i := range calls {
		if direction(calls[(first+i)%len(calls)]) {
			synctest.Wait()
			return true
		}
	}
	return false
}

// deliverDatagram delivers, delays or drops a random pending datagram.
func (p *networkPath) deliverDatagram() bool {
	w := p.sim
	if w.datagramMode && p.timelineCount < len(w.timelines) {
		p.datagrams, p.delayedDatagrams, p.timelineCount = append(p.datagrams, p.delayedDatagrams...), nil, len(w.timelines)
	}
	if len(p.datagrams) == 0 {
		return false
	}
	i := w.rand.IntN(len(p.datagrams))
	deliver := p.datagrams[i]
	p.datagrams = slices.Delete(p.datagrams, i, i+1)
	switch {
	case p.isPartitioned() || w.rand.IntN(5) == 0:
	case w.datagramMode && w.rand.IntN(2) == 0:
		p.delayedDatagrams = append(p.delayedDatagrams, deliver)
	default:
		w.counts["datagrams"]++
		if len(w.timelines) > 1 {
			w.counts["datagrams after a restore"]++
		}
		deliver()
		synctest.Wait()
	}
	return true
}

// streamPort adapts a blocking resumable stream to the port interface.
type streamPort struct {
	sim             *simulation
	started, isIdle atomic.Bool
	outgoing        chan []byte
	incoming        chan receiveResult
	cause           error
}

type receiveResult struct {
	batch []byte
	err   error
}

func newStreamPort(w *simulation) *streamPort {
	return &streamPort{sim: w, outgoing: make(chan []byte), incoming: make(chan receiveResult)}
}

func (p *streamPort) serveStream(_ context.Context, stream *resume.Stream) error {
	p.started.Store(true)
	p.sim.goroutines.Go(func() {
		for more := true; more; {
			batch, err := stream.Receive()
			more = p.deliverResult(slices.Clone(batch), err) && err == nil
		}
	})
	p.isIdle.Store(true)
	for batch := range p.outgoing {
		_ = stream.Send(batch) // Receive fails too
		p.isIdle.Store(true)
	}
	return p.cause
}

func (p *streamPort) deliverResult(batch []byte, err error) bool {
	select {
	case p.incoming <- receiveResult{batch, err}:
		return true
	case <-p.sim.closing:
		return false
	}
}

func (p *streamPort) isWritable() bool { return p.isIdle.Load() }

func (p *streamPort) putBatch(batch []byte) {
	p.isIdle.Store(false)
	p.outgoing <- batch
}

func (p *streamPort) getBatch() ([]byte, error) {
	select {
	case a := <-p.incoming:
		return a.batch, a.err
	default:
		return nil, nil
	}
}

func (p *streamPort) closeWithCause(cause error) {
	p.cause = cause
	close(p.outgoing)
}
