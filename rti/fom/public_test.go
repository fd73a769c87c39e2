package fom_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func readPublic(t testing.TB, name string) []byte {
	t.Helper()
	dir := os.Getenv("RTID_TEST_FOMS")
	if dir == "" {
		t.Skip("set RTID_TEST_FOMS to the directory of public object models")
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func parsePublic(t *testing.T, names ...string) (modules []*fom.Module, err error) {
	t.Helper()
	for _, name := range names {
		module, err := fom.Parse(name, readPublic(t, name))
		if err != nil {
			return nil, err
		}
		modules = append(modules, module)
	}
	return modules, nil
}

func TestPublicModels(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(readPublic(t, "expected.tsv"))), "\n")[1:]
	if len(rows) == 0 {
		t.Fatal("expected.tsv has no rows")
	}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			modules, err := parsePublic(t, strings.Fields(cells[7])...)
			if expectError := cells[1] == "refuse"; expectError != (err != nil) {
				t.Fatalf("expected %s, got error %v", cells[1], err)
			}
			if err == nil {
				checkCountsInAnyOrder(t, modules, fmt.Sprintf("{%s}", strings.Join(cells[2:7], " ")))
			}
		})
	}
}

func checkCountsInAnyOrder(t *testing.T, modules []*fom.Module, expected string) {
	t.Helper()
	created := createModel(t, modules...)
	joined := createModel(t)
	for _, module := range slices.Backward(modules) {
		joined = joinModules(t, joined, module)
	}
	for how, m := range map[string]*fom.Model{"created": created, "joined in reverse": joined, "repeated": joinModules(t, created, modules...)} {
		if got := fmt.Sprint(m.Declared()); got != expected {
			t.Errorf("%s: counts are %s, expected %s", how, got, expected)
		}
	}
}

func TestPublicModulesThatConflict(t *testing.T) {
	modules, err := parsePublic(t, "openrti/ObjectClass1-1.xml", "openrti/ObjectClass1-2.xml")
	if err != nil {
		t.Fatal(err)
	}
	_, err = createModel(t, modules[0]).With(modules[1])
	if !errors.Is(err, fom.ErrInconsistent) {
		t.Fatalf("got %v, expected ErrInconsistent", err)
	}
	checkErrorContains(t, err, "HLAobjectRoot.ObjectClass1", "ObjectClass1-1.xml:", "ObjectClass1-2.xml:")
}

func TestPrivilegeResolvesOnEveryClassWithRPRModules(t *testing.T) {
	modules, err := parsePublic(t, "openlvc-disco/RPR-Base_v2.0.xml", "openlvc-disco/RPR-Physical_v2.0.xml")
	if err != nil {
		t.Fatal(err)
	}
	m := createModel(t, modules...)
	if m.ObjectClass("BaseEntity.PhysicalEntity") == nil || m.ObjectClass("HLAmanager.HLAfederate") == nil {
		t.Fatal("the model lacks RPR's classes or the management model's")
	}
	for h := fom.Handle(1); m.ObjectClassAt(h) != nil; h++ {
		if privilege := m.ObjectClassAt(h).Attribute("HLAprivilegeToDeleteObject"); privilege == nil || privilege.Handle != 1 {
			t.Errorf("%s has %v", m.ObjectClassAt(h).Name, privilege)
		}
	}
}
