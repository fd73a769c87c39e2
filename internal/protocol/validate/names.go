package validate

import (
	"strings"
	"unicode"

	"github.com/rtid/rtid/proto/exception"
)

const (
	// MaxNameBytes bounds a name, type or label.
	MaxNameBytes = 256
	// MaxPointTagBytes bounds a synchronization point's tag, which is kept for late joiners.
	MaxPointTagBytes = 16 << 10
)

// Name checks that a user-supplied name is not empty and passes [Text].
func Name(parameter, name string) error {
	if name == "" {
		return exception.IllegalName.Errorf("the %s is empty", parameter)
	}
	return Text(parameter, name)
}

// Text checks that user-supplied text is within MaxNameBytes and has no control character.
func Text(parameter, text string) error {
	if len(text) > MaxNameBytes {
		return exception.LimitExceeded.Errorf("a %s of %d bytes is over the limit of %d", parameter, len(text), MaxNameBytes)
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return exception.IllegalName.Errorf("the %s %q has a control character", parameter, text)
	}
	return nil
}
