package rti

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

func TestCongestedRelayedFederateRequestsNoMoreOutput(t *testing.T) {
	var sent []byte
	x := newForwarder("home", func(frames []byte) { sent = append(sent, frames...) })
	f := x.addFederate("slow", false)
	x.federates[f].isJoining = false
	batch, _ := wire.AppendCall(nil, &pb.Call{Call: &pb.Call_ChooseCarrier{ChooseCarrier: &pb.ChooseCarrier{}}})
	call, _, _ := wire.NextItem(batch)
	requestsSync := func() bool {
		sent = nil
		if !errors.Is(x.Call(f, call), execution.ErrBlocked) {
			t.Fatal("the call did not wait")
		}
		for x.PopReady() != nil {
		}
		frame, size, _ := relaylink.ParseFrame(sent)
		return size > 0 && frame.Kind == relaylink.Barrier
	}
	x.Post(f, make([]byte, execution.BacklogBytes))
	if requestsSync() {
		t.Error("the congested federate requested more output")
	}
	if !x.Take(f, 1) || !requestsSync() {
		t.Error("the call stayed blocked after the output was read")
	}
}

// Without an answer, the relay would keep the link for ever.
func TestLeaderAcknowledgesCloseOfUnopenedChannel(t *testing.T) {
	link, closing := &leaderLink{writer: wire.NewWriter(nil)}, relaylink.Frame{Kind: relaylink.Close, Channel: 7}
	var answer []byte
	err := errors.Join(link.handleFrame(closing), link.writer.Run(t.Context(), func(batch any) error {
		answer = *batch.(*wire.Batch)
		return io.EOF
	}))
	if !bytes.Equal(answer, closing.Append(nil)) {
		t.Errorf("got %v, %v", answer, err)
	}
}
