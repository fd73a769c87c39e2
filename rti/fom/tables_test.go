package fom_test

import (
	"math"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func formatXMLModule(tables string) string {
	return `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">` + tables + `</objectModel>`
}

func TestAvailableDimensionsInEveryFormat(t *testing.T) {
	const declared = `<dimensions><dimension name="W"/><dimension name="X" upperBound="7"/><dimension name="Y"/></dimensions>`
	const listed = `<dimensions><dimension>X</dimension><dimension>Y</dimension><dimension>Nowhere</dimension></dimensions>`
	for format, text := range map[string]string{
		"1.3": `(FED (spaces (space T (dimension W)) (space S (dimension X) (dimension Y)))
			(objects (class Car (attribute At reliable receive S) (class Van))) (interactions (class Hit reliable receive S (class Dent))))`,
		"2000": formatXMLModule(declared + `<objects><objectClass name="Car"><attribute name="At" dimensions="X Y"/><objectClass name="Van"/></objectClass></objects>
			<interactions><interactionClass name="Hit" dimensions="X, Y"><interactionClass name="Dent" dimensions="NA"/></interactionClass></interactions>`),
		"2025": formatXMLModule(declared + `<objects><objectClass name="Car">` + listed + `<attribute name="At"/><objectClass name="Van"/></objectClass></objects>
			<interactions><interactionClass name="Hit">` + listed + `<interactionClass name="Dent"/></interactionClass></interactions>`),
	} {
		m := createModel(t, parseModule(t, format, text))
		van, expected := m.ObjectClass("Car.Van"), []fom.Handle{m.Dimension("X").Handle, m.Dimension("Y").Handle}
		checkEqual(t, van.AvailableDimensions(van.Attribute("At")), expected)
		checkEqual(t, m.InteractionClass("Hit.Dent").AvailableDimensions(), expected)
		checkEqual(t, m.Dimension("W").UpperBound, int64(math.MaxInt64))
		if format != "1.3" {
			checkEqual(t, m.Dimension("X").UpperBound, 7)
		}
	}
}

func TestDirectedInteractionsMayBeDeclaredLater(t *testing.T) {
	m := createModel(t, parseModule(t, "a", formatXMLModule(`<objects><objectClass name="Car"><directedInteraction name="HLAinteractionRoot.Hit"/>
		<objectClass name="Van"/></objectClass></objects>`)))
	next := joinModules(t, m, parseModule(t, "b", formatFEDInteractions("(class Hit)")))
	checkEqual(t, m.ObjectClass("Car.Van").DirectedInteractions(), "[]")
	checkEqual(t, next.ObjectClass("Car.Van").DirectedInteractions(), []fom.Handle{next.InteractionClass("Hit").Handle})
}

func TestTransportationsAndRates(t *testing.T) {
	m := createModel(t, parseModule(t, "a", formatXMLModule(`<objects><objectClass name="Car"><attribute name="A" transportation="Radio" order="Receive"/>
		<attribute name="B" transportation="HLAbestEffort"/><attribute name="C"/></objectClass></objects>
		<transportations><transportation name="Radio" reliable="No"/></transportations>
		<updateRates><updateRate name="Slow" rate="2.50"/></updateRates>`)))
	m = joinModules(t, m, parseModule(t, "b", formatXMLModule(`<objects><objectClass name="Car"><attribute name="C" order="Receive"/></objectClass></objects>
		<updateRates><updateRate name="Slow" rate="2.5"/></updateRates>`)))
	for name, expected := range map[string]string{"A": "{3 false false}", "B": "{2 true true}", "C": "{1 false true}"} {
		checkEqual(t, m.ObjectClass("Car").Attribute(name).Delivery, expected)
	}
	checkEqual(t, []bool{m.TransportationAt(fom.Reliable).Reliable, m.Transportation("HLAbestEffort").Reliable, m.Transportation("Radio").Reliable}, "[true false false]")
	for name, expected := range map[string]string{"Slow": "[2.5 true]", fom.DefaultUpdateRate: "[0 true]", "Fast": "[0 false]"} {
		hertz, ok := m.UpdateRate(name)
		checkEqual(t, []any{hertz, ok}, expected)
	}
}

func TestFirstSwitchesTableAtCreationApplies(t *testing.T) {
	old := parseModule(t, "2000", formatXMLModule(`<switches autoProvide="Enabled" serviceReporting="Disabled"/>`))
	recent := parseModule(t, "2010", formatXMLModule(`<switches><serviceReporting isEnabled="true"/><automaticResignAction resignAction="NoAction"/></switches>`))
	checkEqual(t, createModel(t, old, recent).Switches(), fom.Switches{AutoProvide: true, AutomaticResignAction: fom.CancelThenDeleteThenDivest})
	checkEqual(t, createModel(t, recent, old).Switches(), fom.Switches{ServiceReporting: true, AutomaticResignAction: fom.NoAction})
	checkEqual(t, joinModules(t, createModel(t), recent).Switches(), createModel(t).Switches())
}

func TestOmittedSwitchesDefaultByEdition(t *testing.T) {
	const on, off, otherSwitch = "[true true]", "[false false]", `<switches><autoProvide isEnabled="true"/></switches>`
	to2010 := strings.NewReplacer("1516-2025", "1516-2010").Replace
	for name, c := range map[string]struct {
		modules  []string
		expected string
	}{
		"built-in model":                   {nil, on},
		"1.3":                              {[]string{formatFEDInteractions("(class A)")}, on},
		"2000":                             {[]string{`<objectModel><switches autoProvide="Enabled"/></objectModel>`}, on},
		"2010 without a table":             {[]string{to2010(formatXMLModule(""))}, on},
		"2010 with a table":                {[]string{to2010(formatXMLModule(otherSwitch))}, on},
		"2010 with one switch off":         {[]string{to2010(formatXMLModule(`<switches><nonRegulatedGrant isEnabled="false"/></switches>`))}, "[false true]"},
		"2025 without a table":             {[]string{formatXMLModule("")}, off},
		"2025 with a table":                {[]string{formatXMLModule(otherSwitch)}, off},
		"2025 with one switch on":          {[]string{formatXMLModule(`<switches><nonRegulatedGrant isEnabled="true"/></switches>`)}, "[true false]"},
		"both editions without a table":    {[]string{to2010(formatXMLModule("")), formatXMLModule("")}, off},
		"both editions, the table in 2010": {[]string{formatXMLModule(""), to2010(formatXMLModule(otherSwitch))}, on},
	} {
		t.Run(name, func(t *testing.T) {
			var modules []*fom.Module
			for _, text := range c.modules {
				modules = append(modules, parseModule(t, name, text))
			}
			switches := createModel(t, modules...).Switches()
			checkEqual(t, []bool{switches.NonRegulatedGrant, switches.AdvisoriesUseKnownClass}, c.expected)
		})
	}
}

func TestResignActionElementDefaultsToNoAction(t *testing.T) {
	module := parseModule(t, "empty element", formatXMLModule(`<switches><automaticResignAction/></switches>`))
	checkEqual(t, createModel(t, module).Switches().AutomaticResignAction, fom.NoAction)
}

func TestInvalidTablesAreRejected(t *testing.T) {
	for tables, expected := range map[string]string{
		`<switches autoProvide="maybe"/>`:                                                           `"maybe" of autoProvide`,
		`<switches><automaticResignAction resignAction="Flee"/></switches>`:                         `resign action "Flee"`,
		`<updateRates><updateRate name="R" rate="NaN"/></updateRates>`:                              `rate "NaN"`,
		`<dimensions><dimension name="D" upperBound="-1"/></dimensions>`:                            `upper bound "-1"`,
		`<objects><objectClass name="C" dimensions="` + strings.Repeat("D ", 257) + `"/></objects>`: "limit of 256",
	} {
		_, err := fom.Parse("bad", []byte(formatXMLModule(tables)))
		checkErrorContains(t, err, "bad:1", expected)
	}
}
