package fom

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// ErrInconsistent is wrapped by every error that reports contradicting declarations.
var ErrInconsistent = errors.New("inconsistent object model")

// A position is a line of a module.
type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", p, sanitizeText(fmt.Sprintf(format, args...)))
}

func (p position) conflictf(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", p, ErrInconsistent, sanitizeText(fmt.Sprintf(format, args...)))
}

// sanitizeText truncates text that quotes a module, and replaces its non-graphic characters, for output to a terminal.
func sanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf("%.4096s", text))
}
