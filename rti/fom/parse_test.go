package fom_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/rtid/rtid/rti/fom"
)

func checkIsDepot(t *testing.T, text string) {
	t.Helper()
	m := createModel(t, parseModule(t, "depot", text))
	checkEqual(t, slices.DeleteFunc(describeModel(m), regexp.MustCompile(`BaseMsg|HLAmanager|^HLAinteractionRoot |^HLA\w+$`).MatchString), []string{
		"HLAobjectRoot HLAprivilegeToDeleteObject=1",
		"HLAobjectRoot.Vehicle HLAprivilegeToDeleteObject=1 Position=61",
		"HLAobjectRoot.Vehicle.Kärra HLAprivilegeToDeleteObject=1 Position=61 Load=62",
		"HLAinteractionRoot.Order reliable timestamp Who=139",
		"HLAinteractionRoot.Order.Honk best_effort receive Who=139 Length=140",
		"Row",
	})
	checkEqual(t, m.Declared(), fom.Counts{ObjectClasses: 3, Attributes: 3, InteractionClasses: 3, Parameters: 2, Dimensions: 1})
}

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestEveryFormatParsesEquallyInEveryEncoding(t *testing.T) {
	for name, e := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "BOM": unicode.UTF8BOM, "Latin-1": charmap.ISO8859_1,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, path := range depotPaths {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				t.Run(fmt.Sprintf("%s %s %q", path, name, lineEnd), func(t *testing.T) {
					checkIsDepot(t, encode(t, e, strings.ReplaceAll("\n"+readFile(t, path), "\n", lineEnd)))
				})
			}
		}
	}
}

func TestDeclaredEncoding(t *testing.T) {
	text := `<?xml version="1.0" encoding="GB2312"?>` + formatXMLInteractions(2010, `<interactionClass name="雷达"/>`)
	for _, saved := range []string{encode(t, simplifiedchinese.GBK, text), text} {
		if createModel(t, parseModule(t, "radar", saved)).InteractionClass("雷达") == nil {
			t.Errorf("the class is lost in %q", saved)
		}
	}
}

func TestNamespacePrefix(t *testing.T) {
	prefixed := regexp.MustCompile(`<(/?)(\w)`).ReplaceAllString(readFile(t, "testdata/depot-2010.xml"), "<${1}omt:$2")
	checkIsDepot(t, strings.Replace(prefixed, "xmlns=", "xmlns:omt=", 1))
}

func TestSpacesMayShareDimensionName(t *testing.T) {
	m := createModel(t, parseModule(t, "spaces", "(FED (spaces (space Air (dimension X) (dimension Z)) (space Sea (dimension X))))"))
	for i, name := range []string{"Air.X", "Z", "Sea.X"} {
		checkEqual(t, m.Dimension(name).Handle, i+6)
	}
}

func TestOwnTransportationIsReliable(t *testing.T) {
	m := createModel(t, parseModule(t, "own", formatXMLInteractions(2010, `<interactionClass name="A" transportation="Pigeon"/>`)))
	checkEqual(t, formatDelivery(m.InteractionClass("A")), "reliable timestamp")
}

func TestBadModulesGiveFileLineAndCause(t *testing.T) {
	for _, c := range []struct{ text, expected string }{
		{"", "bad:1: the file is empty"},
		{"\nname: yard", "bad:2: not an object model"},
		{"<\x00o\x00", "bad:1: binary data, or UTF-16 without"},
		{"<html/>", "bad:1: not an object model"},
		{"(DIF)", "bad:1: not an object model"},
		{";; only a comment", "bad:1: the file holds no object model"},
		{"<objectModel>\r\n<objects>\r\n</objectModel>", "bad:3: malformed XML"},
		{"<objectModel/>\n<objectModel/>", "bad:2: content after the end"},
		{"<!DOCTYPE objectModel [<!ENTITY e 'x'>]>\n<objectModel>&e;</objectModel>", "bad:2: malformed XML: invalid character entity"},
		{formatXMLInteractions(2010, "\n<interactionClass/>"), "bad:2: interactionClass without a name"},
		{formatXMLInteractions(2010, "\n<parameter name='P'/>"), "bad:2: parameter does not belong"},
		{formatXMLInteractions(2010, "<interactionClass name='A'>\n<order>Soon</order></interactionClass>"), `bad:2: unknown order "Soon"`},
		{"(FED\n(objects\n(class A)", "bad:2: the bracket of (objects is never closed"},
		{"(FED)\n)", "bad:2: a closing bracket too many"},
		{"(FED\n((objects)\n)", "bad:2: an opening bracket without a keyword"},
		{"(FED\n(Federation \"A))", "bad:2: the quotation mark"},
		{"(FED (objects)\n(class A))", "bad:2: objectClass does not belong"},
		{"(FED (spaces\n(objects)))", "bad:2: objects does not belong"},
		{formatFEDInteractions("(class A\nfast receive)"), `bad:2: unknown transportation "fast"`},
		{formatFEDInteractions("(class A (parameter P)\n(parameter P))"), "bad:2: parameter P is already declared on line 1"},
		{formatFEDInteractions("(class A.B)"), "has a dot"},
		{formatFEDInteractions("(class A (class HLAinteractionRoot))"), "cannot be a subclass"},
		{formatFEDInteractions("(class A\x1b[2J)"), `"A\x1b[2J" has an unprintable character`},
		{"(\x1b[2J)", "found (\uFFFD[2j"},
	} {
		_, err := fom.Parse("bad", []byte(c.text))
		checkErrorContains(t, err, c.expected)
	}
}

func repeatNumbered(format string, from, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, from+i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("n", 600)
	for _, c := range []struct{ text, expected string }{
		{strings.Repeat(" ", fom.MaxModuleBytes+1), "32 MiB"},
		{strings.Repeat("(a", 101), "100 levels"},
		{strings.Repeat("<a>", 101), "100 levels"},
		{"<a" + strings.Repeat(" b=''", 1_000_001), "more XML attributes than the limit"},
		{"(FED" + strings.Repeat(" a", 1_000_000), "more elements than the limit"},
		{formatFEDInteractions("(class A (parameter " + long + long + "))"), "1024 bytes"},
		{formatFEDInteractions("(class " + long + " (class " + long + "))"), "1024 bytes"},
		{formatFEDInteractions(repeatNumbered("(class C%d)", 0, 100_001)), "limit of 100000"},
	} {
		_, err := fom.Parse("big", []byte(c.text))
		checkErrorContains(t, err, "big:", c.expected)
	}
}

func TestJoinsCannotGrowModelWithoutLimit(t *testing.T) {
	buildModule := func(from, n int) *fom.Module {
		return parseModule(t, "half", "(FED (spaces (space S"+repeatNumbered("(dimension D%d)", from, n)+")))")
	}
	full := joinModules(t, createModel(t, buildModule(0, 50_000)), buildModule(50_000, 49_995)) // five are built in
	_, err := full.With(parseModule(t, "more", "(FED (spaces (space S (dimension Last))))"))
	checkErrorContains(t, err, "more:1: dimension Last is past the limit of 100000")
}

func TestNameMayHaveJoiner(t *testing.T) {
	const name = "پیام\u200cها"
	if createModel(t, parseModule(t, "persian", formatFEDInteractions("(class InteractionRoot (class "+name+"))"))).InteractionClass(name) == nil {
		t.Error("the class is missing")
	}
}
