// Package ahp estimates the complexity of types of model from pairwise judgements, by the analytic hierarchy process.
package ahp

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Judgement is one person's comparison of the types of model: entry [i][j] says how
// many times as complex type i is as type j, from 1/9 to 9.
type Judgement [][]float64

// JudgementError names the entry at fault. All its numbers count from 0.
type JudgementError struct {
	Judgement, Row, Column int
	Cause                  string
}

func (e *JudgementError) Error() string {
	return fmt.Sprintf("judgement %d, row %d, column %d: %s", e.Judgement+1, e.Row+1, e.Column+1, e.Cause)
}

// randomIndex is Saaty's mean consistency index of random matrices, by their size.
var randomIndex = [...]float64{3: 0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59}

const (
	// MaxTypes is the maximum number of types that a judgement can compare.
	MaxTypes = len(randomIndex) - 1
	// maxConsistencyRatio is the consistency ratio from which a judgement is rejected.
	maxConsistencyRatio = 0.1
	// roundingTolerance lets 0.33 stand for 1/3, and 0.13 for 1/8.
	roundingTolerance = 0.045
)

// Complexity combines judgements. It returns each type's
// complexity, which add up to 1, and the consistency ratio of the judgements' geometric mean.
func Complexity(judgements []Judgement) (complexity []float64, ratio float64, err error) {
	if len(judgements) == 0 || len(judgements[0]) < 1 || len(judgements[0]) > MaxTypes {
		return nil, 0, fmt.Errorf("there must be a judgement, and it must compare 1 to %d types", MaxTypes)
	}
	n := len(judgements[0])
	mean := mat.NewDense(n, n, nil)
	for i, j := range judgements {
		logs, err := j.computeLogarithms(n)
		if judgementErr, ok := errors.AsType[*JudgementError](err); ok {
			judgementErr.Judgement = i
		}
		if err != nil {
			return nil, 0, err
		}
		mean.Add(mean, logs)
	}
	mean.Scale(1/float64(len(judgements)), mean)
	return computePriorities(mean)
}

func newEntryError(row, column int, format string, args ...any) error {
	return &JudgementError{Row: row, Column: column, Cause: fmt.Sprintf(format, args...)}
}

// computeLogarithms checks the judgement, and returns the logarithms of its entries, made exactly reciprocal.
func (j Judgement) computeLogarithms(n int) (*mat.Dense, error) {
	if err := j.checkEntries(n); err != nil {
		return nil, err
	}
	logs := mat.NewDense(n, n, nil)
	logs.Apply(func(row, column int, _ float64) float64 {
		return math.Copysign(math.Log(max(j[row][column], j[column][row])), j[row][column]-j[column][row])
	}, logs)
	weights, ratio, err := computePriorities(logs)
	if err == nil && ratio >= maxConsistencyRatio {
		return nil, j.reportWorstEntry(weights, ratio)
	}
	return logs, err
}

func (j Judgement) checkEntries(n int) error {
	if len(j) != n {
		return newEntryError(0, 0, "the matrix has %d rows, not %d", len(j), n)
	}
	for row, entries := range j {
		if len(entries) != n {
			return newEntryError(row, 0, "the row has %d entries, not %d", len(entries), n)
		}
		for column, x := range entries {
			switch {
			case !(x <= 9 && 9*x >= 1-roundingTolerance):
				return newEntryError(row, column, "%.3g is not from 1/9 to 9", x)
			case row == column && x != 1:
				return newEntryError(row, column, "a type compares with itself as 1, not %.3g", x)
			case column < row && math.Abs(x*j[column][row]-1) > roundingTolerance:
				return newEntryError(row, column, "%.3g is not the reciprocal of %.3g in row %d, column %d", x, j[column][row], column+1, row+1)
			}
		}
	}
	return nil
}

func (j Judgement) reportWorstEntry(weights []float64, ratio float64) error {
	var row, column int
	getDeviation := func(a, b int) float64 { return math.Abs(math.Log(j[a][b] * weights[b] / weights[a])) }
	for a := range j {
		for b := a + 1; b < len(j); b++ {
			if getDeviation(a, b) > getDeviation(row, column) {
				row, column = a, b
			}
		}
	}
	return newEntryError(row, column, "the judgement is inconsistent, with a ratio of %.2f where below %v is needed; this entry fits worst: it is %.3g, and the whole implies %.3g",
		ratio, maxConsistencyRatio, j[row][column], weights[row]/weights[column])
}

// computePriorities returns the principal eigenvector and the consistency ratio of the matrix with the given logarithms.
func computePriorities(logs *mat.Dense) (weights []float64, ratio float64, err error) {
	var matrix mat.Dense
	var eigen mat.Eigen
	matrix.Apply(func(_, _ int, x float64) float64 { return math.Exp(x) }, logs)
	if !eigen.Factorize(&matrix, mat.EigenRight) {
		return nil, 0, errors.New("the eigenvalues of a judgement could not be found")
	}
	values, principal := eigen.Values(nil), 0
	for i, value := range values {
		if real(value) > real(values[principal]) {
			principal = i
		}
	}
	var vectors mat.CDense
	eigen.VectorsTo(&vectors)
	for i := range values {
		weights = append(weights, cmplx.Abs(vectors.At(i, principal)))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	if n := len(values); n > 2 {
		ratio = max(0, real(values[principal])-float64(n)) / float64(n-1) / randomIndex[n]
	}
	return weights, ratio, nil
}
