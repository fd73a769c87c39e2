// Package relaylink defines the wire format of a link between a federation's leader node
// and a relay node. It has no goroutine, lock, clock or socket.
package relaylink

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rtid/rtid/internal/protocol/wire"
)

const (
	// WindowBytes is the flow-control window for a channel's calls, and for its events.
	// Each channel has its own, so a slow federate never blocks the link.
	WindowBytes = 1 << 20
	// minCreditBytes is the minimum number of consumed bytes for which a Credit frame is sent.
	minCreditBytes = WindowBytes / 4
	// maxFrameBytes allows for the largest item in addition to a backlog.
	maxFrameBytes = 2 * wire.MaxBatchBytes
)

// Kind is a frame's type.
type Kind byte

// The kinds of frame.
const (
	Hello         Kind = iota // to the leader, first: the link's [Token], and the relay's name
	Open                      // to the leader: a new channel, and its join call
	OpenFedPro                // to the leader: as Open, for a federate that uses the Federate Protocol
	Calls                     // to the leader: complete calls
	Transport                 // to the leader: the transport between the federate and its relay
	Events                    // to the relay: complete events
	PackedEvents              // to the relay: complete events, packed by a [Packer]
	Credit                    // a count of consumed bytes
	Barrier                   // to the leader, which echoes it once all earlier calls have been answered
	NotJoined                 // response to Barrier if the federate is not joined
	Moved                     // response to Barrier if the federation has moved to another node
	DatagramClass             // to the relay: a class whose untimed sends may use datagrams, and the bytes of calls executed
	DatagramCount             // to the leader: the number of items sent by datagram or, if negative, received
	Epoch                     // to the relay: the channel's epoch; a datagram from another epoch is dropped
	Close                     // ends a channel, with the reason; the leader always sends one
)

// Frame is one message on a channel. A channel is one federate.
type Frame struct {
	Kind    Kind
	Channel uint64
	Body    []byte
}

// Append adds the frame to a stream.
func (f Frame) Append(b []byte) []byte {
	return protowire.AppendBytes(binary.AppendUvarint(append(b, byte(f.Kind)), f.Channel), f.Body)
}

// ParseFrame returns a stream's first frame and its size, which is 0 if the frame is incomplete.
func ParseFrame(stream []byte) (f Frame, size int, err error) {
	var header [2]uint64
	size = min(1, len(stream))
	for i := range header {
		value, n := binary.Uvarint(stream[size:])
		if n == 0 {
			return f, 0, nil
		}
		if n < 0 {
			return f, 0, wire.ErrMalformed
		}
		header[i], size = value, size+n
	}
	if Kind(stream[0]) > Close || header[1] > maxFrameBytes {
		return f, 0, wire.ErrMalformed
	}
	end := size + int(header[1])
	if end > len(stream) {
		return f, 0, nil
	}
	return Frame{Kind(stream[0]), header[0], stream[size:end]}, end, nil
}

// Window is one end's flow-control state for a channel.
type Window struct{ inFlightBytes, uncreditedBytes int }

// Available returns how many more bytes may be sent. One item may exceed that.
func (w *Window) Available() int { return WindowBytes - w.inFlightBytes }

// RecordSent counts n bytes that the peer has not consumed yet.
func (w *Window) RecordSent(n int) { w.inFlightBytes += n }

// AddCredit applies the body of a Credit frame.
func (w *Window) AddCredit(body []byte) {
	n, _ := binary.Uvarint(body)
	w.inFlightBytes -= int(n)
}

// RecordConsumed counts n consumed bytes from the peer, and returns the body of a Credit frame if one is due.
func (w *Window) RecordConsumed(n int) (credit []byte) {
	w.uncreditedBytes += n
	if w.uncreditedBytes >= minCreditBytes {
		credit, w.uncreditedBytes = binary.AppendUvarint(nil, uint64(w.uncreditedBytes)), 0
	}
	return credit
}
