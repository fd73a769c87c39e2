package gateway

// markByte starts each sequence that termios inserts under PARMRK: FF FF is the
// data byte FF, and FF 00 X is the byte X with a parity or framing error, or a break.
const markByte = 0xFF

type markState int

const (
	outsideMark markState = iota
	afterMarkByte
	beforeCorruptByte
)

// A parityFilter removes the marks and the corrupt bytes from a line's input. A mark may span two reads.
type parityFilter struct{ state markState }

// filterBytes works in place, and returns the number of valid bytes, which are now first in input, and of corrupt ones.
func (f *parityFilter) filterBytes(input []byte) (validCount, corruptCount int) {
	for _, b := range input {
		switch {
		case f.state == outsideMark && b == markByte:
			f.state = afterMarkByte
		case f.state == afterMarkByte && b != markByte:
			f.state = beforeCorruptByte
		case f.state == beforeCorruptByte:
			f.state = outsideMark
			corruptCount++
		default:
			f.state, input[validCount] = outsideMark, b
			validCount++
		}
	}
	return validCount, corruptCount
}
