package shmadapter

import (
	"strings"
	"testing"
)

func TestUnsupportedPlatformIsRejected(t *testing.T) {
	for _, platform := range []string{"linux/arm64", "linux/386", "darwin/amd64", "windows/amd64"} {
		if err := checkPlatform(platform); err == nil || !strings.Contains(err.Error(), "Linux on x86-64, and this is "+platform) {
			t.Errorf("%s: %v", platform, err)
		}
	}
}
