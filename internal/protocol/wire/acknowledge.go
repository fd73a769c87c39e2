package wire

import "encoding/binary"

// AppendSuccess adds an empty reply to a batch.
func AppendSuccess(b []byte, call Number) []byte { return appendEventHeader(b, Reply, call+1, 0) }

// AppendSent adds the reply to a timestamped send, which has a retraction handle if it went in timestamp order.
func AppendSent(b []byte, call Number, r Retraction, inOrder bool) []byte {
	const flagSize = 2
	length := int(boolToByte(inOrder)) * (flagSize + retractionSize)
	b = appendFieldHeader(appendEventHeader(b, Reply, call+1, fieldSize(1, length)), 1, length)
	if !inOrder {
		return b
	}
	return r.append(binary.BigEndian.AppendUint32(append(b, byte(varintTag(1)), 1), wrapperHeader(2, 12)))
}
