package fom_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

const baseMsgParameters = " SendSockAddr=1 RecvSockAddr=2 CurrentTime=3 EventTime=4 MsgType=5 CommType=6 MsgLength=7 MsgContent=8"

func exportBaseMsg(t testing.TB, groups ...string) string {
	t.Helper()
	module, err := fom.BaseMsgModule(groups...)
	if err != nil {
		t.Fatal(err)
	}
	return string(module)
}

func checkBaseMsg(t *testing.T, m *fom.Model, expected string, subclasses ...string) {
	t.Helper()
	for _, subclass := range subclasses {
		c := m.InteractionClass("BaseMsg" + subclass)
		checkEqual(t, formatDelivery(c)+formatMembers(c.Parameters()), expected+baseMsgParameters)
	}
}

func TestBaseMsgIsBuiltIn(t *testing.T) {
	checkBaseMsg(t, createModel(t), "reliable timestamp", "", ".A_Inter", ".B_Inter", "._Outer")
	checkEqual(t, createModel(t).Declared(), fom.Counts{})
}

func TestUserBaseMsgOverridesDefaultOnlyAtCreation(t *testing.T) {
	user := parseModule(t, "user", formatFEDInteractions(`(class BaseMsg best_effort receive (parameter MsgContent)
		(class A_Inter best_effort receive (parameter MsgType)) (class C_Inter best_effort receive))`))
	exported := parseModule(t, "exported", exportBaseMsg(t, "C", "D"))
	for _, m := range []*fom.Model{createModel(t, user, exported), createModel(t, exported, user), joinModules(t, createModel(t, user), exported, user)} {
		checkBaseMsg(t, m, "best_effort receive", "", ".A_Inter", ".C_Inter")
		checkBaseMsg(t, m, "reliable timestamp", ".B_Inter", ".D_Inter")
	}
	checkBaseMsg(t, joinModules(t, joinModules(t, createModel(t, exported), user), exported), "reliable timestamp", "", ".A_Inter", ".C_Inter")
}

func TestBaseMsgGroupsAreDeduplicatedAndValidated(t *testing.T) {
	checkEqual(t, exportBaseMsg(t, "B", "röd-1", "A", "röd-1"), exportBaseMsg(t, "röd-1"))
	checkBaseMsg(t, createModel(t, parseModule(t, "exported", exportBaseMsg(t, "röd-1"))), "reliable timestamp", ".röd-1_Inter")
	for _, group := range []string{"", "1st", "a.b", "a b", "<a>", "a\n", strings.Repeat("a", 1000)} {
		_, err := fom.BaseMsgModule(group)
		checkErrorContains(t, err, "cannot name an HLA class")
	}
}

// A typeNode is any named element in a module's XML.
type typeNode struct {
	Name           string     `xml:"name"`
	DataType       string     `xml:"dataType"`
	Representation string     `xml:"representation"`
	Cardinality    string     `xml:"cardinality"`
	Encoding       string     `xml:"encoding"`
	Value          string     `xml:"value"`
	Parts          []typeNode `xml:",any"`
}

func (n typeNode) indexByName(byName map[string]typeNode) map[string]typeNode {
	byName[n.Name] = n
	for _, part := range n.Parts {
		part.indexByName(byName)
	}
	return byName
}

// formatLayout expands a node recursively into the standard's types.
func (n typeNode) formatLayout(byName map[string]typeNode) string {
	words := []string{n.Encoding, n.Cardinality, n.Representation, n.Value, n.DataType}
	if own, ok := byName[n.DataType]; ok && n.DataType != "" {
		words[4] = own.formatLayout(byName)
	}
	for _, part := range n.Parts {
		words = append(words, part.Name, part.formatLayout(byName))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestExportedEncodings(t *testing.T) {
	var module typeNode
	if err := xml.Unmarshal([]byte(exportBaseMsg(t)), &module); err != nil {
		t.Fatal(err)
	}
	byName := module.indexByName(map[string]typeNode{})
	const address = "HLAfixedRecord Address HLAfixedArray 16 HLAbyte Port HLAinteger32BE"
	for parameter, expected := range map[string]string{
		"SendSockAddr": address, "RecvSockAddr": address,
		"CurrentTime": "HLAinteger64BE", "EventTime": "HLAinteger64BE",
		"MsgType":   "HLAinteger32BE Data 0 Connect 1 Accept 2 Refuse 3 Close 4 Reset 5 Window 6",
		"CommType":  "HLAinteger32BE UDP 0 Multicast 1 Broadcast 2 TCP 3",
		"MsgLength": "HLAinteger32BE", "MsgContent": "HLAopaqueData",
	} {
		checkEqual(t, byName[parameter].formatLayout(byName), expected)
	}
}
