package ahp

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestJudgementsCombineByTheirGeometricMean(t *testing.T) {
	got, ratio, err := Complexity([]Judgement{{{1, 2, 4}, {0.5, 1, 2}, {0.25, 0.5, 1}}, {{1, 8, 4}, {0.13, 1, 0.5}, {0.25, 2, 1}}})
	if expected := []float64{4. / 6, 1. / 6, 1. / 6}; err != nil || !floats.EqualApprox(got, expected, 1e-9) || ratio > 1e-9 {
		t.Errorf("got %v, ratio %v, %v; expected %v", got, ratio, err, expected)
	}
}

// For three types the principal eigenvalue is 1 + t + 1/t, where t is the cube root of a13/(a12 a23).
func TestConsistencyRatio(t *testing.T) {
	root := math.Cbrt(5. / 9)
	_, got, err := Complexity([]Judgement{{{1, 3, 5}, {1. / 3, 1, 3}, {0.2, 1. / 3, 1}}})
	if expected := (root + 1/root - 2) / 2 / 0.58; err != nil || math.Abs(got-expected) > 1e-9 {
		t.Errorf("got %v, %v; expected %v", got, err, expected)
	}
}

func TestBadJudgementsNameEntry(t *testing.T) {
	uniform := Judgement{{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}}
	for expected, j := range map[string]Judgement{
		"judgement 2, row 2, column 4: the judgement is inconsistent": {uniform[0], {1, 1, 1, 8}, uniform[0], {1, 0.125, 1, 1}},
		"row 2, column 1: 2 is not the reciprocal":                    {uniform[0], {2, 1, 1, 1}, uniform[0], uniform[0]},
		"row 1, column 2: 10 is not from 1/9 to 9":                    {{1, 10, 1, 1}, uniform[0], uniform[0], uniform[0]},
		"row 1, column 1: a type compares with itself":                {{2, 1, 1, 1}, uniform[0], uniform[0], uniform[0]},
		"the row has 1 entries":                                       {uniform[0], {1}, uniform[0], uniform[0]},
		"the matrix has 1 rows":                                       {{1}},
	} {
		if _, _, err := Complexity([]Judgement{uniform, j}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v; expected %q", err, expected)
		}
	}
}
