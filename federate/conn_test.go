package federate

import (
	"context"
	"errors"
	"testing"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/shm"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// fakeLink accepts every write, and returns only the bytes in events.
type fakeLink struct{ events []byte }

func (l *fakeLink) Write(p []byte) (int, error)                { return len(p), nil }
func (l *fakeLink) isCommitted() bool                          { return true }
func (l *fakeLink) wait(context.Context, shm.WakeReason) error { return context.Canceled }

func (l *fakeLink) Read(p []byte) (int, error) {
	n := copy(p, l.events)
	l.events = l.events[n:]
	return n, nil
}

func TestLateReplyDoesNotWriteResultOfCancelledCall(t *testing.T) {
	link := &fakeLink{}
	c := &conn{link: link}
	var result pb.OfNumber
	isAccepted := false
	err := c.lockAndCall(t.Context(), &pb.Call{Call: &pb.Call_QueryTime{QueryTime: &pb.Empty{}}}, &result, func() { isAccepted = true })
	link.events = wire.AppendReply(nil, 100, &pb.OfNumber{Number: 7}, nil)
	c.read()
	if !errors.Is(err, context.Canceled) || !isAccepted || result.Number != 0 {
		t.Errorf("got %v, accepted %t and the number %d; expected the call cancelled, accepted and without a result", err, isAccepted, result.Number)
	}
}
