package wire

import (
	"strconv"
	"strings"
)

const objectPrefix = "HLAobject"

// FormatObjectName is the name of an object that was registered without one.
func FormatObjectName(handle uint32) string {
	var buffer [len(objectPrefix) + 10]byte
	return string(strconv.AppendUint(append(buffer[:0], objectPrefix...), uint64(handle), 10))
}

// ParseObjectName is the inverse of FormatObjectName. It returns 0 for a name of another form.
func ParseObjectName(name string) uint32 {
	if digits, hasPrefix := strings.CutPrefix(name, objectPrefix); hasPrefix {
		if handle, err := strconv.ParseUint(digits, 10, 32); err == nil {
			return uint32(handle)
		}
	}
	return 0
}

// Discover is the number of the callback that makes an object known.
const Discover Number = 30

// Discovery holds the arguments of the Discover callback.
type Discovery struct {
	Object, Class, Sender uint32
	Name                  string
}

// Append adds d to a batch.
func (d Discovery) Append(b []byte) []byte {
	b = appendEventHeader(b, Callback, Discover, 3*handleSize+fieldSize(3, len(d.Name)))
	b = appendHandle(appendHandle(b, 1, d.Object), 2, d.Class)
	return appendHandle(append(appendFieldHeader(b, 3, len(d.Name)), d.Name...), 4, d.Sender)
}

// ParseDiscovery reads what Append wrote.
func ParseDiscovery(body []byte) (d Discovery) {
	d.Object, body = consumeHandle(body, 1)
	d.Class, body = consumeHandle(body, 2)
	name, body := consumeBytes(body, 3)
	d.Name = string(name)
	d.Sender, _ = consumeHandle(body, 4)
	return d
}
