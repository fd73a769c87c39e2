package fom

import "strings"

// A trait is a property on which all declarations of a name must agree.
type trait int

const (
	transportation trait = iota
	order
	dataType
	upperBound
	rate
	isReliable
	traitCount
)

var traitTags = [traitCount]string{"transportation", "order", "dataType", "upperBound", "rate", "reliable"}

const (
	reliable       = "HLAreliable"
	bestEffort     = "HLAbestEffort"
	timestampOrder = "TimeStamp"
	receiveOrder   = "Receive"
)

// traits holds what declarations state, and where. An empty value is unstated.
type traits [traitCount]struct {
	value string
	at    *position
}

// canonicalValues maps the spellings of all editions, as normalized by getCanonicalValue, to one.
var canonicalValues = map[trait]map[string]string{
	transportation: {"reliable": reliable, "besteffort": bestEffort},
	order:          {"timestamp": timestampOrder, "receive": receiveOrder},
}

var spellingNormalizer = strings.NewReplacer("hla", "", "fed_", "", "_", "", "-", "", " ", "")

func getCanonicalValue(t trait, word string) string {
	return canonicalValues[t][spellingNormalizer.Replace(strings.ToLower(word))]
}

func (p *parser) parseTraits(e *element) (declared traits, err error) {
	for t := range traitCount {
		if field := e.getField(traitTags[t]); field.text != "" && field.text != "NA" {
			declared[t].at = new(field.position)
			if declared[t].value, err = p.parseTraitValue(t, field); err != nil {
				return declared, err
			}
		}
	}
	return declared, nil
}

func (p *parser) parseTraitValue(t trait, field element) (string, error) {
	switch word := getCanonicalValue(t, field.text); {
	case word != "":
		return word, nil
	case t == rate:
		return normalizeRate(field)
	case t == upperBound:
		return normalizeUpperBound(field)
	case t == order:
		return "", field.errorf("unknown order %q: expected timestamp or receive", field.text)
	case t == transportation && p.isFED: // XML modules may define transportations of their own
		return "", field.errorf("unknown transportation %q: expected reliable or best_effort", field.text)
	}
	return validateName(field)
}

// merge adds the traits that other declares. It calls subject only to format an error.
func (ts *traits) merge(other traits, subject func() string) error {
	for t, declared := range other {
		switch known := ts[t]; {
		case known.value == "":
			ts[t] = declared
		case declared.value != "" && declared.value != known.value:
			return declared.at.conflictf("%s has %s %s here, but %s at %s", subject(), traitTags[t], declared.value, known.value, known.at)
		}
	}
	return nil
}

// withoutDefaults clears declarations that only repeat the default delivery.
func (ts traits) withoutDefaults() traits {
	for t, declared := range ts {
		if declared.value == reliable || declared.value == timestampOrder {
			ts[t].value = ""
		}
	}
	return ts
}
