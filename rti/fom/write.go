package fom

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"
)

// xmlModel has its tables in the schema's order. A nil table is left out.
type xmlModel struct {
	XMLName         xml.Name
	Objects         *xmlEntry  `xml:"objects>objectClass"`
	Interactions    *xmlEntry  `xml:"interactions>interactionClass"`
	Dimensions      []xmlEntry `xml:"dimensions>dimension"`
	Transportations *xmlElement
	Switches        *xmlElement
	UpdateRates     *xmlElement
	DataTypes       *xmlElement
}

// xmlEntry is a class, member or dimension.
type xmlEntry struct {
	XMLName        xml.Name
	Name           string     `xml:"name"`
	DataType       string     `xml:"dataType,omitempty"`
	UpperBound     uint64     `xml:"upperBound,omitempty"`
	Value          string     `xml:"value,omitempty"`
	Directed       []xmlEntry `xml:"directedInteraction"`
	Dimensions     *xmlNames  `xml:"dimensions"`
	Transportation string     `xml:"transportation,omitempty"`
	Order          string     `xml:"order,omitempty"`
	Children       []*xmlEntry
}

type xmlNames struct {
	Names []string `xml:"dimension"`
}

// Text returns the model as one module of its edition, 1516-2025 or else -2010. It has no descriptions and no table that [Parse] skips.
func (m *Model) Text() string {
	model := xmlModel{
		XMLName: xml.Name{Space: "http://standards.ieee.org/IEEE1516-2010", Local: "objectModel"},
		Objects: m.encodeHierarchy(&m.objects), Interactions: m.encodeHierarchy(&m.interactions), Transportations: m.encodeTransportations(),
		Switches: m.encodeSwitches(), UpdateRates: m.encodeUpdateRates(), DataTypes: m.encodeDataTypes(),
	}
	if m.is2025 {
		model.XMLName.Space = "http://standards.ieee.org/IEEE1516-2025"
	}
	for _, d := range m.dimensions.rows {
		e := xmlEntry{Name: d.Name}
		if d.UpperBound != math.MaxInt64 {
			e.UpperBound = d.UpperBound
		}
		if d.Default.Upper > 0 {
			e.Value = fmt.Sprintf("[%d..%d)", d.Default.Lower, d.Default.Upper)
		}
		model.Dimensions = append(model.Dimensions, e)
	}
	return xml.Header + string(must(xml.Marshal(model)))
}

func (m *Model) encodeHierarchy(h *hierarchy) (root *xmlEntry) {
	entries := make([]*xmlEntry, len(h.classes.rows)+1)
	entries[0] = new(xmlEntry)
	for _, c := range h.classes.rows {
		e := m.encodeEntry(h.classTag, c.name[strings.LastIndex(c.name, ".")+1:], &c.entry, h.classKind == interactionKind)
		for _, handle := range c.members {
			member := h.members.getRow(handle)
			child := m.encodeEntry(h.memberTag, member.Name, &member.entry, h.classKind == objectKind)
			child.DataType = member.EncodedAs()
			e.Children = append(e.Children, child)
		}
		entries[c.handle], entries[c.parent].Children = e, append(entries[c.parent].Children, e)
	}
	return entries[rootHandle]
}

func (m *Model) encodeEntry(tag, name string, of *entry, hasDelivery bool) *xmlEntry {
	e := &xmlEntry{XMLName: xml.Name{Local: tag}, Name: name}
	for _, directed := range of.directed {
		e.Directed = append(e.Directed, xmlEntry{Name: directed})
	}
	if len(of.dimensions) > 0 {
		e.Dimensions = &xmlNames{of.dimensions}
	}
	if delivery := m.getDelivery(&of.traits); hasDelivery {
		e.Transportation, e.Order = m.TransportationAt(delivery.Transportation).Name, receiveOrder
		if delivery.TimestampOrder {
			e.Order = timestampOrder
		}
	}
	return e
}
