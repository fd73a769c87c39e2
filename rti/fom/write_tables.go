package fom

import (
	"encoding/xml"
	"strconv"
	"strings"
)

// xmlElement is an element with text or children. Its nil children are left out.
type xmlElement struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",attr"`
	Text       string     `xml:",chardata"`
	Children   []*xmlElement
}

func newElement(tag string, children ...*xmlElement) *xmlElement {
	return &xmlElement{XMLName: xml.Name{Local: tag}, Children: children}
}

// newTextElement returns nil if text is empty.
func newTextElement(tag, text string) *xmlElement {
	if text == "" {
		return nil
	}
	return &xmlElement{XMLName: xml.Name{Local: tag}, Text: text}
}

func (e *xmlElement) add(children ...*xmlElement) { e.Children = append(e.Children, children...) }

func (m *Model) encodeTransportations() *xmlElement {
	table := newElement("transportations")
	for _, t := range m.transportations.rows {
		reliable := "No"
		if t.Reliable {
			reliable = "Yes"
		}
		table.add(newElement("transportation", newTextElement("name", t.Name), newTextElement("reliable", reliable)))
	}
	return table
}

func (m *Model) encodeUpdateRates() *xmlElement {
	table := newElement("updateRates")
	for _, r := range m.updateRates.rows {
		table.add(newElement("updateRate", newTextElement("name", r.name), newTextElement("rate", r.traits[rate].value)))
	}
	return table
}

// switchTags2010 are the boolean switches of 1516-2010, in its schema's order.
var switchTags2010 = []string{
	"autoProvide", "conveyRegionDesignatorSets", "conveyProducingFederate", "attributeScopeAdvisory", "attributeRelevanceAdvisory",
	"objectClassRelevanceAdvisory", "interactionRelevanceAdvisory", "serviceReporting", "exceptionReporting", "delaySubscriptionEvaluation",
}

// encodeSwitches returns nil if no module had a switches table. A switch that only
// one edition has is written in that edition, or if it differs from its default.
func (m *Model) encodeSwitches() *xmlElement {
	if m.switches == nil {
		return nil
	}
	table, flags, defaults := newElement("switches"), m.switches.indexByTag(), new(getDefaultSwitches(m.is2025)).indexByTag()
	addSwitch := func(tag, attribute, value string) {
		table.add(&xmlElement{XMLName: xml.Name{Local: tag}, Attributes: []xml.Attr{{Name: xml.Name{Local: attribute}, Value: value}}})
	}
	addFlag := func(tag string, isInEdition bool) {
		if isInEdition || *flags[tag] != *defaults[tag] {
			addSwitch(tag, "isEnabled", strconv.FormatBool(*flags[tag]))
		}
	}
	for _, tag := range switchTags2010 {
		addFlag(tag, !m.is2025 || tag != "conveyProducingFederate")
	}
	for _, tag := range []string{"nonRegulatedGrant", "allowRelaxedDDM", "advisoriesUseKnownClass", "sendServiceReportsToFile"} {
		addFlag(tag, m.is2025)
	}
	addSwitch("automaticResignAction", "resignAction", resignActions[m.switches.AutomaticResignAction])
	return table
}

// dataTypeTables has the tags of each kind's table and rows, in the schema's order.
var dataTypeTables = []struct {
	kind             TypeKind
	tableTag, rowTag string
}{
	{Basic, "basicDataRepresentations", "basicData"},
	{Simple, "simpleDataTypes", "simpleData"},
	{Enumerated, "enumeratedDataTypes", "enumeratedData"},
	{Array, "arrayDataTypes", "arrayData"},
	{FixedRecord, "fixedRecordDataTypes", "fixedRecordData"},
	{VariantRecord, "variantRecordDataTypes", "variantRecordData"},
}

func (m *Model) encodeDataTypes() *xmlElement {
	section := newElement("dataTypes")
	for _, tags := range dataTypeTables {
		table := newElement(tags.tableTag)
		for i := range m.dataTypes.rows {
			if t := &m.dataTypes.rows[i]; t.Kind == tags.kind {
				table.add(t.encode(tags.rowTag))
			}
		}
		section.add(table)
	}
	return section
}

func (t *DataType) encode(tag string) *xmlElement {
	row := newElement(tag, newTextElement("name", t.Name))
	switch t.Kind {
	case Basic:
		endian := "Big"
		if t.LittleEndian {
			endian = "Little"
		}
		row.add(newTextElement("size", strconv.Itoa(t.Bits)), newTextElement("endian", endian), newTextElement("encoding", t.Encoding))
	case Simple:
		row.add(newTextElement("representation", t.Of), newTextElement("units", t.Units))
	case Enumerated:
		row.add(newTextElement("representation", t.Of))
		row.add(encodeEnumerators(t.Enumerators)...)
	case Array:
		row.add(newTextElement("dataType", t.Of), newTextElement("cardinality", t.Cardinality), newTextElement("encoding", t.Encoding))
	case FixedRecord:
		row.add(newTextElement("encoding", t.Encoding))
		row.add(encodeFields("field", t.Fields)...)
	case VariantRecord:
		row.add(newTextElement("discriminant", t.Discriminant), newTextElement("dataType", t.Of))
		row.add(encodeFields("alternative", t.Fields)...)
		row.add(newTextElement("encoding", t.Encoding))
	}
	return row
}

func encodeEnumerators(enumerators []Enumerator) (elements []*xmlElement) {
	for _, enumerator := range enumerators {
		element := newElement("enumerator", newTextElement("name", enumerator.Name))
		for value := range strings.SplitSeq(enumerator.Values, ",") {
			element.add(newTextElement("value", value))
		}
		elements = append(elements, element)
	}
	return elements
}

func encodeFields(tag string, fields []Field) (elements []*xmlElement) {
	for _, f := range fields {
		elements = append(elements, newElement(tag,
			newTextElement("enumerator", f.Enumerators), newTextElement("name", f.Name), newTextElement("dataType", f.DataType)))
	}
	return elements
}
