//go:build !linux

package gateway

import (
	"errors"
	"net/netip"
)

type descriptor int

var errNeedsLinux = errors.New("a gateway needs Linux")

func listenUDP(netip.AddrPort) (descriptor, error) { return -1, errNeedsLinux }
func listenTCP(netip.AddrPort) (descriptor, error) { return -1, errNeedsLinux }
func dialTCP(netip.AddrPort) (descriptor, error)   { return -1, errNeedsLinux }
func openSerialLine(Serial) (descriptor, error)    { return -1, errNeedsLinux }

func (descriptor) read([]byte) (int, error)            { return 0, errNeedsLinux }
func (descriptor) write([]byte) (int, error)           { return 0, errNeedsLinux }
func (descriptor) sendTo([]byte, netip.AddrPort) error { return errNeedsLinux }
func (descriptor) getConnectResult() error             { return errNeedsLinux }
func (descriptor) duplicate() (descriptor, error)      { return -1, errNeedsLinux }
func (descriptor) countKernelDrops() uint64            { return 0 }
func (descriptor) shutdown()                           {}
func (descriptor) close()                              {}
func (descriptor) resetOnClose()                       {}

func (descriptor) receiveFrom([]byte) (int, netip.AddrPort, error) {
	return 0, netip.AddrPort{}, errNeedsLinux
}

func (descriptor) accept() (descriptor, netip.AddrPort, error) {
	return -1, netip.AddrPort{}, errNeedsLinux
}
