//go:build linux

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/demo"
	"github.com/rtid/rtid/cmd/rtid/internal/launcher"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// host is a network namespace that the test created.
type host string

func runIP(t *testing.T, format string, args ...any) {
	t.Helper()
	if output, err := exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput(); err != nil {
		t.Fatalf("ip %s: %v: %s", fmt.Sprintf(format, args...), err, output)
	}
}

func newHost(t *testing.T, name string) host {
	h := host(fmt.Sprintf("rtid-%d-%s", os.Getpid(), name))
	runIP(t, "netns add %s", h)
	t.Cleanup(func() { runIP(t, "netns delete %s", h) })
	return h
}

func (h host) configureInterface(t *testing.T, number int) {
	runIP(t, "-n %s address add 192.0.2.%d/24 dev cable", h, number)
	runIP(t, "-n %s link set cable up", h)
	runIP(t, "-n %s link set lo up", h)
}

// newTwoHosts creates two hosts that are connected only by a veth pair. The first has the address 192.0.2.1.
func newTwoHosts(t *testing.T) [2]host {
	hosts := [2]host{newHost(t, "near"), newHost(t, "far")}
	runIP(t, "link add cable netns %s type veth peer name cable netns %s", hosts[0], hosts[1])
	for i, h := range hosts {
		h.configureInterface(t, i+1)
	}
	return hosts
}

func (b rtidBinary) newCommandOnHost(h host, args ...string) *exec.Cmd {
	return exec.Command("ip", append([]string{"netns", "exec", string(h), string(b)}, args...)...)
}

// startAndScanStderr returns a function that waits for a line of the command's standard error.
func startAndScanStderr(t *testing.T, cmd *exec.Cmd) (awaitLine func(string)) {
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Reset(0)
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(stderr)
	return func(text string) {
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("%v never printed %q", cmd, text)
			}
		}
	}
}

func (b rtidBinary) testAnotherHost(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	SkipUnlessSystemTests(t, "needs root and iproute2")
	const address = "192.0.2.1:15160"
	hosts, dir := newTwoHosts(t), t.TempDir()
	credentials, file := filepath.Join(dir, "credentials"), filepath.Join(dir, "federation.yaml")
	b.runForResult(t, "credentials", credentials)
	if err := demo.Write(dir); err != nil {
		t.Fatal(err)
	}
	editDemo(t, file, "until: 800s", "until: 20s")
	expected, _ := b.runForResult(t, "demo", dir)
	awaitDaemonLine := startAndScanStderr(t, b.newCommandOnHost(hosts[0], "serve", "--listen", address, "--credentials", credentials))

	if output, err := b.newCommandOnHost(hosts[1], "run", file, "--rti", address).CombinedOutput(); err == nil || !strings.Contains(string(output), "needs credentials") {
		t.Errorf("without credentials: %v: %s", err, output)
	}
	t.Setenv("RTID_CREDENTIALS", credentials)
	var got launcher.Result
	if output, err := b.newCommandOnHost(hosts[1], "run", file, "--rti", address, "--json").Output(); err != nil || json.Unmarshal(output, &got) != nil || got.Digest != expected.Digest {
		t.Errorf("got %s, %v; expected the digest %s", output, err, expected.Digest)
	}

	editDemo(t, file, "until: 20s", "until: 100h")
	awaitRunLine := startAndScanStderr(t, b.newCommandOnHost(hosts[1], "run", file, "--rti", address, "--json"))
	awaitRunLine("the tracker connected")
	runIP(t, "-n %s link set cable down", hosts[1])
	awaitRunLine("NotConnected")
	awaitDaemonLine("federate lost")
}

// demoHosts lists the host names in the demo's federation file.
var demoHosts = [3]string{"one", "two", "three"}

// buildShortDemo builds the demo, and returns its file and its digest on one host.
func (b rtidBinary) buildShortDemo(t *testing.T) (file, digest string) {
	equipmenttest.SkipIfUnsupported(t)
	dir := t.TempDir()
	if err := demo.Write(dir); err != nil {
		t.Fatal(err)
	}
	file = filepath.Join(dir, demo.FileName)
	editDemo(t, file, "until: 800s", "until: 60s")
	result, _ := b.runForResult(t, "demo", dir)
	return file, result.Digest
}

// childProcess is a started command whose output is captured.
type childProcess struct {
	*exec.Cmd
	stdout     strings.Builder
	stderrPath string // a file, so that it can be read while the process runs
}

func startChild(t *testing.T, cmd *exec.Cmd) *childProcess {
	p := &childProcess{Cmd: cmd, stderrPath: filepath.Join(t.TempDir(), "stderr")}
	stderr, err := os.Create(p.stderrPath)
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = &p.stdout, stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Reset(0)
		_ = cmd.Wait()
	})
	return p
}

func (p *childProcess) readStderr() string {
	content, _ := os.ReadFile(p.stderrPath)
	return string(content)
}

// startHostRuns starts the first host last.
func startHostRuns(t *testing.T, command func(i int) *exec.Cmd) (runs [3]*childProcess) {
	for i := len(runs) - 1; i >= 0; i-- {
		cmd := command(i)
		cmd.Args = append(cmd.Args, "--host", demoHosts[i], "--json")
		runs[i] = startChild(t, cmd)
	}
	return runs
}

func awaitFirstSteps(t *testing.T, runs [3]*childProcess) {
	WaitFor(t, "the run to begin", func() bool { return strings.Contains(runs[1].readStderr(), "the tracker connected") })
}

