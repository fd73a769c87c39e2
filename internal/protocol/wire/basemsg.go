package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/rtid/rtid/proto/basemsg"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

const (
	sendSockAddr = iota
	recvSockAddr
	currentTime
	eventTime
	msgType
	commType
	msgLength
	msgContent
	parameterCount
)

const addressSize = 16 + 4

var (
	parameterNames = [parameterCount]string{"SendSockAddr", "RecvSockAddr", "CurrentTime", "EventTime", "MsgType", "CommType", "MsgLength", "MsgContent"}
	// MsgContent's size is that of its count, which its bytes follow.
	parameterSizes = [parameterCount]int{addressSize, addressSize, 8, 8, 4, 4, 4, 4}
)

// BaseMsgCodec converts between a BaseMsg and the values of one of its classes.
type BaseMsgCodec struct {
	handles [parameterCount]uint32
	values  [parameterCount]Value
	scratch []byte
}

// NewBaseMsgCodec fails if class lacks BaseMsg's parameters.
func NewBaseMsgCodec(class *pb.InteractionClass) (*BaseMsgCodec, error) {
	c := &BaseMsgCodec{}
	for _, p := range class.Parameters {
		if i := slices.Index(parameterNames[:], p.Name); i >= 0 {
			c.handles[i] = ParseHandle(p.Handle.GetData())
		}
	}
	if i := slices.Index(c.handles[:], 0); i >= 0 {
		return nil, exception.InteractionParameterNotDefined.Errorf("%s is no BaseMsg: it has no %s", class.Name, parameterNames[i])
	}
	return c, nil
}

// Encode returns the values of m, which are valid until the next Encode, and its
// timestamp. The sender's clock supplies the times that m leaves zero.
func (c *BaseMsgCodec) Encode(m *basemsg.Msg, clock *timesync.Clock) ([]Value, timesync.Time) {
	timestamp := clock.Now
	if clock.Regulating {
		timestamp = clock.Earliest()
	}
	// Rounding to nanoseconds must not put a float time before the earliest.
	if m.EventTime != 0 && m.EventTime != timestamp.Duration() {
		timestamp = clock.Now.Kind().FromDuration(m.EventTime)
	}
	sent := m.CurrentTime
	if sent == 0 {
		sent = clock.Now.Duration()
	}
	be := binary.BigEndian
	b := appendAddress(appendAddress(c.scratch[:0], m.SendSockAddr), m.RecvSockAddr)
	b = be.AppendUint64(be.AppendUint64(b, uint64(sent)), uint64(timestamp.Duration()))
	b = be.AppendUint32(be.AppendUint32(b, uint32(m.MsgType)), uint32(m.CommType))
	b = be.AppendUint32(be.AppendUint32(b, uint32(len(m.MsgContent))), uint32(len(m.MsgContent)))
	b = append(b, m.MsgContent...)
	c.scratch = b
	for i, size := range parameterSizes[:msgContent] {
		c.values[i], b = Value{c.handles[i], b[:size]}, b[size:]
	}
	c.values[msgContent] = Value{c.handles[msgContent], b}
	return c.values[:], timestamp
}

func appendAddress(b []byte, address netip.AddrPort) []byte {
	host := address.Addr().As16()
	return binary.BigEndian.AppendUint32(append(b, host[:]...), uint32(address.Port()))
}

// Decode reads values into m, whose content then aliases them. Omitted parameters are zero.
func (c *BaseMsgCodec) Decode(values Values, m *basemsg.Msg) error {
	*m = basemsg.Msg{}
	length := -1
	for expected := 0; len(values) > 0; expected = (expected + 1) % parameterCount {
		var v Value
		v, values = values.Cut()
		i := expected
		if v.Handle != c.handles[i] {
			i = slices.Index(c.handles[:], v.Handle)
			if i < 0 {
				continue
			}
		}
		if len(v.Bytes) < parameterSizes[i] || !decodeParameter(i, v.Bytes, m, &length) {
			return fmt.Errorf("%w: %d bytes that do not encode a BaseMsg's %s", ErrMalformed, len(v.Bytes), parameterNames[i])
		}
	}
	if length >= 0 && length != len(m.MsgContent) {
		return fmt.Errorf("%w: MsgLength is %d, but MsgContent has %d bytes", ErrMalformed, length, len(m.MsgContent))
	}
	return nil
}

func decodeParameter(i int, b []byte, m *basemsg.Msg, length *int) bool {
	be, ok := binary.BigEndian, true
	switch i {
	case sendSockAddr:
		m.SendSockAddr, ok = parseAddress(b)
	case recvSockAddr:
		m.RecvSockAddr, ok = parseAddress(b)
	case currentTime:
		m.CurrentTime = time.Duration(be.Uint64(b))
	case eventTime:
		m.EventTime = time.Duration(be.Uint64(b))
	case msgType:
		m.MsgType = basemsg.MsgType(be.Uint32(b))
	case commType:
		m.CommType = basemsg.CommType(be.Uint32(b))
	case msgLength:
		*length = int(be.Uint32(b))
	case msgContent:
		m.MsgContent = b[4:]
		return int(be.Uint32(b)) == len(m.MsgContent)
	}
	return ok && len(b) == parameterSizes[i]
}

func parseAddress(b []byte) (address netip.AddrPort, ok bool) {
	if [addressSize]byte(b) == [addressSize]byte{} {
		return netip.AddrPort{}, true
	}
	port := binary.BigEndian.Uint32(b[16:])
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(b)).Unmap(), uint16(port)), port <= math.MaxUint16
}
