package wire

import (
	"encoding/binary"
	"math/bits"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// The handles of the two transportation types.
const (
	Reliable   uint32 = 1
	BestEffort uint32 = 2
)

// EncodeHandle wraps a handle for a generated message.
func EncodeHandle[H ~uint32](h H) *pb.Handle {
	return &pb.Handle{Data: binary.BigEndian.AppendUint32(nil, uint32(h))}
}

// EncodeHandles wraps a set of handles for a generated message.
func EncodeHandles[H ~uint32](handles []H) *pb.Handles {
	set := &pb.Handles{}
	for _, h := range handles {
		set.Handles = append(set.Handles, EncodeHandle(h))
	}
	return set
}

// GetTransportationHandle returns BestEffort or Reliable.
func GetTransportationHandle(bestEffort bool) uint32 {
	return Reliable + uint32(boolToByte(bestEffort))
}

// ParseHandle reads a handle's bytes. It returns 0, which is never a valid handle, for malformed data.
// data may have the count prefix of the MOM's encoding, which a client's handle factory does not strip.
func ParseHandle(data []byte) uint32 {
	if len(data) == 8 && binary.BigEndian.Uint32(data) == 4 {
		data = data[4:]
	}
	if len(data) != 4 {
		return 0
	}
	return binary.BigEndian.Uint32(data)
}

// EncodeTime wraps a time for a generated message.
func EncodeTime(t timesync.Time) *pb.Time {
	return &pb.Time{Data: binary.BigEndian.AppendUint64(nil, t.Bits())}
}

// ParseTime reads a time's bytes. It returns timesync.Never for malformed data.
func ParseTime(data []byte, kind timesync.Kind) timesync.Time {
	if len(data) != 8 {
		return timesync.Never
	}
	return kind.FromBits(binary.BigEndian.Uint64(data))
}

// Retraction identifies a timestamped send. The zero value identifies none.
type Retraction struct {
	Sender uint32
	Number uint64 // from 1, counting the sender's timestamped sends, including rejected ones
}

// Handle wraps r for a generated message.
func (r Retraction) Handle() *pb.Handle { return &pb.Handle{Data: r.append(nil)} }

func (r Retraction) append(b []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(b, r.Sender), bits.RotateLeft64(r.Number, 32)+getSenderOffset(r.Sender))
}

// getSenderOffset spreads senders evenly over bytes 4 to 7 of a retraction handle, which are all that
// some clients compare. Those of the first 2^k senders differ for 2^(32-k) sends each.
func getSenderOffset(sender uint32) uint64 { return bits.Reverse64(uint64(sender)) }

// ParseRetraction reads a retraction handle's bytes. It returns the zero value for malformed data.
func ParseRetraction(data []byte) Retraction {
	if len(data) != 12 {
		return Retraction{}
	}
	sender := binary.BigEndian.Uint32(data)
	return Retraction{sender, bits.RotateLeft64(binary.BigEndian.Uint64(data[4:])-getSenderOffset(sender), 32)}
}
