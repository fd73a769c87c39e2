package wire

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const (
	// MaxPayloadBytes bounds one message's values and tag, as encoded.
	MaxPayloadBytes = 16 << 20
	// MaxItemBytes bounds one call or event. The largest are joins, with their modules.
	MaxItemBytes = 64 << 20
	// MaxBatchBytes bounds one gRPC message: the largest item, and the items buffered before it.
	MaxBatchBytes = MaxItemBytes + 16<<20
)

// The names of the transports, as used in flags, environment variables and status output.
const (
	TransportSHM    = "shm"
	TransportGRPC   = "grpc"
	TransportFedPro = "fedpro"
)

// The kinds of event.
const (
	Reply    Number = 1
	Callback Number = 2
	Refusal  Number = 3
)

// Failure is the field of a reply that holds an exception.
const Failure Number = 1

// IsUnanswered reports whether a call's success gets no reply, except in the Federate Protocol.
func IsUnanswered(call Number) bool { return IsSend(call) || IsAdvance(call) }

// NextItem returns the first call or event of a batch, and its encoded size.
// The size is 0 if the item is incomplete.
func NextItem(batch []byte) (item []byte, size int, err error) {
	if len(batch) < 2 {
		return nil, 0, nil
	}
	length, n := uint64(batch[1]), 1
	if length >= 0x80 && len(batch) > 2 && batch[2] < 0x80 {
		length, n = length&0x7f|uint64(batch[2])<<7, 2
	} else if length >= 0x80 {
		length, n = binary.Uvarint(batch[1:])
	}
	if uint64(batch[0]) != bytesTag(1) || n < 0 || length > MaxItemBytes {
		return nil, 0, ErrMalformed
	}
	size = 1 + n + int(length)
	if n == 0 || size > len(batch) {
		return nil, 0, nil
	}
	return batch[1+n : size], size, nil
}

// IsCallback is faster than ParseOneof, but checks only the first byte of event.
func IsCallback(event []byte) bool { return len(event) > 0 && event[0] == byte(bytesTag(Callback)) }

// checkpointEvent is the only encoding that the RTI gives the checkpoint callback.
const checkpointEvent = "\x12\x03\xca\x3e\x00"

// IsCheckpoint reports whether an event is the checkpoint callback.
func IsCheckpoint(event []byte) bool { return string(event) == checkpointEvent }

// ParseOneof returns the only field of a call, event, reply or callback. The number is 0 unless there is exactly one field.
func ParseOneof(message []byte) (Number, []byte) {
	tag, rest := consumeShortVarint(message)
	length, rest := consumeShortVarint(rest)
	if tag&7 == 2 && length == len(rest) {
		return Number(tag >> 3), rest
	}
	return parseLongOneof(message)
}

func parseLongOneof(message []byte) (Number, []byte) {
	tag, n := binary.Uvarint(message)
	if number := Number(tag >> 3); number > 0 && tag == bytesTag(number) {
		if length, m := binary.Uvarint(message[n:]); m > 0 && length == uint64(len(message)-n-m) {
			return number, message[n+m:]
		}
	}
	return 0, nil
}

// appendCallHeader starts a call whose own message has the given length.
func appendCallHeader(b []byte, call Number, length int) []byte {
	if length < 0x80-3 && call >= 16 { // every length has one byte
		return append(b, 0x0a, byte(length+3), byte(call<<3)|0x82, byte(call>>4), byte(length))
	}
	return appendFieldHeader(appendShortFieldHeader(b, 1, fieldSize(call, length)), call, length)
}