func expectDigest(t *testing.T, runs [3]*childProcess, digest string) {
	t.Helper()
	for i, p := range runs {
		var got launcher.Result
		if err := p.Wait(); err != nil || json.Unmarshal([]byte(p.stdout.String()), &got) != nil || got.Digest != digest {
			t.Errorf("%s: got %s, %v; expected the digest %s\n%s", demoHosts[i], &p.stdout, err, digest, p.readStderr())
		}
	}
}

func (b rtidBinary) testHostsOnOneDaemon(t *testing.T) {
	file, digest := b.buildShortDemo(t)
	address := b.startServer(t).address
	expectDigest(t, startHostRuns(t, func(int) *exec.Cmd { return b.newCommand("demo", filepath.Dir(file), "--rti", address) }), digest)

	editDemo(t, file, "until: 60s", "until: 100h")
	for signal, expected := range map[os.Signal]string{os.Interrupt: `on the host "three": interrupt`, os.Kill: `the host "three" is lost`} {
		address := b.startServer(t).address
		runs := startHostRuns(t, func(int) *exec.Cmd { return b.newCommand("run", file, "--rti", address) })
		awaitFirstSteps(t, runs)
		_ = runs[2].Process.Signal(signal)
		for _, p := range runs[:2] {
			if err := p.Wait(); err == nil || !strings.Contains(p.readStderr(), expected) {
				t.Errorf("got %v; expected %s\n%s", err, expected, p.readStderr())
			}
		}
	}
}

// startNodes makes a cluster of three daemons, and returns their gRPC addresses.
func startNodes(t *testing.T, serve func(i int) *exec.Cmd) (addresses [3]string) {
	var first string
	for i, name := range demoHosts {
		cmd, readyFile := serve(i), filepath.Join(t.TempDir(), "ready")
		cmd.Args = append(cmd.Args, "--node", name, "--ready-file", readyFile)
		if i > 0 {
			cmd.Args = append(cmd.Args, "--join", first)
		}
		node := startChild(t, cmd)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the node %s logged:\n%s", name, node.readStderr())
			}
		})
		var ready struct{ GRPC, Gossip string }
		WaitFor(t, "the node to join", func() bool {
			content, err := os.ReadFile(readyFile)
			return err == nil && json.Unmarshal(content, &ready) == nil
		})
		addresses[i], first = ready.GRPC, cmp.Or(first, ready.Gossip)
	}
	return addresses
}

func (b rtidBinary) testThreeNodes(t *testing.T) {
	file, digest := b.buildShortDemo(t)
	nodes := startNodes(t, func(int) *exec.Cmd {
		return b.newCommand("serve", "--listen", NewLoopbackAddress(), "--gossip", NewLoopbackAddress())
	})
	expectDigest(t, startHostRuns(t, func(i int) *exec.Cmd { return b.newCommand("run", file, "--rti", nodes[i]) }), digest)
}

// newThreeHosts creates the hosts 192.0.2.1 to 192.0.2.3, on a bridge in a separate network namespace.
func newThreeHosts(t *testing.T) (hosts [3]host) {
	bridge := newHost(t, "bridge")
	runIP(t, "-n %s link add hub up type bridge", bridge)
	for i, name := range demoHosts {
		hosts[i] = newHost(t, name)
		runIP(t, "link add cable netns %s type veth peer name port%d netns %s", hosts[i], i, bridge)
		runIP(t, "-n %s link set port%d master hub up", bridge, i)
		hosts[i].configureInterface(t, i+1)
	}
	return hosts
}

// blockAddress drops all packets between h and address, until unblock is called.
func (h host) blockAddress(t *testing.T, address string) (unblock func()) {
	runIP(t, `netns exec %s nft table inet cut {
		chain in { type filter hook input priority 0 ; ip saddr %[2]s drop ; } ;
		chain out { type filter hook output priority 0 ; ip daddr %[2]s drop ; } ; }`, h, address)
	return func() { runIP(t, "netns exec %s nft delete table inet cut", h) }
}

func (b rtidBinary) testThreeHosts(t *testing.T) {
	SkipUnlessSystemTests(t, "needs root, iproute2 and nftables")
	file, digest := b.buildShortDemo(t)
	hosts, credentials := newThreeHosts(t), filepath.Join(t.TempDir(), "credentials")
	b.runForResult(t, "credentials", credentials)
	startNodes(t, func(i int) *exec.Cmd {
		return b.newCommandOnHost(hosts[i], "serve", "--listen", "0.0.0.0:15160", "--gossip", fmt.Sprintf("192.0.2.%d:15161", i+1), "--credentials", credentials)
	})
	run := func(i int) *exec.Cmd { return b.newCommandOnHost(hosts[i], "run", file, "--rti", "127.0.0.1:15160") }
	t.Run("undisturbed", func(t *testing.T) { expectDigest(t, startHostRuns(t, run), digest) })
	t.Run("a link cut for 5 s", func(t *testing.T) {
		runs := startHostRuns(t, run)
		awaitFirstSteps(t, runs)
		unblock := hosts[1].blockAddress(t, "192.0.2.1")
		time.Sleep(5 * time.Second)
		if stderr := runs[0].readStderr(); !strings.Contains(stderr, "time has stood still") {
			t.Errorf("the partition did not stall the run:\n%s", stderr)
		}
		unblock()
		expectDigest(t, runs, digest)
	})
	t.Run("packet loss", func(t *testing.T) { testPacketLoss(t, hosts[1], run, digest) })
	t.Run("a partition of 65 s", func(t *testing.T) { testLongPartition(t, hosts, run, digest) })
}
