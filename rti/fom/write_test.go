package fom_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

// describeDataTypes lists all that determines an encoding, in sorted order.
func describeDataTypes(m *fom.Model) (lines []string) {
	for _, t := range m.DataTypes() {
		line := fmt.Sprint(t.Name, t.Shape, t.Enumerators)
		for _, field := range t.Fields {
			line += fmt.Sprintf(" %q %q %q", field.Name, field.DataType, field.Enumerators)
		}
		lines = append(lines, line)
	}
	return slices.Sorted(slices.Values(lines))
}

// checkTextRoundTrip returns the model that m's text declares.
func checkTextRoundTrip(t *testing.T, m *fom.Model) *fom.Model {
	t.Helper()
	decoded := createModel(t, parseModule(t, "text", m.Text()))
	if actual, expected := describeDataTypes(decoded), describeDataTypes(m); !slices.Equal(actual, expected) {
		t.Errorf("the text gained the data types %q and lost %q", subtractLines(actual, expected), subtractLines(expected, actual))
	}
	checkEqual(t, decoded.Switches(), m.Switches())
	checkEqual(t, decoded.Is2025(), m.Is2025())
	return decoded
}

func TestTextHasEveryTableOfModel(t *testing.T) {
	module := formatXMLModule(`<objects><objectClass name="Car"><directedInteraction name="Honk"/>
		  <attribute name="Load" dataType="Cargo" transportation="Radio"/></objectClass></objects>
		<interactions><interactionClass name="Honk"/></interactions>
		<dimensions><dimension name="Lane" upperBound="9" value="[2..5)"/></dimensions>
		<transportations><transportation name="Radio" reliable="No"/></transportations>
		<switches><autoProvide isEnabled="true"/><nonRegulatedGrant isEnabled="true"/><automaticResignAction resignAction="DeleteObjects"/></switches>
		<updateRates><updateRate name="Slow" rate="2.5"/></updateRates>
		<dataTypes>
		  <basicDataRepresentations><basicData name="Word24" size="24" endian="Little" interpretation="two's complement"/></basicDataRepresentations>
		  <simpleDataTypes><simpleData name="Mass" representation="Word24" units="kg &amp; g"/></simpleDataTypes>
		  <enumeratedDataTypes><enumeratedData name="Phase" representation="HLAoctet">
		    <enumerator name="Solid" values="1"/><enumerator name="Fluid"><value>2</value><value>3</value></enumerator></enumeratedData></enumeratedDataTypes>
		  <arrayDataTypes><arrayData name="Masses" dataType="Mass" cardinality="[1..8]" encoding="HLAvariableArray"/></arrayDataTypes>
		  <fixedRecordDataTypes><fixedRecordData name="Crate" encoding="HLAfixedRecord"><field name="Items" dataType="Masses"/></fixedRecordData></fixedRecordDataTypes>
		  <variantRecordDataTypes><variantRecordData name="Cargo" discriminant="Kind" dataType="Phase" encoding="HLAvariantRecord">
		    <alternative enumerator="Solid" name="Box" dataType="Crate"/><alternative enumerator="HLAother" name="NA" dataType="NA"/></variantRecordData></variantRecordDataTypes>
		</dataTypes>`)
	for _, edition := range []string{"1516-2010", "1516-2025"} {
		m := createModel(t, parseModule(t, edition, strings.Replace(module, "1516-2025", edition, 1)))
		decoded := checkTextRoundTrip(t, m)
		car := decoded.ObjectClass("Car")
		hertz, _ := decoded.UpdateRate("Slow")
		checkEqual(t, []any{
			car.Attribute("Load").DataType, decoded.DataType("Mass").Units, decoded.Transportation("Radio").Reliable,
			hertz, decoded.Dimension("Lane").Default, len(car.DirectedInteractions()),
		}, "[Cargo kg & g false 2.5 {2 5} 1]")
		for _, builtInType := range []string{"<basicData><name>HLAfloat64BE</name>", "<arrayData><name>HLAunicodeString</name>"} {
			if !strings.Contains(m.Text(), builtInType) {
				t.Errorf("the text of the %s model lacks %s", edition, builtInType)
			}
		}
	}
}

func TestTextHasDataTypesOfPublicModels(t *testing.T) {
	for _, row := range strings.Split(strings.TrimSpace(string(readPublic(t, "expected.tsv"))), "\n")[1:] {
		cells := strings.Split(row, "\t")
		if modules, err := parsePublic(t, strings.Fields(cells[7])...); err == nil {
			t.Run(cells[0], func(t *testing.T) { checkTextRoundTrip(t, createModel(t, modules...)) })
		}
	}
}
