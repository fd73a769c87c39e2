// Package yamlfile strictly parses user-written files, mainly YAML, and gives every error a line number.
package yamlfile

import (
	"errors"
	"fmt"
)

type lineError struct {
	line  int
	cause error
}

func (e *lineError) Error() string { return e.cause.Error() }

// ErrorAt returns an error with a line number.
func ErrorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}

// WithLine attaches line to err, unless err is nil or already has a line number.
func WithLine(line int, err error) error {
	if _, hasLine := errors.AsType[*lineError](err); err == nil || hasLine {
		return err
	}
	return &lineError{line, err}
}

// AddLocation prefixes path and the line number to an error that has a line number.
func AddLocation(path string, err error) error {
	if lineErr, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, lineErr.line, lineErr.cause)
	}
	return err
}
