// Package testutil has helpers for the tests of many packages, which dot-import it.
// The package imports nothing from rtid, so that any package's tests can use it.
package testutil

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"testing"
	"time"
)

// These timeouts end a wait or a test that hangs. No passing test should approach them, even on a loaded machine under the race detector.
const waitTimeout, testTimeout = time.Minute, 3 * time.Minute

// OK panics on an error. Unlike Fatal, that works on any goroutine.
func OK(err error) {
	if err != nil {
		panic(err)
	}
}

// Must returns the value, or panics on the error.
func Must[T any](value T, err error) T {
	OK(err)
	return value
}

// NewTestContext returns a context that is cancelled when the test ends, or after testTimeout.
func NewTestContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return ctx
}

// WaitUntil polls condition, and reports whether it became true within waitTimeout.
func WaitUntil(condition func() bool) bool {
	for deadline, interval := time.Now().Add(waitTimeout), time.Millisecond; !condition(); interval = min(2*interval, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(interval)
	}
	return true
}

// WaitFor fails the test unless condition becomes true within waitTimeout. description names the awaited event.
func WaitFor(t testing.TB, description string, condition func() bool) {
	t.Helper()
	if !WaitUntil(condition) {
		t.Fatalf("timed out waiting for %s", description)
	}
}

// A servable is an *rti.Server.
type servable interface {
	Serve(net.Listener) error
	Close()
}

// NewLoopbackAddress returns port 0 at a random loopback address that no other test uses. A closed port therefore stays
// free, and clients that keep dialling it, as nodes dial a dead node, reach no other test. Only Linux routes all of 127.0.0.0/8.
func NewLoopbackAddress() string {
	if runtime.GOOS != "linux" {
		return "127.0.0.1:0"
	}
	return fmt.Sprintf("127.%d.%d.%d:0", 1+rand.N(254), rand.N(256), 1+rand.N(254))
}

// ListenLoopback listens at an address from [NewLoopbackAddress].
func ListenLoopback() net.Listener { return Must(net.Listen("tcp", NewLoopbackAddress())) }

// Serve serves on a free port until the test ends.
func Serve(t testing.TB, server servable) (address string) {
	return ServeOn(t, server, ListenLoopback())
}

// ServeOn serves a listener until the test ends.
func ServeOn(t testing.TB, server servable, listener net.Listener) (address string) {
	go func() { OK(server.Serve(listener)) }()
	t.Cleanup(server.Close)
	return listener.Addr().String()
}

// SystemTestsEnabled reports whether to run the tests that are long, or need root or external programs.
func SystemTestsEnabled() bool { return os.Getenv("RTID_TEST_SYSTEM") != "" }

// SkipUnlessSystemTests skips the test unless system tests are enabled.
func SkipUnlessSystemTests(t testing.TB, reason string) {
	t.Helper()
	if !SystemTestsEnabled() {
		t.Skip(reason + "; set RTID_TEST_SYSTEM=1")
	}
}
