//go:build linux && (ppc64 || ppc64le)

package gateway

import "golang.org/x/sys/unix"

const getTermios, setTermios = unix.TCGETS, unix.TCSETS
