package federate

import (
	"errors"
	"fmt"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// RejectionError reports earlier sends or time advance requests that had returned nil, and that the RTI then rejected.
// Each rejection is reported once. [errors.Is] matches any of the rejections.
type RejectionError struct {
	// Errors has one error for each rejected call, in the order of the calls.
	Errors []error
}

func (e *RejectionError) Error() string {
	if len(e.Errors) == 1 {
		return e.Errors[0].Error()
	}
	return fmt.Sprintf("%v; %d later calls were rejected too", e.Errors[0], len(e.Errors)-1)
}

// Unwrap returns Errors.
func (e *RejectionError) Unwrap() []error { return e.Errors }

func (c *conn) handleRejection(rejection []byte) {
	call, err := wire.ParseRefusal(rejection)
	if wire.IsAdvance(call) {
		c.onAdvanceRejected()
	}
	if c.rejections == nil {
		c.rejections = &RejectionError{}
		c.deferredErr = errors.Join(c.deferredErr, c.rejections)
	}
	c.rejections.Errors = append(c.rejections.Errors, err)
}

func (c *conn) takeDeferredError() (err error) {
	err, c.deferredErr, c.rejections = c.deferredErr, nil, nil
	return err
}
