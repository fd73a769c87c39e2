package fom

import (
	"cmp"
	"strconv"
	"strings"
)

var typeKinds = map[string]TypeKind{
	"basicData": Basic, "simpleData": Simple, "referenceDataType": Simple, "referenceData": Simple,
	"enumeratedData": Enumerated, "arrayData": Array, "fixedRecordData": FixedRecord, "variantRecordData": VariantRecord,
}

func parseDataTypes(model *element) (types []DataType, err error) {
	uses := map[string]int{}
	for section := range model.iterateChildren("dataTypes") {
		for _, table := range section.children {
			for _, e := range table.children {
				var r typeReader
				t := r.readDataType(e)
				if r.err != nil {
					return nil, r.err
				}
				if t.Name == "" { // editors leave empty rows
					continue
				}
				uses[t.Name]++
				if uses[t.Name] > maxTypeDeclarations {
					return nil, e.errorf("data type %s is declared more often than the limit of %d times", t.Name, maxTypeDeclarations)
				}
				types = append(types, t)
			}
		}
	}
	return types, nil
}

// A typeReader keeps the first error in the many names of one data type.
type typeReader struct{ err error }

func (r *typeReader) readName(e *element, tag string) string {
	name, err := validateName(e.getField(tag))
	r.err = cmp.Or(r.err, err)
	return name
}

// readOptionalName returns "" for NA.
func (r *typeReader) readOptionalName(e *element, tag string) string {
	if name := r.readName(e, tag); name != "NA" {
		return name
	}
	return ""
}

func (r *typeReader) readDataType(e *element) (t DataType) {
	t.Kind = typeKinds[e.tag]
	if t.Kind == "" {
		return t
	}
	t.Name, t.origin = r.readOptionalName(e, "name"), e.position
	t.About, t.Units = About{Semantics: readDescription(e, "semantics"), Declared: true}, readDescription(e, "units")
	t.Of = cmp.Or(r.readOptionalName(e, "representation"), r.readOptionalName(e, "dataType"))
	t.Encoding, t.Discriminant = readDescription(e, "encoding"), r.readName(e, "discriminant")
	t.Cardinality = removeSpaces(readDescription(e, "cardinality"))
	if t.Kind == Basic {
		t.Bits, _ = strconv.Atoi(e.getField("size").text)
		t.LittleEndian = strings.EqualFold(e.getField("endian").text, "Little")
		t.Encoding = inferBasicEncoding(t.Name, t.Encoding, readDescription(e, "interpretation"))
	}
	r.addComponents(&t, e)
	return t
}

func (r *typeReader) addComponents(t *DataType, e *element) {
	for _, part := range e.children {
		switch part.tag {
		case "enumerator":
			t.Enumerators = append(t.Enumerators, Enumerator{r.readName(part, "name"), parseEnumeratorValues(part)})
		case "field", "alternative":
			t.Fields = append(t.Fields, Field{
				Name: r.readOptionalName(part, "name"), DataType: r.readOptionalName(part, "dataType"),
				Enumerators: strings.Join(strings.Fields(part.getField("enumerator").text), " "), Semantics: readDescription(part, "semantics"),
			})
		}
	}
}

func parseEnumeratorValues(enumerator *element) string {
	var values []string
	for _, e := range enumerator.children {
		if e.tag == "value" || e.tag == "values" {
			values = append(values, strings.TrimSpace(e.text))
		}
	}
	return strings.Join(values, ",")
}

func removeSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// inferBasicEncoding uses the first text that has a known keyword, because a model describes the encoding only in free text.
func inferBasicEncoding(texts ...string) string {
	for _, text := range texts {
		text = strings.ToLower(text)
		switch {
		case strings.Contains(text, "unsigned"), strings.Contains(text, "uint"):
			return Unsigned
		case strings.Contains(text, "float"), strings.Contains(text, "-precision"):
			return Float
		case strings.Contains(text, "signed"), strings.Contains(text, "complement"):
			return Signed
		}
	}
	return Unsigned
}
