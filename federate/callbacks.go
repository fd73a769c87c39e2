package federate

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// Receive waits for a callback, and then runs all the callbacks that it has read. If a save or restore starts,
// Receive runs callbacks until that operation ends.
// A constrained federate receives messages only while it advances, unless it has enabled asynchronous delivery.
func (f *Federate) Receive(ctx context.Context) error {
	c := &f.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	dequeuedCount := c.dequeuedCount
	if err := f.awaitStartBarrier(ctx); err != nil {
		return err
	}
	return f.receiveBetweenSteps(ctx, func() bool { return c.dequeuedCount != dequeuedCount && c.callbackBytes == 0 })
}

// maxPollBytes limits how much Poll reads, so that a fast sender cannot prevent Poll from returning.
const maxPollBytes = 1 << 20

// Poll runs the callbacks that have arrived, up to about 1 MiB, without waiting. Poll returns an error if the connection is lost.
func (f *Federate) Poll() error {
	c := &f.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write()
	hasRead := false
	for c.read() {
		hasRead = true
		if c.callbackBytes >= maxPollBytes {
			break
		}
	}
	if err := f.receiveUntil(context.Background(), func() bool { return c.callbackBytes == 0 }); err != nil || hasRead {
		return err
	}
	return c.lostErr
}

var errNestedReceive = exception.CallNotAllowedFromWithinCallback.Errorf("another call is already running this federate's handlers")

// receiveUntil runs callbacks until done returns true.
func (f *Federate) receiveUntil(ctx context.Context, done func() bool) error {
	if f.isReceiving {
		return errNestedReceive
	}
	c := &f.conn
	f.isReceiving = true
	defer func() { f.isReceiving = false }()
	if f.saves.isDeferred {
		f.saveOrDefer(f.saves.label)
	}
	for c.deferredErr == nil && !done() {
		err := ctx.Err()
		if err != nil {
			return err
		}
		if c.callbackBytes > 0 {
			err = f.dispatchCallback(c.dequeueCallback())
		} else {
			err = c.pumpUntil(ctx, func() bool { return c.callbackBytes > 0 || c.deferredErr != nil })
		}
		if err != nil {
			return err
		}
	}
	return c.takeDeferredError()
}

func (f *Federate) dispatchCallback(encoded []byte) error {
	number, body := wire.ParseOneof(encoded)
	if wire.IsReceive(number) {
		return f.receiveMessage(number, body)
	}
	switch number {
	case wire.Grant, wire.FlushGrant:
		f.clock.Grant(wire.ParseGrant(body, f.timeKind))
	case wire.Discover:
		f.handleDiscovery(wire.ParseDiscovery(body))
	case wire.RegulationEnabled:
		f.clock.Regulate(wire.ParseGrant(body, f.timeKind), f.clock.Lookahead)
		f.clock.Regulating = f.isRegulationRequested
	case wire.ConstrainedEnabled:
		f.isConstrained = f.isConstraintRequested
	default:
		var callback pb.Callback
		if err := proto.Unmarshal(encoded, &callback); err != nil {
			return err
		}
		f.dispatchDecoded(&callback)
	}
	return nil
}

// dispatchDecoded passes an infrequent callback to every service group. Each group ignores the callbacks of the others.
func (f *Federate) dispatchDecoded(callback *pb.Callback) {
	f.handleObjectCallback(callback)
	f.handleOwnershipCallback(callback)
	f.handleAdvisoryCallback(callback)
	f.handlePointCallback(callback)
	f.handleSaveCallback(callback)
	f.handleRestoreCallback(callback)
	f.handleRetractionCallback(callback)
	f.handleLossCallback(callback)
	if resigned := callback.GetFederateResigned(); resigned != nil {
		f.conn.disconnect(errors.New(resigned.Name))
	}
}

func (f *Federate) handleLossCallback(callback *pb.Callback) {
	if lost, handler := callback.GetFederateLost(), f.onLost; lost != nil && handler != nil {
		f.runHandler(func() { handler(lost.Name, lost.Reason) })
	}
}

// runHandler runs a user's handler without the lock, so that the handler may call the federate's methods.
func (f *Federate) runHandler(handler func()) {
	c := &f.conn
	c.isInHandler = true
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		c.isInHandler = false
	}()
	handler()
}

// callAndReceive makes a call whose result is a callback, and runs callbacks until done returns true.
func (f *Federate) callAndReceive(ctx context.Context, call *pb.Call, onAccepted func(), done func() bool) error {
	if f.isReceiving {
		return errNestedReceive
	}
	if err := f.conn.call(ctx, call, nil, onAccepted); err != nil {
		return err
	}
	return f.receiveUntil(ctx, done)
}
