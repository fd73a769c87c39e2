package recordfile

import (
	"slices"
	"strings"
	"sync"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/basemsg"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

const baseMsgClass = "HLAinteractionRoot.BaseMsg"

// getBuiltInBaseMsg returns the class with this release's handles, and its codec, of which only Decode is safe for concurrent use.
var getBuiltInBaseMsg = sync.OnceValues(func() (*fom.InteractionClass, *wire.BaseMsgCodec) {
	model, _ := fom.New() // the built-in model is valid
	class, description := model.InteractionClass(baseMsgClass), &pb.InteractionClass{}
	for _, p := range class.Parameters() {
		description.Parameters = append(description.Parameters, &pb.HandleAndName{Name: p.Name, Handle: wire.EncodeHandle(uint32(p.Handle))})
	}
	codec, _ := wire.NewBaseMsgCodec(description)
	return class, codec
})

var scratchPool = sync.Pool{New: func() any { return new(wire.Values) }}

// BaseMsg decodes socket traffic, and reports whether the record is a valid BaseMsg with no other parameters. The result does not alias r.
func (r *Record) BaseMsg() (m basemsg.Msg, ok bool) {
	if r.Kind != Interaction || !strings.HasPrefix(r.Class+".", baseMsgClass+".") {
		return m, false
	}
	class, codec := getBuiltInBaseMsg()
	scratch := scratchPool.Get().(*wire.Values)
	defer scratchPool.Put(scratch)
	values := (*scratch)[:0]
	for _, v := range r.Values {
		p := class.Parameter(v.Name)
		if p == nil {
			return m, false
		}
		values = values.Append(wire.Value{Handle: uint32(p.Handle), Bytes: v.Bytes})
	}
	ok = codec.Decode(values, &m) == nil
	*scratch, m.MsgContent = values, slices.Clone(m.MsgContent)
	return m, ok && m.MsgType >= 0 && m.MsgType <= basemsg.Window && m.CommType >= 0 && m.CommType <= basemsg.TCP
}
