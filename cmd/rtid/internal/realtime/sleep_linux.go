package realtime

import (
	"time"

	"golang.org/x/sys/unix"
)

// sleep may return early if a signal arrives.
func sleep(d time.Duration) {
	timespec := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&timespec, nil)
}
