//go:build !linux

package shm

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

var errUnsupported = errors.New("shared-memory rings need Linux")

// NewSegment fails: rings need Linux.
func NewSegment(string, int) (*Segment, error) { return nil, errUnsupported }

// OpenSegment fails: rings need Linux.
func OpenSegment(*os.File) (*Segment, error) { return nil, errUnsupported }

// Close fails: rings need Linux.
func (s *Segment) Close() error { return errUnsupported }

// Listen fails: rings need Linux.
func Listen(string) (*net.UnixListener, error) { return nil, errUnsupported }

// SendSegments fails: rings need Linux.
func SendSegments(*net.UnixConn, Group, ...*Segment) error { return errUnsupported }

// FetchSegments fails: rings need Linux.
func FetchSegments(context.Context, string, int) ([]*Segment, error) { return nil, errUnsupported }

// No segment can exist here, so nothing reaches these.
func futexWait(*atomic.Uint32, uint32, time.Duration) { panic(errUnsupported) }
func futexWake(*atomic.Uint32)                        { panic(errUnsupported) }
func schedYield()                                     { panic(errUnsupported) }
