package fom_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/fom"
)

func FuzzParseAndMerge(f *testing.F) {
	for _, path := range depotPaths {
		f.Add(readFile(f, path), readFile(f, depotPaths[0]))
	}
	f.Add(formatFEDInteractions("(class BaseMsg best_effort receive (parameter P) (class C_Inter))"),
		formatXMLInteractions(2025, `<interactionClass name="InteractionRoot"><parameter name="Q"/></interactionClass>`))
	f.Add("(FED (spaces (space S (dimension D))) (objects (class ObjectRoot (class A (attribute B reliable timestamp S)))))",
		"(FED (objects (class ObjectRoot (class A (attribute B reliable timestamp) (class C (attribute D best_effort receive))))))")
	builtIn, exported := createModel(f), parseModule(f, "exported", exportBaseMsg(f, "C"))
	f.Fuzz(func(t *testing.T, first, second string) {
		// A merge costs far more than a parse, and most inputs do not parse.
		if a, b := parseIfValid(t, first), parseIfValid(t, second); a != nil && b != nil {
			m := joinIfConsistent(t, joinIfConsistent(t, builtIn, a), b)
			checkHandlesKept(t, m, joinModules(t, m, exported))
		}
	})
}

func parseIfValid(t *testing.T, text string) *fom.Module {
	module, err := fom.Parse("fuzz", []byte(text))
	if err == nil {
		return module
	}
	if !strings.HasPrefix(err.Error(), "fuzz:") || strings.ContainsAny(err.Error(), "\x1b\n") {
		t.Fatalf("unusable error %q", err)
	}
	return nil
}

func joinIfConsistent(t *testing.T, m *fom.Model, module *fom.Module) *fom.Model {
	if module == nil {
		return m
	}
	next, err := m.With(module)
	if errors.Is(err, fom.ErrInconsistent) {
		return m
	} else if err != nil {
		t.Fatal(err)
	}
	checkHandlesKept(t, m, next)
	again := joinModules(t, next, module)
	checkHandlesKept(t, next, again)
	checkHandlesKept(t, again, next)
	return next
}

// checkHandlesKept checks that every name of old has the same handle in next.
func checkHandlesKept(t *testing.T, old, next *fom.Model) {
	for h := fom.Handle(1); old.InteractionClassAt(h) != nil; h++ {
		before := old.InteractionClassAt(h)
		after := next.InteractionClass(before.Name)
		if after == nil || after.Handle != h || formatDelivery(after) != formatDelivery(before) || !hasSameHandles(before.Parameters(), after.Parameter) {
			t.Fatalf("%+v became %+v", before, after)
		}
	}
	for h := fom.Handle(1); old.ObjectClassAt(h) != nil; h++ {
		before := old.ObjectClassAt(h)
		if after := next.ObjectClass(before.Name); after == nil || after.Handle != h || !hasSameHandles(before.Attributes(), after.Attribute) {
			t.Fatalf("%+v became %+v", before, after)
		}
	}
	for h := fom.Handle(1); old.DimensionAt(h) != nil; h++ {
		if before, after := old.DimensionAt(h), next.DimensionAt(h); after == nil || after.Name != before.Name {
			t.Fatalf("%+v became %+v", before, after)
		}
	}
}

func hasSameHandles(members []*fom.Member, find func(name string) *fom.Member) bool {
	return !slices.ContainsFunc(members, func(before *fom.Member) bool {
		after := find(before.Name)
		return after == nil || after.Handle != before.Handle
	})
}
