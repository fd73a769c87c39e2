// Package inspect renders messages and object models in human-readable form.
package inspect

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/stall"
	"github.com/rtid/rtid/internal/protocol/wire"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/fom"
)

const (
	// maxRawBytes bounds the undecoded bytes shown for a value or tag.
	maxRawBytes = 256
	// maxDecodedBytes is how much of a value is kept for decoding, and maxValues how many values of a message.
	maxDecodedBytes, maxValues = 2 << 10, 128
)

var kindNames = map[wire.Kind]string{
	wire.Interaction: "interaction", wire.Regional: "interaction", wire.Directed: "directed interaction", wire.Update: "update", wire.Deletion: "deletion",
}

// Sample is a bounded copy of a message. It is quick to take, and is decoded later.
type Sample struct {
	message *adminpb.Message
	model   *fom.Model
}

// Take completes header from m. class is nil unless m is an interaction.
func Take(header *adminpb.Message, m *wire.Message, model *fom.Model, class *fom.InteractionClass) Sample {
	header.Kind, header.TimestampOrder, header.BestEffort, header.Tag = kindNames[m.Kind], m.SentInOrder, m.BestEffort, slices.Clone(truncateBytes(m.Tag, maxRawBytes))
	if m.Timed {
		header.Time = stall.FormatTime(m.Time)
	}
	findField := model.AttributeAt
	if class != nil {
		findField = class.ParameterAt
	}
	for values := m.Values; len(values) > 0 && len(header.Values) < maxValues; {
		var v wire.Value
		v, values = values.Cut()
		field := findField(fom.Handle(v.Handle))
		header.Values = append(header.Values, &adminpb.Value{
			Name: field.Name, DataType: field.EncodedAs(), Size: uint64(len(v.Bytes)), Raw: slices.Clone(truncateBytes(v.Bytes, maxDecodedBytes)),
		})
	}
	return Sample{header, model}
}

// Decode may be called once.
func (s Sample) Decode() *adminpb.Message {
	for _, v := range s.message.Values {
		text, err := Text(s.model, v.DataType, v.Raw, uint64(len(v.Raw)) < v.Size)
		v.Text, v.Raw = text, truncateBytes(v.Raw, maxRawBytes)
		if err != nil {
			v.Fault = err.Error()
		}
	}
	return s.message
}

func truncateBytes(b []byte, n int) []byte { return b[:min(len(b), n)] }
