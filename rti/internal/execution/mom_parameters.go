package execution

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// parameterReader decodes the parameters of a MOM interaction. Check err before using the results.
type parameterReader struct {
	x      *Execution
	class  *fom.InteractionClass
	values wire.Values
	err    error // for the first missing or invalid parameter
}

func (p *parameterReader) has(name string) bool { return len(p.findValue(name)) > 0 }

func (p *parameterReader) findValue(name string) []byte {
	return p.values.Find(uint32(p.class.Parameter(name).Handle))
}

func (p *parameterReader) failf(name, format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(name+" "+format, args...))
}

func readParameter[T any](p *parameterReader, name string, read func(*hlacodec.Reader) T) T {
	r := hlacodec.Reader{Bytes: p.findValue(name)}
	value := read(&r)
	if !p.has(name) {
		p.failf(name, "is missing")
	} else if err := r.Finish(); err != nil {
		p.failf(name, "is %v", err)
	}
	return value
}

func (p *parameterReader) readText(name string) string {
	return readParameter(p, name, (*hlacodec.Reader).Unicode)
}

func (p *parameterReader) readFlag(name string) bool {
	return readParameter(p, name, (*hlacodec.Reader).Bool)
}

func (p *parameterReader) readOptionalFlag(name string, defaultValue bool) bool {
	if !p.has(name) {
		return defaultValue
	}
	return p.readFlag(name)
}

// readEnum reads an enumerator in the range [first, first+n), and returns its offset from first.
func (p *parameterReader) readEnum(name string, first uint32, n int) int {
	number := readParameter(p, name, (*hlacodec.Reader).Uint32)
	if uint64(number-first) >= uint64(n) {
		p.failf(name, "is %d, which is out of range", int32(number))
		return 0
	}
	return int(number - first)
}

// readOpaque reads a handle or time of size bytes, either as the standard's byte array or
// without the count prefix, as the clients' encode methods produce it.
func (p *parameterReader) readOpaque(name string, size int) []byte {
	if bare := p.findValue(name); len(bare) == size {
		return bare
	}
	return readParameter(p, name, (*hlacodec.Reader).Opaque)
}

func (p *parameterReader) readHandle(name string) *pb.Handle {
	return &pb.Handle{Data: p.readOpaque(name, 4)}
}

func (p *parameterReader) readTime(name string) *pb.OfTime {
	return &pb.OfTime{Time: &pb.Time{Data: p.readOpaque(name, 8)}}
}

// readHandles accepts a list in which every handle has its count prefix, or none has.
func (p *parameterReader) readHandles(name string) *pb.Handles {
	return readParameter(p, name, func(r *hlacodec.Reader) *pb.Handles {
		set, handleCount := new(pb.Handles), r.Count(4)
		hasPrefixes := len(r.Rest()) != 4*handleCount
		for range handleCount {
			if hasPrefixes {
				set.Handles = append(set.Handles, &pb.Handle{Data: r.Opaque()})
			} else {
				set.Handles = append(set.Handles, wire.EncodeHandle(r.Uint32()))
			}
		}
		return set
	})
}

func (p *parameterReader) readResignAction(name string) pb.ResignAction {
	return pb.ResignAction(p.readEnum(name, p.x.getFirstResignAction(), len(pb.ResignAction_name)))
}

func (p *parameterReader) readOrder() pb.Order {
	return pb.Order(p.readEnum("HLAsendOrder", p.x.getFirstOrder(), len(orderNames)))
}

// readTransportation accepts a handle or a name, in either edition.
func (p *parameterReader) readTransportation() *pb.Handle {
	const name = "HLAtransportation"
	if len(p.findValue(name)) <= len(encodeHandle(wire.Reliable)) {
		return p.readHandle(name)
	}
	return wire.EncodeHandle(uint32(max(0, slices.Index(transportationNames, p.readText(name)))))
}
