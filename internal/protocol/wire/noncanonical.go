package wire

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// parseNonCanonicalSend handles the other encodings that protobuf allows: reordered, repeated or unknown fields.
func (m *Message) parseNonCanonicalSend(body []byte, kind timesync.Kind) error {
	send, err := m.unmarshalAsDirected(body)
	if err != nil {
		return err
	}
	m.Class, m.Object = ParseHandle(send.Class.GetData()), ParseHandle(send.Object.GetData())
	m.Values, m.Tag, m.Time = encodeValues(send.Parameters), send.Tag, ParseTime(send.Time.GetData(), kind)
	return nil
}

// Normalize returns list in the form that [Values.Cut] reads, which has no count prefix before a handle.
// A list that is not valid protobuf is returned unchanged. Normalize allocates, so it is not for the hot path.
func (list Values) Normalize() Values {
	decoded, err := unmarshal(list, new(pb.Values))
	if err != nil {
		return list
	}
	return encodeValues(decoded)
}

func encodeValues(values *pb.Values) (list Values) {
	for _, v := range values.GetValues() {
		list = list.Append(Value{ParseHandle(v.Handle.GetData()), v.Value})
	}
	return list
}

// unmarshalAsDirected decodes a send of any kind into a SendDirected, which has all fields except the regions. Those are stored in m.
func (m *Message) unmarshalAsDirected(body []byte) (*pb.SendDirected, error) {
	m.Regions = nil
	switch m.Kind {
	case Regional:
		s, err := unmarshal(body, new(pb.SendWithRegions))
		for _, region := range s.Regions.GetHandles() {
			m.Regions = m.Regions.AppendHandle(ParseHandle(region.Data))
		}
		return &pb.SendDirected{Class: s.Class, Parameters: s.Parameters, Tag: s.Tag, Time: s.Time}, err
	case Interaction:
		s, err := unmarshal(body, new(pb.SendInteraction))
		return &pb.SendDirected{Class: s.Class, Parameters: s.Parameters, Tag: s.Tag, Time: s.Time}, err
	case Update:
		s, err := unmarshal(body, new(pb.Update))
		return &pb.SendDirected{Object: s.Object, Parameters: s.Attributes, Tag: s.Tag, Time: s.Time}, err
	case Deletion:
		s, err := unmarshal(body, new(pb.DeleteObject))
		return &pb.SendDirected{Object: s.Object, Tag: s.Tag, Time: s.Time}, err
	}
	return unmarshal(body, new(pb.SendDirected))
}

func unmarshal[M proto.Message](body []byte, message M) (M, error) {
	return message, parseBounded(body, message)
}
