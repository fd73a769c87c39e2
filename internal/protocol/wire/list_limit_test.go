package wire

import (
	"bytes"
	"errors"
	"testing"

	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync"
)

func TestOversizedValueListIsRejectedBeforeDecoding(t *testing.T) {
	values := appendOptional(nil, 2, bytes.Repeat([]byte{0x0a, 0}, maxListItems+1))
	if err := new(Message).ParseSend(Send, append(values, 15<<3, 1), timesync.IntegerTime); !errors.Is(err, exception.LimitExceeded) {
		t.Errorf("got %v", err)
	}
}
