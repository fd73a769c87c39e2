package shmadapter

import "golang.org/x/sys/unix"

func hasCapabilities(path string) bool {
	size, err := unix.Getxattr(path, "security.capability", nil)
	return err == nil && size > 0
}
