package fomgen

import "testing"

func TestComposedAndDecomposedAccentsGiveSameIdentifier(t *testing.T) {
	if composed, decomposed := toIdentifier("r\u00f4le"), toIdentifier("ro\u0302le"); composed != "Rôle" || decomposed != composed {
		t.Errorf("got %q and %q", composed, decomposed)
	}
}
