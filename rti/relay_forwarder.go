package rti

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/relaylink"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

// forwarder is the proxy for an execution on another node. It converts calls to frames and frames to output, so federates
// and rings work as they do on the leader. Like an execution, a forwarder has no goroutine, lock, clock or socket.
type forwarder struct {
	execution.Outboxes
	leader       *execution.Federate // names what a blocked call waits for
	sendFrames   func(frames []byte)
	federates    map[*execution.Federate]*relayedFederate
	channels     map[uint64]*relayedFederate
	lastChannel  uint64
	unpacker     relaylink.Unpacker
	unpackBuffer []byte

	token           relaylink.Token
	datagramBatches relaylink.DatagramBatch
	sendDatagram    func([]byte) bool

	frames     []byte
	calls      []byte // of callsOwner, not yet in a frame
	callsOwner *relayedFederate
}

// relayedFederate is a federate at a relay.
type relayedFederate struct {
	federate  *execution.Federate
	channel   uint64
	window    relaylink.Window
	syncState syncState
	isJoining bool
	isClosed  bool

	epoch           execution.Epoch
	datagramClasses []uint32 // the classes that may go by datagram
	// forwardedBytes counts the bytes of the federate's calls. lastCommandOffset
	// is that count after the last call that could change a class.
	forwardedBytes, lastCommandOffset uint64
}

// syncState is the progress of a call that the leader must confirm before the next call may run.
type syncState int

const (
	syncIdle syncState = iota
	syncRequested
	syncDone
	syncLeft
	syncMoved
)

// These errors end a provisional federate whose join did not succeed.
var (
	// errMoved leaves the join in the input, to be retried.
	errMoved = errors.New("the federation lives on another node by now")
	// errJoinRejected follows the leader's answer to the join.
	errJoinRejected = errors.New("its join was refused")
)

func newForwarder(leader string, send func([]byte)) *forwarder {
	return &forwarder{leader: &execution.Federate{Name: "node " + leader}, sendFrames: send, federates: map[*execution.Federate]*relayedFederate{}, channels: map[uint64]*relayedFederate{}}
}

// addFederate adds a federate whose first call must be its join.
func (x *forwarder) addFederate(name string, isFedPro bool) *execution.Federate {
	x.lastChannel++
	g := &relayedFederate{federate: &execution.Federate{Name: name, Acknowledged: isFedPro}, channel: x.lastChannel, isJoining: true}
	x.federates[g.federate], x.channels[g.channel] = g, g
	return g.federate
}

func (x *forwarder) Call(f *execution.Federate, encoded []byte) error {
	g := x.federates[f]
	f.BlockedBy = x.leader
	number, body := wire.ParseOneof(encoded)
	command := !wire.IsUnanswered(number)
	if command {
		x.flushDatagrams() // a datagram that falls back to the stream must precede any change to its class
		var call pb.Call
		if err := wire.ParseCall(encoded, &call); err != nil {
			return err
		}
		if local := call.GetOfferRings() != nil || call.GetChooseCarrier() != nil; local || g.isJoining || call.GetResign() != nil {
			return x.syncCall(g, encoded, local)
		}
	}
	if g.window.Available() <= 0 && !f.Departing {
		return execution.ErrBlocked
	}
	if g.isDatagramCall(number, body) {
		x.datagramBatches.Add(g.getAddress(), wire.AppendItem(nil, encoded))
		return nil
	}
	x.forwardCall(g, encoded)
	if command {
		g.datagramClasses, g.lastCommandOffset = nil, g.forwardedBytes
	}
	return nil
}

func (x *forwarder) forwardCall(g *relayedFederate, encoded []byte) {
	if x.callsOwner != g {
		x.flushCalls()
	}
	before := len(x.calls)
	x.callsOwner, x.calls = g, wire.AppendItem(x.calls, encoded)
	g.window.RecordSent(len(x.calls) - before)
	g.forwardedBytes += uint64(len(x.calls) - before)
}

// syncCall blocks a call until all earlier calls are answered. It is used for joins
// and resignations, and for locally handled calls, whose replies must stay in order.
func (x *forwarder) syncCall(g *relayedFederate, encoded []byte, local bool) error {
	switch g.syncState {
	case syncIdle:
		if g.federate.IsCongested() && !g.federate.Departing { // a sync sends all the leader's output, regardless of the window
			return execution.ErrBlocked
		}
		if g.isJoining {
			x.queueFrame(g, g.getOpenKind(), wire.AppendItem(nil, encoded))
		} else if !local {
			x.forwardCall(g, encoded)
		}
		x.queueFrame(g, relaylink.Barrier, nil)
		g.syncState = syncRequested
		return execution.ErrBlocked
	case syncRequested:
		return execution.ErrBlocked
	case syncMoved:
		x.closeChannel(g, errMoved.Error())
		return errMoved
	case syncLeft:
		if g.isJoining {
			x.closeChannel(g, errJoinRejected.Error())
			return errJoinRejected
		}
		x.closeChannel(g, "it resigned")
		return nil
	}
	g.syncState, g.isJoining = syncIdle, false
	if local {
		return execution.ErrUnhandledCall
	}
	return nil
}

