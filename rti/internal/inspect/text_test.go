package inspect

import (
	"encoding/hex"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/rti/fom"
)

const dataTypesModule = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><dataTypes>
<enumeratedDataTypes><enumeratedData><name>Kind</name><representation>HLAoctet</representation>
 <enumerator><name>A</name><value>0</value></enumerator><enumerator><name>B</name><value>1</value></enumerator>
 <enumerator><name>C</name><value>2</value></enumerator><enumerator><name>D</name><value>3</value></enumerator>
</enumeratedData></enumeratedDataTypes>
<arrayDataTypes>
 <arrayData><name>Pair</name><dataType>HLAinteger32BE</dataType><cardinality>2</cardinality><encoding>HLAfixedArray</encoding></arrayData>
 <arrayData><name>Floats</name><dataType>HLAfloat64BE</dataType><cardinality>Dynamic</cardinality><encoding>HLAvariableArray</encoding></arrayData>
 <arrayData><name>Rest</name><dataType>HLAinteger16LE</dataType><cardinality>Dynamic</cardinality><encoding>RPRlengthlessArray</encoding></arrayData>
 <arrayData><name>Marking</name><dataType>HLAASCIIchar</dataType><cardinality>Dynamic</cardinality><encoding>RPRnullTerminatedArray</encoding></arrayData>
 <arrayData><name>Nothings</name><dataType>HLAtoken</dataType><cardinality>Dynamic</cardinality><encoding>HLAvariableArray</encoding></arrayData>
</arrayDataTypes>
<fixedRecordDataTypes>
 <fixedRecordData><name>Record</name><encoding>HLAfixedRecord</encoding>
  <field><name>N</name><dataType>HLAoctet</dataType></field><field><name>X</name><dataType>HLAfloat64BE</dataType></field></fixedRecordData>
 <fixedRecordData><name>Endless</name><encoding>HLAfixedRecord</encoding><field><name>E</name><dataType>Endless</dataType></field></fixedRecordData>
</fixedRecordDataTypes>
<variantRecordDataTypes>
 <variantRecordData><name>Variant</name><discriminant>Is</discriminant><dataType>Kind</dataType>
  <alternative><enumerator>A</enumerator><name>Small</name><dataType>HLAoctet</dataType></alternative>
  <alternative><enumerator>[B..C]</enumerator><name>Large</name><dataType>HLAinteger32BE</dataType></alternative>
  <encoding>HLAvariantRecord</encoding></variantRecordData>
 <variantRecordData><name>Sized</name><discriminant>Is</discriminant><dataType>Kind</dataType>
  <alternative><enumerator>A</enumerator><name>Small</name><dataType>HLAoctet</dataType></alternative>
  <encoding>HLAextendableVariantRecord</encoding></variantRecordData>
</variantRecordDataTypes>
</dataTypes></objectModel>`

func newTestModel(t *testing.T) *fom.Model {
	module, err := fom.Parse("types.xml", []byte(dataTypesModule))
	if err != nil {
		t.Fatal(err)
	}
	model, err := fom.New(module)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestValuesAreDecodedByDataType(t *testing.T) {
	model := newTestModel(t)
	for _, c := range []struct{ dataType, encoded, expected, expectedError string }{
		{"Record", "01000000000000003ff0000000000000", "{N: 1, X: 1}", ""},
		{"Pair", "00000001ffffffff", "[1, -1]", ""},
		{"Floats", "00000001000000003ff8000000000000", "[1.5]", ""},
		{"Rest", "0100feff", "[1, -2]", ""},
		{"Marking", "686900", `"hi"`, ""},
		{"HLAfloat32LE", "cdcccc3d", "0.1", ""},
		{"HLAboolean", "00000001", "HLAtrue", ""},
		{"Kind", "09", "9", ""},
		{"Variant", "0000000007", "{Is: A, Small: 7}", ""},
		{"Variant", "0200000000000007", "{Is: C, Large: 7}", ""},
		{"Variant", "03", "{Is: D}", ""},
		{"Sized", "000000000000000107", "{Is: A, Small: 7}", ""},
		{"Sized", "01000000000000020707", "{Is: B}", ""},
		{"HLAunicodeString", "0000000300e9001b202e", `"é\x1b\u202e"`, ""},
		{"HLAopaqueData", "000000021b5b", "0x1b5b", ""},
		{"HLAopaqueData", "000000026869", `"hi"`, ""},
		{"BaseMsgSockAddr", "00000000000000000000ffff7f00010100000050", "{Address: 127.0.1.1, Port: 80}", ""},
		{"", "1b", "0x1b", ""},
		{"Pair", "00000001", "0x00000001", "4 bytes are needed"},
		{"HLAoctet", "0102", "0x0102", "follow the value"},
		{"Absent", "01", "0x01", "does not define"},
		{"Endless", "01", "0x01", "nest deeper"},
	} {
		value, _ := hex.DecodeString(c.encoded)
		if got, err := Text(model, c.dataType, value, false); got != c.expected || (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
			t.Errorf("%s %s: got %s and %v, expected %s and %q", c.dataType, c.encoded, got, err, c.expected, c.expectedError)
		}
	}
}

func TestTruncatedTextEndsWithEllipsis(t *testing.T) {
	model := newTestModel(t)
	if got, err := Text(model, "HLAASCIIstring", []byte("\x00\x01\x00\x00hi"), true); got != `"hi"…` || err != nil {
		t.Errorf("the start of a string gives %s, %v", got, err)
	}
	if got, err := Text(model, "Nothings", []byte{0x7f, 0xff, 0xff, 0xff}, false); !strings.HasSuffix(got, "…") || err != nil {
		t.Errorf("two billion empty elements give %s, %v", got, err)
	}
}

func TestAnyBytesGiveShortPrintableText(t *testing.T) {
	model := newTestModel(t)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SliceOf(rapid.OneOf(rapid.Just[byte](0), rapid.Byte())).Draw(t, "value")
		for _, dataType := range model.DataTypes() {
			text, _ := Text(model, dataType.Name, value, len(value)%2 == 1)
			if text == "" || len(text) > 2*maxTextBytes || strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }) {
				t.Fatalf("%s gives %q", dataType.Name, text)
			}
		}
	})
}
