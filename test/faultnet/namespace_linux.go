package faultnet

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rtid/rtid/test/testutil"
)

// Host is the address of a test's network namespace. It is not a loopback address, so sockets treat it as another host.
const Host = "192.0.2.1"

const namespaceVariable = "TEST_IN_NETWORK_NAMESPACE"

// RunInNamespace calls body in a child process that has a network namespace of its own. It runs in parallel with other tests.
func RunInNamespace(t *testing.T, body func()) {
	testutil.SkipUnlessSystemTests(t, "needs root and iproute2")
	if os.Getenv(namespaceVariable) != "" {
		runIP(t, "link set lo up", "address add "+Host+" dev lo")
		body()
		return
	}
	t.Parallel()
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), "unshare", "--net", os.Args[0], "-test.run", pattern)
	child.Env = append(os.Environ(), namespaceVariable+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// runIP runs commands of ip(8).
func runIP(t testing.TB, commands ...string) {
	t.Helper()
	if os.Getenv(namespaceVariable) == "" {
		t.Fatal("the network may be configured only inside RunInNamespace")
	}
	ip := exec.CommandContext(t.Context(), "ip", "-batch", "-")
	ip.Stdin = strings.NewReader(strings.Join(commands, "\n"))
	if output, err := ip.CombinedOutput(); err != nil {
		t.Fatalf("ip %q: %v\n%s", commands, err, output)
	}
}