func (g *relayedFederate) getOpenKind() relaylink.Kind {
	if g.federate.Acknowledged {
		return relaylink.OpenFedPro
	}
	return relaylink.Open
}

// syncWithLeader reports whether the leader has answered all of f's calls, and requests that confirmation if necessary.
func (x *forwarder) syncWithLeader(f *execution.Federate) bool {
	f.BlockedBy = x.leader
	return !errors.Is(x.syncCall(x.federates[f], nil, true), execution.ErrBlocked)
}

func (x *forwarder) flushCalls() {
	if len(x.calls) > 0 {
		x.frames = relaylink.Frame{Kind: relaylink.Calls, Channel: x.callsOwner.channel, Body: x.calls}.Append(x.frames)
		x.calls = x.calls[:0]
	}
}

func (x *forwarder) queueFrame(g *relayedFederate, kind relaylink.Kind, body []byte) {
	x.flushCalls()
	x.frames = relaylink.Frame{Kind: kind, Channel: g.channel, Body: body}.Append(x.frames)
}

// PopReady also sends the frames so far, since it is called whenever a round of calls ends.
func (x *forwarder) PopReady() *execution.Federate {
	f := x.Outboxes.PopReady()
	x.flushDatagrams()
	x.flushCalls()
	if f == nil && len(x.frames) > 0 {
		x.sendFrames(x.frames)
		x.frames = x.frames[:0]
	}
	return f
}

func (x *forwarder) Take(f *execution.Federate, n int) bool {
	g := x.federates[f]
	wasCongested := g != nil && g.federate.IsCongested()
	x.Outboxes.Take(f, n)
	if g != nil {
		if credit := g.window.RecordConsumed(n); credit != nil {
			x.queueFrame(g, relaylink.Credit, credit)
		}
	}
	return wasCongested && !g.federate.IsCongested()
}

// Post queues events that did not arrive on the stream, for which the leader must get no credit.
func (x *forwarder) Post(f *execution.Federate, events []byte) {
	x.federates[f].window.RecordConsumed(-len(events))
	x.Outboxes.Post(f, events)
}

func (x *forwarder) SetTransport(f *execution.Federate, transport, whyNotRings string) {
	// The reason has passed validate.Text, so it can be encoded.
	body, _ := proto.Marshal(&pb.MemberStatus{Carrier: transport, WhyNotRings: whyNotRings})
	x.queueFrame(x.federates[f], relaylink.Transport, body)
}

func (x *forwarder) ResignLost(f *execution.Federate, reason string) {
	x.closeChannel(x.federates[f], reason)
}

// closeChannel keeps the channel until the leader has closed it too, and so has run all its calls.
func (x *forwarder) closeChannel(g *relayedFederate, reason string) {
	x.flushDatagrams()
	if !g.isClosed {
		x.queueFrame(g, relaylink.Close, []byte(reason))
	}
	g.federate.Resigned = true
	delete(x.federates, g.federate)
}

// receiveFrame applies a frame from the leader. It returns the federate that the leader has disconnected, if any.
func (x *forwarder) receiveFrame(frame relaylink.Frame) (disconnected *execution.Federate, err error) {
	if frame.Kind == relaylink.PackedEvents {
		x.unpackBuffer, err = x.unpacker.Unpack(x.unpackBuffer[:0], frame.Body)
		frame.Kind, frame.Body = relaylink.Events, x.unpackBuffer
	}
	g := x.channels[frame.Channel]
	if g == nil || err != nil {
		return nil, err
	}
	switch frame.Kind {
	case relaylink.Events:
		x.Outboxes.Post(g.federate, frame.Body)
	case relaylink.Credit:
		g.window.AddCredit(frame.Body)
	case relaylink.DatagramClass:
		g.applyDatagramPermit(frame.Body)
	case relaylink.Epoch:
		g.setEpoch(frame.Body)
	case relaylink.Barrier:
		g.syncState = syncDone
	case relaylink.Moved:
		g.syncState = syncMoved
	case relaylink.NotJoined:
		g.syncState = syncLeft
	case relaylink.Close:
		delete(x.channels, g.channel)
		g.isClosed = true
		if !g.federate.Resigned {
			return g.federate, nil
		}
	default:
		return nil, wire.ErrMalformed
	}
	return nil, nil
}
