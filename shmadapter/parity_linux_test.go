package shmadapter

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// compareWithLinux runs a case of a program natively and under the adapter.
func compareWithLinux(t *testing.T, binary, name string) {
	native, err := exec.Command(filepath.Join(testLibrary.Dir, binary), name).CombinedOutput()
	if err != nil || len(native) == 0 {
		t.Fatalf("native run: %v\n%s", err, native)
	}
	fx := newFixture(t, ms, time.Minute)
	fx.addUnmodified(name, "1.1", binary, name)
	expected, got := strings.Split(string(native), "\n"), strings.Split(fx.run().outputs[name].String(), "\n")
	for i := range min(len(expected), len(got)) {
		if got[i] != expected[i] {
			t.Errorf("line %d is %q, but on Linux %q", i+1, got[i], expected[i])
		}
	}
	if len(got) != len(expected) {
		t.Errorf("the program printed %d lines, but on Linux %d", len(got), len(expected))
	}
}

func compareEachCase(t *testing.T, file, binary string) {
	source, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`CASE\((\w+)\)`).FindAllStringSubmatch(string(source), -1) {
		if name := match[1]; !strings.HasSuffix(name, "casting") {
			t.Run(binary+"/"+name, func(t *testing.T) { compareWithLinux(t, binary, name) })
		}
	}
}

func TestSocketsBehaveAsOnLinux(t *testing.T) {
	compareEachCase(t, "parity.c", "parity")
	compareEachCase(t, "parity.c", "fortified")
}

func TestThreadsAndSignalsBehaveAsOnLinux(t *testing.T) { compareEachCase(t, "threads.c", "threads") }

func TestDescriptorsAndProcessesBehaveAsOnLinux(t *testing.T) {
	compareEachCase(t, "descriptors.c", "descriptors")
}

func TestEpollBehavesAsOnLinux(t *testing.T) { compareEachCase(t, "epoll.c", "epoll") }

// enterNamespace reports whether the test is in a network namespace of its own. If not, it reruns the test in one.
func enterNamespace(t *testing.T) bool {
	if os.Getenv("RTID_TEST_SYSTEM") != "1" {
		t.Skip("set RTID_TEST_SYSTEM=1 for tests that need a network namespace")
	}
	if os.Getenv(envTestLibrary) != "" {
		return true
	}
	const setUp = `ip link set lo up multicast on && ip route add default dev lo && exec "$@"`
	if output, err := newSelfCommand(t.Name(), "unshare", "-rn", "sh", "-c", setUp, "sh").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func TestBroadcastAndMulticastBehaveAsOnLinux(t *testing.T) {
	if enterNamespace(t) {
		compareWithLinux(t, "parity", "broadcasting")
		compareWithLinux(t, "parity", "multicasting")
	}
}

func TestBroadcastAndMulticastReceivers(t *testing.T) {
	if !enterNamespace(t) {
		return
	}
	for _, c := range []struct{ to, setting, receivers string }{
		{"255.255.255.255", "PLAIN", "same_host same_group nonmember"},
		{"127.0.1.255", "PLAIN", "same_host same_group nonmember"},
		{"239.1.1.1", "PLAIN", "same_host same_group other_group"},
		{"239.1.1.1", "NO_LOOP", "same_group other_group"},
		{"239.1.1.1", "NO_TTL", "same_host"},
	} {
		fx := newFixture(t, ms, time.Second)
		fx.addScenario("sender", "1.1", "beacon", c.to, 7, 1, 0).Env = []string{c.setting + "=1"}
		fx.addScenario("same_host", "1.1", "echo", 7, "239.1.1.1")
		fx.addScenario("same_group", "1.2", "echo", 7, "239.1.1.1")
		fx.addScenario("nonmember", "1.3", "echo", 7)
		fx.addScenario("other_group", "2.1", "echo", 7, "239.1.1.1")
		var receivers []string
		for _, p := range fx.run().Programs {
			if fx.outputs[p.Name].String() == "1 from 127.0.1.1 at 1000\n" {
				receivers = append(receivers, p.Name)
			}
		}
		if got := strings.Join(receivers, " "); got != c.receivers {
			t.Errorf("%s with %s reached %q, expected %q", c.to, c.setting, got, c.receivers)
		}
	}
}
