package execution

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
)

// digest is a hash of all deliveries. It hashes names and never handles, which depend on the join order.
type digest struct {
	receivers map[string]*xxhash.Digest
	scratch   []byte
}

func newDigest() *digest { return &digest{receivers: map[string]*xxhash.Digest{}} }

// hashMessage covers a message's time, sender, object, class and bytes.
func (d *digest) hashMessage(model *fom.Model, sender string, c *messageContent) uint64 {
	b := appendWithLength(binary.BigEndian.AppendUint64(d.scratch[:0], uint64(c.Time)), sender)
	if c.object != nil {
		b = binary.BigEndian.AppendUint64(append(b, byte(c.Kind)), c.object.digestKey)
		b = appendWithLength(b, model.ObjectClassAt(c.object.class).Name)
	}
	fieldAt := model.AttributeAt
	if c.class != nil {
		b, fieldAt = appendWithLength(b, c.class.Name), c.class.ParameterAt
	}
	b = appendWithLength(b, c.Tag)
	for values := c.Values; len(values) > 0; {
		var v wire.Value
		v, values = values.Cut()
		b = appendWithLength(appendWithLength(b, fieldAt(fom.Handle(v.Handle)).Name), v.Bytes)
	}
	d.scratch = b
	return xxhash.Sum64(b)
}

func appendWithLength[T string | []byte](b []byte, value T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(value))), value...)
}

func (d *digest) addDelivery(receiver string, hash uint64) {
	hasher := d.receivers[receiver]
	if hasher == nil {
		hasher = xxhash.New()
		d.receivers[receiver] = hasher
	}
	d.scratch = binary.BigEndian.AppendUint64(d.scratch[:0], hash)
	_, _ = hasher.Write(d.scratch)
}

func (d *digest) String() string {
	var all []byte
	for _, name := range slices.Sorted(maps.Keys(d.receivers)) {
		all = d.receivers[name].Sum(appendWithLength(all, name))
	}
	sum := sha256.Sum256(all)
	return fmt.Sprintf("%x", sum[:8])
}
