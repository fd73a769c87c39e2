package wire

// Value is one parameter of an interaction, or one attribute of an update.
type Value struct {
	Handle uint32
	Bytes  []byte
}

// Values is an encoded list of parameters. It passes from sender to receivers unchanged.
type Values []byte

// Cut returns the first value of a list that is not empty. Its handle is 0 if the list is malformed.
func (list Values) Cut() (v Value, rest Values) {
	// A value of under 118 bytes has one-byte lengths, so its header fields are at fixed offsets.
	if len(list) >= shortValueHeaderSize && list[1] < 0x80 && int(list[1]) <= len(list)-2 && list[0] == 0x0a && list[10] == 0x12 && int(list[11]) == int(list[1])+2-shortValueHeaderSize {
		if handle, _ := consumeHandle(list[2:shortValueHeaderSize], 1); handle != 0 {
			end := 2 + int(list[1])
			return Value{handle, list[shortValueHeaderSize:end:end]}, list[end:]
		}
	}
	return list.cutLong()
}

const shortValueHeaderSize = 2 + handleSize + 2

func (list Values) cutLong() (v Value, rest Values) {
	entry, rest := consumeBytes(list, 1)
	v.Handle, entry = consumeHandle(entry, 1)
	v.Bytes, entry = consumeBytes(entry, 2)
	if v.Handle == 0 || len(entry) > 0 {
		return Value{}, nil
	}
	return v, rest
}

// Find returns the bytes of a parameter, or nil.
func (list Values) Find(handle uint32) []byte {
	for len(list) > 0 {
		var v Value
		v, list = list.Cut()
		if v.Handle == handle {
			return v.Bytes
		}
	}
	return nil
}

// Append adds v to the list.
func (list Values) Append(v Value) Values {
	if size := len(v.Bytes); size+shortValueHeaderSize-2 < 0x80 {
		h := v.Handle
		return append(append(list, 0x0a, byte(size+shortValueHeaderSize-2), 0x0a, 6, 0x0a, 4, byte(h>>24), byte(h>>16), byte(h>>8), byte(h), 0x12, byte(size)), v.Bytes...)
	}
	b := appendHandle(appendShortFieldHeader(list, 1, v.entrySize()), 1, v.Handle)
	return append(appendShortFieldHeader(b, 2, len(v.Bytes)), v.Bytes...)
}

// ValuesSize returns the encoded length of values.
func ValuesSize(values []Value) (size int) {
	for _, v := range values {
		size += fieldSize(1, v.entrySize())
	}
	return size
}

func (v Value) entrySize() int { return handleSize + fieldSize(2, len(v.Bytes)) }
