package execution

import "github.com/rtid/rtid/internal/protocol/wire"

const (
	// Up to maxCachedPayloadBytes of values, encoding a message costs more than an additional copy.
	maxCachedPayloadBytes = 512
	// minReceiversForCache is the receiver count from which caching is faster than encoding again.
	minReceiversForCache = 3
)

// encodingCache holds the encoded events of recent messages, indexed by serial, for their remaining receivers.
type encodingCache [256]struct {
	serial           uint64
	inTimestampOrder bool
	event            []byte
}

// appendEvent adds m, which is c or a part of it, to a receiver's output.
func (e *encodingCache) appendEvent(output []byte, c *messageContent, m *wire.Message) []byte {
	if c.receiverCount < minReceiversForCache || m != &c.Message || len(m.Values)+len(m.Tag) > maxCachedPayloadBytes {
		return wire.AppendReceive(output, m)
	}
	entry := &e[c.serial%uint64(len(e))]
	if entry.serial != c.serial || entry.inTimestampOrder != m.ArrivedInTime {
		entry.serial, entry.inTimestampOrder, entry.event = c.serial, m.ArrivedInTime, wire.AppendReceive(entry.event[:0], m)
	}
	return append(output, entry.event...)
}
