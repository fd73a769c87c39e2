//go:build !linux

package tcp

import "net"

// rawWriter exists only on Linux. Elsewhere a [Writer] always writes from its goroutine.
type rawWriter struct{}

func newRawWriter(net.Conn, bool) *rawWriter { return nil }

func (*rawWriter) tryWrite([]byte, bool) (int, error) { return 0, nil }
func (*rawWriter) uncork()                            {}
func (*rawWriter) isWritable() bool                   { return true }
func (*rawWriter) awaitWritable()                     {}
