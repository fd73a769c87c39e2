package fom

import "strconv"

// buildStandardTypes returns the data types that the standard gives to every model.
func buildStandardTypes() (types []DataType) {
	add := func(shape Shape, names ...string) {
		for _, name := range names {
			types = append(types, DataType{Name: name, Shape: shape})
		}
	}
	add(Shape{Kind: Basic, Bits: 8, Encoding: Unsigned}, "HLAoctet", "HLAunsignedInteger8")
	for _, order := range []string{"BE", "LE"} {
		basic := func(bits int, encoding string) Shape {
			return Shape{Kind: Basic, Bits: bits, Encoding: encoding, LittleEndian: order == "LE"}
		}
		add(basic(16, Unsigned), "HLAoctetPair"+order)
		for _, bits := range []int{16, 32, 64} {
			suffix := strconv.Itoa(bits) + order
			add(basic(bits, Signed), "HLAinteger"+suffix)
			add(basic(bits, Unsigned), "HLAunsignedInteger"+suffix)
			if bits > 16 {
				add(basic(bits, Float), "HLAfloat"+suffix)
			}
		}
	}
	add(Shape{Kind: Simple, Of: "HLAoctet"}, "HLAASCIIchar", "HLAbyte")
	add(Shape{Kind: Simple, Of: "HLAoctetPairBE"}, "HLAunicodeChar")
	add(Shape{Kind: Simple, Of: "HLAinteger32BE"}, "HLAcount", "HLAseconds", "HLAmsec", "HLAindex")
	add(Shape{Kind: Simple, Of: "HLAinteger64BE"}, "HLAinteger64Time")
	add(Shape{Kind: Simple, Of: "HLAfloat64BE"}, "HLAfloat64Time")
	add(newDynamicArray("HLAASCIIchar"), "HLAASCIIstring")
	add(newDynamicArray("HLAunicodeChar"), "HLAunicodeString", "HLAupdateRateName", "HLAtransportationName")
	add(newDynamicArray("HLAbyte"), "HLAopaqueData", "HLAlogicalTime", "HLAtimeInterval", "HLAhandle",
		"HLAfederateHandle", "HLAobjectClassHandle", "HLAattributeHandle", "HLAobjectInstanceHandle",
		"HLAinteractionClassHandle", "HLAparameterHandle", "HLAdimensionHandle", "HLAregionHandle",
		"HLAmessageRetractionHandle", "HLAtransportationTypeHandle")
	add(Shape{Kind: Simple, Of: "HLAfederateHandle"}, "HLAfederateReference")
	add(Shape{Kind: Simple, Of: "HLAobjectInstanceHandle"}, "HLAobjectInstanceReference")
	add(Shape{Kind: Array, Of: "HLAbyte", Cardinality: "0", Encoding: "HLAfixedArray"}, "HLAtoken")
	return append(types, DataType{
		Name: "HLAboolean", Shape: Shape{Kind: Enumerated, Of: "HLAinteger32BE"},
		Enumerators: []Enumerator{{"HLAfalse", "0"}, {"HLAtrue", "1"}},
	})
}

func newDynamicArray(element string) Shape {
	return Shape{Kind: Array, Of: element, Cardinality: "Dynamic", Encoding: "HLAvariableArray"}
}
