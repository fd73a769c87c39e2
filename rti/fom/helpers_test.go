package fom_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func createModel(t testing.TB, modules ...*fom.Module) *fom.Model {
	t.Helper()
	m, err := fom.New(modules...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func joinModules(t testing.TB, m *fom.Model, modules ...*fom.Module) *fom.Model {
	t.Helper()
	next, err := m.With(modules...)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func checkErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, expected one with %q", err, part)
		}
	}
}

var depotPaths = []string{"testdata/depot.fed", "testdata/depot-2000.xml", "testdata/depot-2010.xml"}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func parseModule(t testing.TB, name, text string) *fom.Module {
	t.Helper()
	module, err := fom.Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func formatFEDInteractions(classes string) string { return "(FED (interactions " + classes + "))" }

func formatXMLInteractions(year int, classes string) string {
	return fmt.Sprintf(`<objectModel xmlns="http://standards.ieee.org/IEEE1516-%d"><interactions>%s</interactions></objectModel>`, year, classes)
}

// describeModel lists each class with its members, and each dimension, in handle order.
func describeModel(m *fom.Model) (lines []string) {
	for h := fom.Handle(1); m.ObjectClassAt(h) != nil; h++ {
		lines = append(lines, m.ObjectClassAt(h).Name+formatMembers(m.ObjectClassAt(h).Attributes()))
	}
	for h := fom.Handle(1); m.InteractionClassAt(h) != nil; h++ {
		c := m.InteractionClassAt(h)
		lines = append(lines, c.Name+" "+formatDelivery(c)+formatMembers(c.Parameters()))
	}
	for h := fom.Handle(1); m.DimensionAt(h) != nil; h++ {
		lines = append(lines, m.DimensionAt(h).Name)
	}
	return lines
}

func formatMembers(members []*fom.Member) (list string) {
	for _, member := range members {
		list += fmt.Sprintf(" %s=%d", member.Name, member.Handle)
	}
	return list
}

func formatDelivery(c *fom.InteractionClass) string {
	return map[bool]string{true: "best_effort ", false: "reliable "}[c.BestEffort] +
		map[bool]string{true: "timestamp", false: "receive"}[c.TimestampOrder]
}

func checkEqual(t *testing.T, got, expected any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(expected) {
		t.Errorf("got  %v\nexpected %v", got, expected)
	}
}
