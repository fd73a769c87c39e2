package rti

import (
	"context"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// inProcessSession is an ordinary session that is driven from inside the server.
// Every wait also consumes events, so back-pressure cannot deadlock the session.
type inProcessSession struct {
	calls      chan wire.Batch
	events     chan wire.Batch
	ended      chan struct{}
	cause      error // why the session ended
	cancel     context.CancelFunc
	replies    [][]byte
	onCallback func(number wire.Number, body []byte) error
}

// doubleBuffer holds the batches sent on an unbuffered channel. A
// receiver has finished with the previous batch when it takes the next.
type doubleBuffer [2]wire.Batch

func (a *doubleBuffer) fillNext(add func([]byte) []byte) wire.Batch {
	a[0], a[1] = add(wire.ResetBuffer(a[1])), a[0]
	return a[0]
}

func (s *Server) startInProcessSession(ctx context.Context, onCallback func(wire.Number, []byte) error) *inProcessSession {
	sc := &inProcessSession{calls: make(chan wire.Batch), events: make(chan wire.Batch), ended: make(chan struct{}), onCallback: onCallback}
	ctx, sc.cancel = context.WithCancel(ctx)
	receive := func(batch any) error {
		select {
		case *batch.(*wire.Batch) = <-sc.calls:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var copies doubleBuffer
	send := func(batch any) error {
		select {
		case sc.events <- copies.fillNext(func(b []byte) []byte { return append(b, *batch.(*wire.Batch)...) }):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	s.goroutines.Go(func() {
		sc.cause = s.runSession(ctx, receive, send)
		close(sc.ended)
	})
	return sc
}

// pumpOnce blocks until the session accepts calls (if not nil), produces events or ends.
func (sc *inProcessSession) pumpOnce(calls wire.Batch) (taken bool, err error) {
	callsChannel := sc.calls
	if calls == nil {
		callsChannel = nil
	}
	select {
	case callsChannel <- calls:
		return true, nil
	case events := <-sc.events:
		return false, sc.handleEvents(events)
	case <-sc.ended:
		return false, sc.cause
	}
}

func (sc *inProcessSession) submitCalls(calls wire.Batch) (err error) {
	for taken := false; !taken && err == nil; {
		taken, err = sc.pumpOnce(calls)
	}
	return err
}

func (sc *inProcessSession) waitUntil(done func() bool) (err error) {
	for err == nil && !done() {
		_, err = sc.pumpOnce(nil)
	}
	return err
}

func (sc *inProcessSession) invokeCall(invokeCall *pb.Call, result proto.Message) error {
	batch, err := wire.AppendCall(nil, invokeCall)
	if err == nil {
		err = sc.submitCalls(batch)
	}
	if err == nil {
		err = sc.waitUntil(func() bool { return len(sc.replies) > 0 })
	}
	if err != nil {
		return err
	}
	reply := sc.replies[0]
	sc.replies = nil
	return wire.ParseReply(reply, result)
}

func (sc *inProcessSession) handleEvents(events []byte) (err error) {
	for len(events) > 0 && err == nil {
		event, size, _ := wire.NextItem(events)
		switch kind, body := wire.ParseOneof(event); kind {
		case wire.Reply:
			sc.replies = append(sc.replies, body)
		case wire.Callback:
			err = sc.onCallback(wire.ParseOneof(body))
		case wire.Refusal:
			_, err = wire.ParseRefusal(body)
		default:
			err = io.ErrUnexpectedEOF
		}
		events = events[size:]
	}
	return err
}
