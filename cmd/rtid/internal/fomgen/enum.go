package fomgen

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseInteger reads a value of an enumerated type: a number, or one character.
func (t *goType) parseInteger(text string) (int64, bool) {
	text, base := strings.TrimSpace(text), 10
	if r, size := utf8.DecodeRuneInString(text); size > 0 && size == len(text) && (r < '0' || r > '9') {
		text = strconv.Itoa(int(r))
	}
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		text, base = digits, 16
	}
	if strings.HasPrefix(t.underlying, "uint") {
		n, err := strconv.ParseUint(text, base, int(8*t.size))
		return int64(n), err == nil
	}
	n, err := strconv.ParseInt(text, base, int(8*t.size))
	return n, err == nil
}

// formatLiteral returns an enumerator's value in Go.
func (t *goType) formatLiteral(text string) (string, bool) {
	if t.underlying == "string" {
		return strconv.Quote(text), true
	}
	n, ok := t.parseInteger(text)
	if strings.HasPrefix(t.underlying, "uint") {
		return strconv.FormatUint(uint64(n), 10), ok
	}
	return strconv.FormatInt(n, 10), ok
}

type constant struct{ name, literal, label string }

func (g *generator) buildConstants(t *goType) (all []constant) {
	for _, e := range t.Enumerators {
		for text := range strings.SplitSeq(e.Values, ",") {
			if literal, ok := t.formatLiteral(text); ok {
				all = append(all, constant{g.names.allocateName(t.name + "_" + e.Name), literal, e.Name})
			} else {
				g.warnf("%s lacks its enumerator %s: %.60q is no %s", t.Name, e.Name, text, t.underlying)
			}
		}
	}
	return all
}

func (g *generator) writeEnumerators(t *goType) {
	constants := g.buildConstants(t)
	if len(constants) == 0 {
		return
	}
	g.printf("\n// The enumerators of %s.\nconst (\n", t.name)
	for _, c := range constants {
		g.printf("%s %s = %s\n", c.name, t.name, c.literal)
	}
	g.printf(")\n")
	if t.isInteger() {
		g.writeStringer(t, constants)
	}
}

func (g *generator) writeStringer(t *goType, constants []constant) {
	g.imports["strconv"] = true
	g.printf("\n// String returns the enumerator's name, or else the number.\nfunc (v %s) String() string {\nswitch v {\n", t.name)
	seen := map[string]bool{}
	for _, c := range constants {
		if !seen[c.literal] {
			seen[c.literal] = true
			g.printf("case %s:\nreturn %q\n", c.name, c.label)
		}
	}
	if strings.HasPrefix(t.underlying, "uint") {
		g.printf("}\nreturn strconv.FormatUint(uint64(v), 10)\n}\n")
	} else {
		g.printf("}\nreturn strconv.FormatInt(int64(v), 10)\n}\n")
	}
}
