package optimistic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync/pdes"
)

// link implements [pdes.Federation] on a federate. Each kernel subscribes to its own interaction class.
// An interaction without a batch is a hello message or, if a kernel sends it to itself, a wake-up.
type link[M any] struct {
	ctx   context.Context
	f     *federate.Federate
	rank  int
	peers []peer
	clock clock[M]

	rankParameter, batchParameter federate.Parameter
	port                          *pdes.Port[M] // nil until the kernel runs
	pendingBatches                [][]byte      // batches received while port is nil
	hasReceived                   bool
	err                           error
}

type peer struct {
	class  *federate.Class
	handle federate.Handle // 0 until the peer's hello arrives
}

// clock synchronizes a federate's logical time with its kernel.
type clock[M any] interface {
	// step processes the callbacks received so far, and reports whether the kernel's state changed.
	step(ctx context.Context, port pdes.Port[M]) (bool, error)
	close(ctx context.Context) error
}

func getClassName(rank int) string { return fmt.Sprint("Kernel.To", rank) }

func (l *link[M]) declareInterests() (err error) {
	for rank := range l.peers {
		if l.peers[rank].class, err = l.f.Publish(l.ctx, getClassName(rank)); errors.Is(err, exception.NameNotFound) {
			return fmt.Errorf("join with optimistic.WithKernel: %w", err)
		} else if err != nil {
			return err
		}
	}
	l.peers[l.rank].handle = l.f.Handle()
	var errs [4]error
	errs[0] = l.f.SetSpeculative(l.ctx, true)
	l.rankParameter, errs[1] = l.peers[0].class.Parameter("Rank")
	l.batchParameter, errs[2] = l.peers[0].class.Parameter("Parcel")
	_, errs[3] = l.f.Subscribe(l.ctx, getClassName(l.rank), l.receive)
	return errors.Join(errs[:]...)
}

// exchangeHellos sends a hello to every kernel and waits for theirs. A kernel that subscribes later gets a hello
// in reply to its own.
func (l *link[M]) exchangeHellos() (err error) {
	for rank := 0; rank < len(l.peers) && err == nil; rank++ {
		err = l.sendHello(rank)
	}
	isUnknown := func(p peer) bool { return p.handle == 0 }
	for err == nil && l.err == nil && slices.ContainsFunc(l.peers, isUnknown) {
		if err = l.f.Receive(l.ctx); err != nil {
			err = fmt.Errorf("waiting for kernel %d: %w", slices.IndexFunc(l.peers, isUnknown), err)
		}
	}
	return cmp.Or(err, l.err)
}

func (l *link[M]) sendHello(rank int) error {
	return l.f.Send(l.ctx, l.peers[rank].class, federate.Value{Parameter: l.rankParameter, Bytes: []byte{byte(l.rank)}})
}

func (l *link[M]) receive(in *federate.Interaction) {
	l.hasReceived = true
	switch batch, rank := in.Value(l.batchParameter), in.Value(l.rankParameter); {
	case l.err != nil:
	case len(batch) > 0 && l.port == nil:
		l.pendingBatches = append(l.pendingBatches, slices.Clone(batch))
	case len(batch) > 0:
		l.err = l.port.Deliver(batch)
	case len(rank) != 1 || int(rank[0]) >= len(l.peers):
		l.err = fmt.Errorf("a kernel of rank %d has joined, but this one expects %d kernels", rank, len(l.peers))
	case l.peers[rank[0]].handle == 0:
		l.peers[rank[0]].handle = in.Sender()
		l.err = l.sendHello(int(rank[0]))
	case l.peers[rank[0]].handle != in.Sender():
		l.err = fmt.Errorf("two kernels have the rank %d", rank[0])
	}
}

func (l *link[M]) Rank() (rank, kernels int) { return l.rank, len(l.peers) }

func (l *link[M]) Send(rank int, data []byte) error {
	return l.f.Send(l.ctx, l.peers[rank].class, federate.Value{Parameter: l.batchParameter, Bytes: data})
}

// Wake ignores a send error, because Exchange reports the same failure.
func (l *link[M]) Wake() { _ = l.sendHello(l.rank) }

func (l *link[M]) Exchange(ctx context.Context, port pdes.Port[M], wait bool) error {
	l.hasReceived = len(l.pendingBatches) > 0
	if l.port == nil {
		portCopy := port
		for l.port = &portCopy; len(l.pendingBatches) > 0 && l.err == nil; l.pendingBatches = l.pendingBatches[1:] {
			l.err = port.Deliver(l.pendingBatches[0])
		}
	}
	if err := l.f.Poll(); err != nil {
		return err
	}
	changed, err := l.clock.step(ctx, port)
	if err == nil && l.err == nil && wait && !changed && !l.hasReceived {
		if err = l.f.Receive(ctx); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	return cmp.Or(l.err, err)
}

// livenessCheckInterval is how often a kernel checks that the other kernels are still joined.
const livenessCheckInterval = 250 * time.Millisecond

// monitorPeers fails the run when a kernel has left. The failure is delayed by one interval, so that the kernel's
// last messages can be read.
func (l *link[M]) monitorPeers(fail func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	var monitor sync.WaitGroup
	monitor.Go(func() {
		var peerErr error
		for tick := time.Tick(livenessCheckInterval); ; peerErr = l.checkPeers(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if peerErr != nil {
				fail(peerErr)
			}
		}
	})
	return func() {
		cancel()
		monitor.Wait()
	}
}

func (l *link[M]) checkPeers(ctx context.Context) error {
	for rank := range l.peers {
		if _, err := l.f.NameOf(ctx, l.peers[rank].handle); errors.Is(err, exception.FederateHandleNotKnown) {
			return fmt.Errorf("kernel %d left the federation before the end", rank)
		} else if err != nil {
			return err // err may be the rejection of a send, which is reported only once
		}
	}
	return nil
}