// appendEventHeader starts a reply or callback whose own message has the given length.
func appendEventHeader(b []byte, kind, field Number, length int) []byte {
	if length < 0x80-7 && field >= 16 { // every length has one byte
		return append(b, 0x0a, byte(length+5), byte(bytesTag(kind)), byte(length+3), byte(field<<3)|0x82, byte(field>>4), byte(length))
	}
	if length >= 0x80 && length < 1<<14-7 && field >= 16 { // every length has two bytes
		eventSize, oneofSize := length+7, length+4
		return append(b, 0x0a, byte(eventSize)|0x80, byte(eventSize>>7), byte(bytesTag(kind)), byte(oneofSize)|0x80, byte(oneofSize>>7),
			byte(field<<3)|0x82, byte(field>>4), byte(length)|0x80, byte(length>>7))
	}
	size := fieldSize(field, length)
	return appendFieldHeader(appendShortFieldHeader(appendShortFieldHeader(b, 1, fieldSize(1, size)), kind, size), field, length)
}

// AppendItem adds an encoded call or event to a batch.
func AppendItem(b, item []byte) []byte { return appendOptional(b, 1, item) }

// AppendCall adds a call to a batch. It fails on text that is not UTF-8, and on a call past the limit.
func AppendCall(b []byte, call *pb.Call) ([]byte, error) {
	body, err := proto.Marshal(call)
	if err != nil {
		return b, exception.IllegalName.Errorf("%v", err)
	}
	if len(body) > MaxItemBytes {
		return b, exception.LimitExceeded.Errorf("a call of %d bytes is over the limit of %d", len(body), MaxItemBytes)
	}
	if err := checkLists(body, call); err != nil {
		return b, err
	}
	return AppendItem(b, body), nil
}

// AppendCallback adds a callback to a batch.
func AppendCallback(b []byte, callback *pb.Callback) []byte {
	return appendEvent(b, &pb.Event{Event: &pb.Event_Callback{Callback: callback}})
}

// AppendReply adds the reply to a call: err, or else result, which is nil for an empty reply.
func AppendReply(b []byte, call Number, result proto.Message, err error) []byte {
	field := call + 1
	if err != nil {
		field, result = Failure, encodeException(err)
	}
	body := mustMarshal(result)
	return append(appendEventHeader(b, Reply, field, len(body)), body...)
}

// AppendFailure adds the reply or refusal event for a call that failed.
func AppendFailure(b []byte, call Number, err error) []byte {
	if !IsUnanswered(call) {
		return AppendReply(b, call, nil, err)
	}
	refusal := &pb.Refusal{Call: uint32(call), Exception: encodeException(err)}
	return appendEvent(b, &pb.Event{Event: &pb.Event_Refusal{Refusal: refusal}})
}

// ParseReply reads a reply into result, which may be nil, or returns its exception.
func ParseReply(reply []byte, result proto.Message) error {
	field, body := ParseOneof(reply)
	if field == Failure {
		var e pb.Exception
		if err := proto.Unmarshal(body, &e); err != nil {
			return err
		}
		return decodeException(&e)
	}
	if result == nil {
		return nil
	}
	return proto.Unmarshal(body, result)
}

// ParseRefusal returns the number of the rejected call, and its exception.
func ParseRefusal(body []byte) (Number, error) {
	var refusal pb.Refusal
	if err := proto.Unmarshal(body, &refusal); err != nil {
		return 0, err
	}
	return Number(refusal.Call), decodeException(refusal.Exception)
}

func decodeException(e *pb.Exception) error {
	return exception.Name(e.GetName()).Errorf("%s", e.GetDetails())
}

func encodeException(err error) *pb.Exception {
	name, details := exception.Split(err)
	// Details may quote a file, whose bytes need not be the UTF-8 that a string field demands.
	return &pb.Exception{Name: string(name), Details: string([]rune(details))}
}

func appendEvent(b []byte, event *pb.Event) []byte { return AppendItem(b, mustMarshal(event)) }

func mustMarshal(message proto.Message) []byte {
	body, err := proto.Marshal(message)
	if err != nil {
		panic(fmt.Sprintf("the RTI made an event that cannot be encoded: %v", err))
	}
	return body
}
