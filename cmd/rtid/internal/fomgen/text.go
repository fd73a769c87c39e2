package fomgen

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text from a model reaches the code only through this file, or through %q.

// A scope allocates distinct exported identifiers, and counts the requests for each name.
type scope map[string]int

func (s scope) allocateName(text string) string {
	base := toIdentifier(text)
	name := base
	for s[name] > 0 {
		s[base]++
		name = base + "_" + strconv.Itoa(s[base])
	}
	s[name]++
	return name
}

// toIdentifier normalises text to NFC first, since Go identifiers cannot contain combining marks.
func toIdentifier(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, norm.NFC.String(text))
	first, size := utf8.DecodeRuneInString(name)
	first = unicode.ToUpper(first)
	if !unicode.IsUpper(first) {
		return "X" + name
	}
	return string(first) + name[size:]
}

// toPlainText returns one line of printable text.
func toPlainText(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }), " ")
}

const commentWidth = 100

// writeComment starts each line with a letter or digit, since Go's tools take a line
// such as "// +build x" for a directive.
func (g *generator) writeComment(text string) {
	line := ""
	for word := range strings.FieldsSeq(toPlainText(text)) {
		first, _ := utf8.DecodeRuneInString(word)
		mayStart := unicode.IsLetter(first) || unicode.IsDigit(first)
		switch {
		case line == "" && !mayStart:
			line = " Note:"
		case line != "" && mayStart && len(line)+len(word) > commentWidth:
			g.printf("//%s\n", line)
			line = ""
		}
		line += " " + word
	}
	if line != "" {
		g.printf("//%s\n", line)
	}
}

func formatStructTag(value string) string {
	tag := "hla:" + strconv.Quote(value)
	if strconv.CanBackquote(tag) {
		return "`" + tag + "`"
	}
	return strconv.Quote(tag)
}
