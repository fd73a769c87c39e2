// Package equipmenttest is for tests that run equipment programs.
package equipmenttest

import (
	"testing"

	"github.com/rtid/rtid/shmadapter"
)

// SkipIfUnsupported skips the test, with the reason, on a system where equipment cannot run.
func SkipIfUnsupported(t testing.TB) {
	t.Helper()
	if err := shmadapter.Supported(); err != nil {
		t.Skip(err)
	}
}
