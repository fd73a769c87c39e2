//go:build linux && !ppc64 && !ppc64le

package gateway

import "golang.org/x/sys/unix"

// The termios2 ioctl requests, which support arbitrary baud rates.
const getTermios, setTermios = unix.TCGETS2, unix.TCSETS2
