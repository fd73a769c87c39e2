package fom_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func parseTypeModule(t *testing.T, file, types string) *fom.Module {
	return parseModule(t, file, formatXMLModule("<dataTypes><table>"+types+"</table></dataTypes>"))
}

const (
	hue   = `<enumeratedData name="Hue" representation="HLAoctet"><enumerator name="Red" values="1"/></enumeratedData>`
	point = `<fixedRecordData name="Point" encoding="HLAfixedRecord" semantics="A place."><field name="X" dataType="HLAfloat64BE"/></fixedRecordData>`
	paint = `<variantRecordData name="Paint" discriminant="Hue" dataType="Hue"><alternative enumerator="Red" name="At" dataType="Point"/></variantRecordData>`
)

func TestModulesExtendDataTypes(t *testing.T) {
	first := createModel(t, parseTypeModule(t, "a", hue+point+paint))
	m := joinModules(t, first, parseTypeModule(t, "b", `
		<enumeratedData><name>Hue</name><enumerator><name>Blue</name><value>2</value><value>3</value></enumerator></enumeratedData>
		<fixedRecordData name="Point" semantics="Other words."><field name="X" dataType="HLAfloat64BE"/></fixedRecordData>
		<variantRecordData name="Paint"><alternative enumerator="Blue" name="NA" dataType="NA"/></variantRecordData>
		<basicData name="Word" size="16" endian="Little" encoding="A signed integer"/>
		<simpleData name="HLAbyte" representation="HLAfloat64BE"/>`))
	checkEqual(t, first.DataType("Hue").Enumerators, "[{Red 1}]")
	checkEqual(t, m.DataType("Hue").Enumerators, "[{Red 1} {Blue 2,3}]")
	checkEqual(t, m.DataType("Paint").Fields, []fom.Field{{Name: "At", DataType: "Point", Enumerators: "Red"}, {Enumerators: "Blue"}})
	checkEqual(t, m.DataType("Point").About, "{A place. true}")
	checkEqual(t, m.DataType("Word").Shape, fom.Shape{Kind: fom.Basic, Bits: 16, LittleEndian: true, Encoding: fom.Signed})
	checkEqual(t, m.DataType("HLAbyte").Of, "HLAoctet")
}

func TestDataTypesThatConflict(t *testing.T) {
	m := createModel(t, parseTypeModule(t, "a", hue+point+paint))
	for expected, types := range map[string]string{
		"kind simple here, but enumerated": `<simpleData name="Hue"/>`,
		"type HLAindex here, but HLAoctet": `<enumeratedData name="Hue" representation="HLAindex"/>`,
		"Red as 2 here, but as 1":          `<enumeratedData name="Hue"><enumerator name="Red" values="2"/></enumeratedData>`,
		"other fields":                     `<fixedRecordData name="Point"><field name="Y" dataType="HLAfloat64BE"/></fixedRecordData>`,
		"Red as Hue here, but as Point":    `<variantRecordData name="Paint"><alternative enumerator="Red" name="At" dataType="Hue"/></variantRecordData>`,
	} {
		_, err := m.With(parseTypeModule(t, "b", types))
		checkErrorContains(t, err, "b:1", expected, "a:1")
		checkEqual(t, errors.Is(err, fom.ErrInconsistent), true)
	}
}

func TestBuiltInTypesMatchStandardMIM(t *testing.T) {
	// After renaming, the module's types do not merge with the built-in ones.
	text := string(readPublic(t, "ieee-2025-bundle/HLAstandardMIM-2025.xml"))
	m := createModel(t, parseModule(t, "MIM", regexp.MustCompile(`(?s)<dataTypes>.*</dataTypes>`).ReplaceAllStringFunc(text, func(types string) string {
		return strings.ReplaceAll(types, "<name>HLA", "<name>Their HLA")
	})))
	compared := 0
	for _, ours := range createModel(t).DataTypes() {
		if theirs := m.DataType("Their " + ours.Name); theirs != nil {
			compared++
			theirs.LittleEndian = theirs.LittleEndian && theirs.Bits > 8
			checkEqual(t, ours.Shape, theirs.Shape)
		}
	}
	checkEqual(t, compared > 40, true)
}
