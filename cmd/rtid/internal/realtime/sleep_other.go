//go:build !linux

package realtime

import "time"

func sleep(d time.Duration) { time.Sleep(d) }
