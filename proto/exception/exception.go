// Package exception names the ways in which a service fails. Test for one with
// errors.Is:
//
//	if errors.Is(err, exception.InvalidLogicalTime) { ... }
package exception

import (
	"errors"
	"fmt"
)

// Name is an exception's name in IEEE 1516.1-2025.
type Name string

func (n Name) Error() string { return string(n) }

// Errorf returns the exception with details.
func (n Name) Errorf(format string, args ...any) error {
	return &detailed{n, fmt.Sprintf(format, args...)}
}

type detailed struct {
	name    Name
	details string
}

func (d *detailed) Error() string { return string(d.name) + ": " + d.details }
func (d *detailed) Unwrap() error { return d.name }

// Split takes err apart. An error that is no exception counts as [RTIinternalError].
func Split(err error) (name Name, details string) {
	if d, ok := errors.AsType[*detailed](err); ok {
		return d.name, d.details
	}
	return RTIinternalError, err.Error()
}

// LimitExceeded is rtid's own: a size, count or quota is past its stated limit.
const LimitExceeded Name = "LimitExceeded"
