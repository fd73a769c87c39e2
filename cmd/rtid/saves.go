package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/rtid/rtid/rti"
)

// prepareSavesDirectory creates a requested directory immediately, so that a wrong --saves fails at startup and not at the first save.
func prepareSavesDirectory(requested string) (string, error) {
	if requested == "" {
		return filepath.Join(getStateDirectory(), "rtid", "saves"), nil
	}
	if err := rti.MakeSavesDirectory(requested); err != nil {
		return "", fmt.Errorf("--saves: %w", err)
	}
	return requested, nil
}

// getStateDirectory returns the user's directory for persistent state, which is never a cache or writable by other users.
func getStateDirectory() string {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	if dir, err := os.UserConfigDir(); err == nil && (runtime.GOOS == "windows" || runtime.GOOS == "darwin") {
		return dir
	}
	if home, err := os.UserHomeDir(); err == nil && home != "/" {
		return filepath.Join(home, ".local", "state")
	}
	return "/var/lib"
}
