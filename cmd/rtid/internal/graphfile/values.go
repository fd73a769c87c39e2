package graphfile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
)

func appendTo[T any](list *[]T, parse func(string) (T, error)) yamlfile.Reader {
	return func(node *yaml.Node) error {
		var value T
		err := yamlfile.ParseInto(&value, parse)(node)
		*list = append(*list, value)
		return err
	}
}

// maxNumber keeps products of numbers within what a graph may hold.
const maxNumber = 1e30

// parseNonNegative reads a number that is not negative, such as 2.5, 1/3 or 60%.
func parseNonNegative(text string) (float64, error) {
	numerator, denominator, isFraction := strings.Cut(strings.Replace(text, "%", "/100", 1), "/")
	if !isFraction {
		denominator = "1"
	}
	x, numeratorErr := strconv.ParseFloat(strings.TrimSpace(numerator), 64)
	y, denominatorErr := strconv.ParseFloat(strings.TrimSpace(denominator), 64)
	switch {
	case numeratorErr != nil || denominatorErr != nil || strings.Contains(strings.TrimSuffix(text, "%"), "%"):
		return 0, fmt.Errorf("%.60q is not a number such as 2.5, 1/3 or 60%%", text)
	case x/y < 0:
		return 0, fmt.Errorf("%.60s is negative", text)
	case !(x/y <= maxNumber):
		return 0, fmt.Errorf("%.60s is not from 0 to %v", text, maxNumber)
	}
	return x / y, nil
}

func parsePositive(text string) (float64, error) {
	x, err := parseNonNegative(text)
	if err == nil && x < 1/maxNumber {
		err = fmt.Errorf("%.60s is not above zero", text)
	}
	return x, err
}

func parseProbability(text string) (float64, error) {
	x, err := parseNonNegative(text)
	if err == nil && x > 1 {
		err = fmt.Errorf("%.60s is above 1", text)
	}
	return x, err
}

// ParseTolerance parses 3% or 0.03, and rejects 3 and 1.03, which other programs use for the same tolerance.
func ParseTolerance(text string) (float64, error) {
	x, err := parseNonNegative(text)
	if err == nil && x >= 1 && !strings.HasSuffix(text, "%") {
		err = fmt.Errorf("%.60s is ambiguous; write a percentage, such as 3%%", text)
	}
	return x, err
}

// ParseCapacities reads a list such as 2,1,1.
func ParseCapacities(text string) (capacities []float64, err error) {
	for item := range strings.SplitSeq(text, ",") {
		capacity, err := parsePositive(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		capacities = append(capacities, capacity)
	}
	return capacities, nil
}

// checkName rejects control characters, which would reach the terminal.
func checkName(name string) error {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.60q has a control character", name)
	}
	return nil
}
