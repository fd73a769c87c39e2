package encoding

import (
	"fmt"
	"reflect"
	"strings"
)

// A format holds the options that select a type's encoding.
type format struct {
	littleEndian, ascii, nullTerminated bool // an array passes these options to its elements
	lengthless                          bool
	padTo                               int
}

// A fieldRole holds the options that relate a field to other fields of its struct.
type fieldRole struct {
	variant   string // on the discriminant
	cases     string
	isDefault bool
	countedBy string
	harmonics bool
}

func (f *format) setOption(option string) error {
	switch option {
	case "le":
		f.littleEndian = true
	case "ascii":
		f.ascii = true
	case "nullterminated":
		f.nullTerminated = true
	case "lengthless":
		f.lengthless = true
	case "pad32":
		f.padTo = 4
	case "pad64":
		f.padTo = 8
	case "":
	default:
		return fmt.Errorf("unknown option %q", option)
	}
	return nil
}

// addTypeOptions adds the options of a [Formatter]. Structs are skipped, because they may inherit the method from
// an embedded field.
func (f *format) addTypeOptions(t reflect.Type) error {
	formatter, ok := reflect.New(t).Interface().(Formatter)
	if !ok || t.Kind() == reflect.Struct {
		return nil
	}
	for option := range strings.SplitSeq(formatter.HLAFormat(), ",") {
		if err := f.setOption(option); err != nil {
			return err
		}
	}
	return nil
}

func (f format) getElementFormat() format {
	f.lengthless = false
	return f
}

func (f format) isApplicable(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case f.padTo != 0:
		return t.Size() == 0
	case kind == reflect.Slice:
		return true
	case kind == reflect.Array:
		return !f.lengthless
	case kind == reflect.String:
		return !f.lengthless && !f.littleEndian
	}
	return f == format{littleEndian: f.littleEndian && isNumber(t)}
}

func parseTag(tag string) (f format, r fieldRole, err error) {
	for option := range strings.SplitSeq(tag, ",") {
		switch key, value, _ := strings.Cut(option, "="); {
		case option == plainVariant || option == extendable || option == extended:
			r.variant = option
		case option == "default":
			r.isDefault = true
		case key == "case" && value != "":
			r.cases = value
		case (key == "count" || key == "harmonics") && value != "":
			f.lengthless, r.countedBy, r.harmonics = true, value, key == "harmonics"
		default:
			if err := f.setOption(option); err != nil {
				return f, r, err
			}
		}
	}
	return f, r, nil
}
