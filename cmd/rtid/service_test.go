//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

func TestFlagsAreReadFromEnvironment(t *testing.T) {
	t.Setenv("RTID_LISTEN", "127.0.0.1:1")
	t.Setenv("RTID_READY_FILE", "ready")
	t.Setenv("RTID_PLAIN_FROM", "192.0.2.1,192.0.2.2")
	t.Setenv("RTID_DRAIN", "")
	cmd := newServeCommand()
	if err := errors.Join(cmd.ParseFlags([]string{"--listen", "127.0.0.1:2"}), cmd.PreRunE(cmd, nil)); err != nil {
		t.Fatal(err)
	}
	for flag, expected := range map[string]string{"listen": "127.0.0.1:2", "ready-file": "ready", "plain-from": "[192.0.2.1,192.0.2.2]", "drain": "5s"} {
		if got := cmd.Flag(flag).Value.String(); got != expected {
			t.Errorf("--%s is %s, not %s", flag, got, expected)
		}
	}
	t.Setenv("RTID_DRAIN", "soon")
	if err := cmd.PreRunE(cmd, nil); err == nil || !strings.Contains(err.Error(), "RTID_DRAIN") {
		t.Errorf("a bad value gave %v", err)
	}
}

func (b rtidBinary) testService(t *testing.T) {
	t.Run("drain ends with the last federate", b.testDrain)
	t.Run("second signal", b.testSecondSignal)
	t.Run("password", b.testPassword)
	t.Run("ring group", b.testRingGroup)
}

// startDrainingDaemon returns a daemon that would wait an hour for its one federate.
func (b rtidBinary) startDrainingDaemon(t *testing.T) (daemon, *federate.Federate) {
	d := b.startServer(t, "--listen", "127.0.0.1:0", "--drain", "1h")
	f := d.join(t, "early")
	healthCheck := b.newCommand("health")
	healthCheck.Env = append(healthCheck.Environ(), "RTID_LISTEN=:"+getPort(d.address))
	if output, err := healthCheck.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	_ = d.Process.Signal(syscall.SIGTERM)
	WaitFor(t, "the health status to be NOT_SERVING", func() bool {
		output, err := b.newCommand("health", "--rti", d.address).CombinedOutput()
		return err != nil && strings.Contains(string(output), "NOT_SERVING")
	})
	return d, f
}

func (d daemon) expectCleanExit(t *testing.T) {
	awaitExits(t, []int{d.Process.Pid})
	if err := d.Wait(); err != nil {
		t.Error(err)
	}
}

func (b rtidBinary) testDrain(t *testing.T) {
	d, f := b.startDrainingDaemon(t)
	for _, federation := range []string{"f", "new"} {
		if _, err := federate.Join(t.Context(), federation, "late", federate.WithRTI(d.address)); err == nil || !strings.Contains(err.Error(), "takes no new federates") {
			t.Errorf("joining %s: %v", federation, err)
		}
	}
	if _, err := f.Status(t.Context()); err != nil {
		t.Errorf("a joined federate is no longer served: %v", err)
	}
	if err := f.Resign(t.Context()); err != nil {
		t.Error(err)
	}
	d.expectCleanExit(t)
}

func (b rtidBinary) testSecondSignal(t *testing.T) {
	d, f := b.startDrainingDaemon(t)
	_ = d.Process.Signal(syscall.SIGTERM)
	d.expectCleanExit(t)
	if err := f.Receive(t.Context()); !errors.Is(err, exception.NotConnected) {
		t.Error(err)
	}
}

func (b rtidBinary) testRingGroup(t *testing.T) {
	SkipUnlessSystemTests(t, "needs root")
	const group, owner, other = 61000, 61001, 61002
	manyGroups := []uint32{group}
	for id := range uint32(200) {
		manyGroups = append(manyGroups, 60000+id)
	}
	for name, c := range map[string]struct {
		ringGroup string
		federate  syscall.Credential
		expected  string
	}{
		"same user":           {"", syscall.Credential{Uid: owner, Gid: other}, "on shm"},
		"no ring group":       {"", syscall.Credential{Uid: other, Gid: group}, "has no --ring-group"},
		"primary group":       {"61000", syscall.Credential{Uid: other, Gid: group}, "on shm"},
		"supplementary group": {"61000", syscall.Credential{Uid: other, Gid: other, Groups: manyGroups}, "on shm"},
		"outside the group":   {"61000", syscall.Credential{Uid: other, Gid: owner}, "is not in the RTI's ring group"},
	} {
		t.Run(name, func(t *testing.T) {
			address := b.serveAs(t, syscall.Credential{Uid: owner, Gid: owner, Groups: []uint32{group}}, c.ringGroup)
			if got := reportTransportAs(t, c.federate, address); !strings.Contains(got, c.expected) {
				t.Errorf("got %s", got)
			}
		})
	}
	for group, expected := range map[string]string{"61000": "must itself be in the group", "rtid-absent": "there is no group"} {
		output, err := b.newCommandAsUser(t, syscall.Credential{Uid: owner, Gid: owner}, "serve", "--listen", "127.0.0.1:0", "--ring-group", group).CombinedOutput()
		if err == nil || !strings.Contains(string(output), expected) {
			t.Errorf("--ring-group %s: %v: %s", group, err, output)
		}
	}
}

// newCommandAsUser runs the binary through a file descriptor, because other users cannot access its directory.
func (b rtidBinary) newCommandAsUser(t *testing.T, user syscall.Credential, args ...string) *exec.Cmd {
	binary, err := os.Open(string(b))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = binary.Close() })
	cmd := exec.CommandContext(t.Context(), "/proc/self/fd/3", args...)
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{binary}, &syscall.SysProcAttr{Credential: &user}
	return cmd
}

func (b rtidBinary) serveAs(t *testing.T, user syscall.Credential, ringGroup string) (address string) {
	cmd := b.newCommandAsUser(t, user, "serve", "--json", "--listen", "127.0.0.1:0", "--ring-group", ringGroup)
	stdout, _ := cmd.StdoutPipe()
	startAndScanStderr(t, cmd)
	var ready readyInfo
	if err := json.NewDecoder(stdout).Decode(&ready); err != nil {
		t.Fatal(err)
	}
	return ready.GRPC
}

// TestReportTransport is the federate of testRingGroup, which runs it as another user.
func TestReportTransport(t *testing.T) {
	address := os.Getenv("RTID_TEST_REPORT_TRANSPORT")
	if address == "" {
		t.Skip("runs as a child of another test")
	}
	status, err := daemon{address: address}.join(t, "guest").Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	fmt.Printf("on %s: %s\n", status.Members[0].Carrier, status.Members[0].WhyNotRings)
}

func reportTransportAs(t *testing.T, user syscall.Credential, address string) string {
	cmd := rtidBinary("/proc/self/exe").newCommandAsUser(t, user, "-test.run=^TestReportTransport$")
	cmd.Env = append(cmd.Environ(), "RTID_TEST_REPORT_TRANSPORT="+address)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}
