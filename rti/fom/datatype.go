package fom

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A TypeKind is the table that declares a data type.
type TypeKind string

// The kinds of data type. A reference type of 1516-2025 is Simple.
const (
	Basic         TypeKind = "basic"
	Simple        TypeKind = "simple"
	Enumerated    TypeKind = "enumerated"
	Array         TypeKind = "array"
	FixedRecord   TypeKind = "fixed record"
	VariantRecord TypeKind = "variant record"
)

// A DataType describes how a value is encoded. It names other types, which the model may lack.
type DataType struct {
	Name string
	About
	Units string
	Shape
	Fields      []Field // of a fixed record, or the alternatives of a variant record
	Enumerators []Enumerator

	origin  position
	builtIn bool
}

// A Shape is what all declarations of a data type must agree on, besides its fields.
type Shape struct {
	Kind         TypeKind
	Of           string // the representation, or the type of the elements or of the discriminant
	Bits         int    // of a basic type
	LittleEndian bool
	Encoding     string // of an array or record; for a basic type, one of Signed, Unsigned and Float
	Cardinality  string // of an array, such as 3, Dynamic or [1..8]
	Discriminant string // its name
}

// The encodings of basic types.
const (
	Signed   = "signed"
	Unsigned = "unsigned"
	Float    = "float"
)

// A Field is part of a record.
type Field struct {
	Name, DataType string
	Enumerators    string // that choose an alternative, such as "A, [C..E]" or "HLAother"
	Semantics      string
}

// An Enumerator names one or more values.
type Enumerator struct {
	Name   string
	Values string // with commas between them
}

// DataType returns the data type of that name, or nil.
func (m *Model) DataType(name string) *DataType { return m.dataTypes.find(name) }

// DataTypes returns all data types, the built-in ones first.
func (m *Model) DataTypes() []DataType { return m.dataTypes.rows }

func (m *Model) addDataTypes(dataTypes []DataType) error {
	for _, d := range dataTypes {
		if known := m.dataTypes.find(d.Name); known != nil {
			if err := known.merge(&d); err != nil {
				return err
			}
			continue
		}
		if len(m.dataTypes.rows) == maxNames {
			return d.origin.errorf("data type %s is past the limit of %d names of one kind in a model", d.Name, maxNames)
		}
		m.dataTypes.getOrAdd(d.Name, func(Handle) DataType { return d })
	}
	return nil
}

// merge lets a module add enumerators and alternatives. The standard's own types
// differ between its editions, so for them the first declaration holds.
func (t *DataType) merge(d *DataType) (err error) {
	if t.builtIn || strings.HasPrefix(t.Name, "HLA") {
		return nil
	}
	t.Semantics = cmp.Or(t.Semantics, d.Semantics)
	if err := t.mergeShape(d); err != nil {
		return err
	}
	if t.Kind == FixedRecord {
		return t.mergeRecord(d)
	}
	if t.Fields, err = mergeComponents(t.Fields, d.Fields); err == nil {
		t.Enumerators, err = mergeComponents(t.Enumerators, d.Enumerators)
	}
	if err != nil {
		return d.origin.conflictf("data type %s has %v at %s", t.Name, err, t.origin)
	}
	if len(t.Fields)+len(t.Enumerators) > maxNames {
		return d.origin.errorf("data type %s has more parts than the limit of %d", t.Name, maxNames)
	}
	return nil
}

func (t *DataType) mergeShape(d *DataType) error {
	bits, order := strconv.Itoa(t.Bits), strconv.FormatBool(t.LittleEndian)
	for _, property := range []struct {
		name     string
		known    *string
		declared string
	}{
		{"kind", (*string)(&t.Kind), string(d.Kind)},
		{"size", &bits, strconv.Itoa(d.Bits)},
		{"little-endian", &order, strconv.FormatBool(d.LittleEndian)},
		{"type", &t.Of, d.Of},
		{"encoding", &t.Encoding, d.Encoding},
		{"cardinality", &t.Cardinality, d.Cardinality},
		{"discriminant", &t.Discriminant, d.Discriminant},
	} {
		*property.known = cmp.Or(*property.known, property.declared)
		if property.declared != "" && property.declared != *property.known && (t.Kind != Basic || property.name != "encoding") {
			return d.origin.conflictf("data type %s has %s %s here, but %s at %s", t.Name, property.name, property.declared, *property.known, t.origin)
		}
	}
	return nil
}

func (t *DataType) mergeRecord(d *DataType) error {
	if len(t.Fields) == 0 {
		t.Fields = d.Fields
	}
	same := func(a, b Field) bool { return a.Name == b.Name && a.DataType == b.DataType }
	if len(d.Fields) > 0 && !slices.EqualFunc(t.Fields, d.Fields, same) {
		return d.origin.conflictf("data type %s has other fields here than at %s", t.Name, t.origin)
	}
	return nil
}

// A typeComponent is an enumerator or alternative. It has a key that identifies it, and a value that must not change.
type typeComponent interface{ getKeyValue() (key, value string) }

func (f Field) getKeyValue() (key, value string) {
	return "the alternative for " + f.Enumerators, f.DataType
}

func (e Enumerator) getKeyValue() (key, value string) { return "enumerator " + e.Name, e.Values }

// mergeComponents returns known plus the declared components that known lacks. It does not modify known, which other models may share.
func mergeComponents[P typeComponent](known, declared []P) ([]P, error) {
	values, present := map[string]string{}, map[[2]string]bool{} // a table may repeat a key
	for _, p := range known {
		key, value := p.getKeyValue()
		values[key], present[[2]string{key, value}] = value, true
	}
	known = slices.Clip(known)
	for _, p := range declared {
		key, value := p.getKeyValue()
		if old, found := values[key]; !found {
			known = append(known, p)
		} else if !present[[2]string{key, value}] {
			return nil, fmt.Errorf("%s as %s here, but as %s", key, value, old)
		}
	}
	return known, nil
}

// ArrayEncoding is the encoding of an array, which follows from its cardinality if the model states none.
func (t *DataType) ArrayEncoding() string {
	switch {
	case t.Encoding != "":
		return t.Encoding
	case strings.Trim(t.Cardinality, "0123456789,") == "" && t.Cardinality != "":
		return "HLAfixedArray"
	}
	return "HLAvariableArray"
}
