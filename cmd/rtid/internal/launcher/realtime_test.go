//go:build linux

package launcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/shmadapter"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// equipmentProgram is the path of testdata/equipment.c, compiled.
type equipmentProgram string

func buildEquipmentProgram(t testing.TB) equipmentProgram {
	equipmenttest.SkipIfUnsupported(t)
	library := Must(shmadapter.FindLibrary(t.Context()))
	path := filepath.Join(t.TempDir(), "equipment")
	OK(library.Compile(t.Context(), "testdata", "-g", "-Wall", "-Wextra", "-Werror", "-o", path, "equipment.c"))
	return equipmentProgram(path)
}

// loadGatewayFile loads a federation with steps of 1 ms: the equipment program with args, and a gateway at 127.0.3.1 with ports.
func (r equipmentProgram) loadGatewayFile(t testing.TB, until time.Duration, args, ports string) *federationfile.File {
	path := filepath.Join(t.TempDir(), "yard.yaml")
	OK(os.WriteFile(path, fmt.Appendf(nil, `step: 1ms
until: %v
equipment: [{name: p, group: A, address: 127.0.1.1, handshake: true, command: [%q, %s]}]
gateways: [{name: bench, address: 127.0.3.1, %s}]`, until, r, args, ports), 0o600))
	return Must(federationfile.Load(path))
}

// runUntilOutput runs a federation until the equipment program has printed text and onTrigger has returned.
func (r equipmentProgram) runUntilOutput(t *testing.T, args, ports, text string, onTrigger func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	output := &outputWatcher{trigger: text, onTrigger: func() { go func() { onTrigger(); cancel() }() }}
	if _, err := runWithOutput(ctx, r.loadGatewayFile(t, time.Hour, args, ports), Options{}, output); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %q; expected %q", err, &output.text, text)
	}
}

func noop() {}

func listenUDP(t testing.TB) *net.UDPConn {
	conn := Must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func listenTCP(t testing.TB) *net.TCPListener {
	listener := ListenLoopback().(*net.TCPListener)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// openPty returns the device's end of a pseudo-terminal, and the path of the other.
func openPty(t testing.TB) (*os.File, string) {
	fd := Must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	OK(errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)))
	master, path := os.NewFile(uintptr(fd), "ptmx"), fmt.Sprint("/dev/pts/", number)
	slave := Must(os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)) // the master cannot be read unless the slave is open
	t.Cleanup(func() { master.Close(); slave.Close() })
	return master, path
}

func echoInput(device io.ReadWriteCloser) {
	defer device.Close()
	_, _ = io.Copy(struct{ io.Writer }{device}, struct{ io.Reader }{device})
}

func TestGateways(t *testing.T) {
	t.Parallel()
	r := buildEquipmentProgram(t)
	t.Run("UDP", r.testUDP)
	t.Run("multicast", r.testMulticast)
	t.Run("connect to device", r.testConnectToDevice)
	t.Run("connect from device", r.testConnectFromDevice)
	t.Run("serial", r.testSerial)
	t.Run("errors", r.testGatewayErrors)
	t.Run("gdb", r.testDebugger)
}

func (r equipmentProgram) testUDP(t *testing.T) {
	device := listenUDP(t)
	go func() {
		buffer := make([]byte, 1<<16)
		if n, from, err := device.ReadFrom(buffer); err == nil {
			_, _ = device.WriteTo(buffer[:n], from)
		}
	}()
	r.runUntilOutput(t, "check-echo, udp, 127.0.3.1, 7, 40000", fmt.Sprintf("udp: [{port: 7, listen: 127.0.0.1:0, peers: %v}]", device.LocalAddr()), "40000 bytes, 0 wrong", noop)
}

func (r equipmentProgram) testMulticast(t *testing.T) {
	subscriber, other := listenUDP(t), listenUDP(t)
	const port = "{port: %d, join: %s, listen: 127.0.0.1:0, peers: %v}"
	ports := fmt.Sprintf("udp: ["+port+", "+port+"]", 7, "239.1.1.1", subscriber.LocalAddr(), 8, "239.1.1.1", other.LocalAddr())
	result, _ := mustRun(t, r.loadGatewayFile(t, 10*time.Millisecond, "tick, udp, 239.1.1.1, 7", ports), Options{})
	OK(subscriber.SetReadDeadline(time.Now().Add(time.Minute)))
	if n, err := subscriber.Read(make([]byte, 100)); n != 8 || result.Gateways[0].BytesOut != 10*8 || result.Pacing.Deadlines != 10 {
		t.Errorf("the device got %d bytes and %v, with %+v", n, err, result)
	}
}

func (r equipmentProgram) testConnectToDevice(t *testing.T) {
	listener := listenTCP(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			echoInput(conn)
		}
	}()
	r.runUntilOutput(t, "check-echo, tcp, 127.0.3.1, 7, 3000000", fmt.Sprintf("tcp: [{port: 7, connect: %v}]", listener.Addr()), "3000000 bytes, 0 wrong", noop)
}

func (r equipmentProgram) testConnectFromDevice(t *testing.T) {
	free := listenTCP(t)
	free.Close()
	exchange := func(from net.IP, content []byte) ([]byte, error) {
		conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: from}, free.Addr().(*net.TCPAddr))
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		go func() { _, _ = conn.Write(content); _ = conn.CloseWrite() }()
		return io.ReadAll(conn)
	}
	r.runUntilOutput(t, "serve, tcp, 0.0.0.0, 7", fmt.Sprintf("tcp: [{listen: %v, peers: 127.0.0.2, to: 127.0.1.1:7}]", free.Addr()), "listening", func() {
		if got, _ := exchange(net.IPv4(127, 0, 0, 3), []byte("unlisted")); len(got) > 0 {
			t.Errorf("an unlisted peer received %q", got)
		}
		for _, content := range [][]byte{bytes.Repeat([]byte("0123456"), 300_000), nil} {
			if got, err := exchange(net.IPv4(127, 0, 0, 2), content); err != nil || !bytes.Equal(got, content) {
				t.Errorf("got %d bytes of %d, and %v", len(got), len(content), err)
			}
		}
	})
}

// The pattern has every byte value, so a line that is not in raw mode would alter it.
func (r equipmentProgram) testSerial(t *testing.T) {
	for protocol, size := range map[string]int{"udp": 20_000, "tcp": 300_000} {
		device, path := openPty(t)
		go echoInput(device)
		r.runUntilOutput(t, fmt.Sprintf("check-echo, %s, 127.0.3.1, 7, %d", protocol, size),
			fmt.Sprintf("serial: [{port: 7, protocol: %s, device: %s, baud: 250000}]", protocol, path), fmt.Sprint(size, " bytes, 0 wrong"), noop)
	}
}

func (r equipmentProgram) testGatewayErrors(t *testing.T) {
	occupied, closed := listenUDP(t), listenTCP(t)
	closed.Close()
	device, path := openPty(t)
	line := fmt.Sprintf("{port: 8, device: %s, baud: 9600}", path)
	for ports, expected := range map[string]string{
		fmt.Sprintf("udp: [{port: 7, listen: %v, peers: 127.0.0.1}]", occupied.LocalAddr()): `yard.yaml:4: gateway "bench": UDP .*: address already in use`,
		fmt.Sprintf("tcp: [{port: 7, connect: %v}]", closed.Addr()):                         `exit status 1.*Connection refused`,
		"serial: [{port: 7, device: absent, baud: 9600}]":                                   `absent: no such file`,
		"serial: [{port: 7, device: yard.yaml, baud: 9600}]":                                `not a serial port`,
		"serial: [" + line + "]":                                                            `exit status 1.*Connection refused`,
		"serial: [" + line + ", " + strings.Replace(line, "8", "9", 1) + "]":                `has locked it`,
	} {
		var output outputWatcher
		_, err := runWithOutput(t.Context(), r.loadGatewayFile(t, time.Hour, "check-echo, tcp, 127.0.3.1, 7, 1", ports), Options{}, &output)
		expectMatch(t, fmt.Sprint(err, &output.text), expected)
	}
	unplug := &outputWatcher{trigger: "listening", onTrigger: func() { device.Close() }}
	_, err := runWithOutput(t.Context(), r.loadGatewayFile(t, time.Hour, "serve, tcp, 0.0.0.0, 7", "serial: ["+line+"]"), Options{}, unplug)
	expectMatch(t, err, `^gateway "bench": `+path+`( has hung up|: input/output error)`)
}

func TestPacingAffectsOnlyWallClockTime(t *testing.T) {
	t.Parallel()
	file := loadFile(t, buildFederatesYAML("exchange", "endless"))
	unpaced, _ := mustRun(t, file, Options{})
	for _, options := range []Options{{Pace: 5}, {Pace: 5, Via: "grpc"}} {
		paced, _ := mustRun(t, file, options)
		p, binned := paced.Pacing, uint64(0)
		for _, bin := range p.Histogram {
			binned += bin.Count
		}
		// No load can make a run early.
		if paced.Digest != unpaced.Digest || unpaced.Pacing != nil || p.Deadlines != 100 || binned != 100 || time.Since(p.Origin) < time.Second/5 {
			t.Errorf("got %+v with %v; expected %+v", paced, p, unpaced)
		}
	}
}

func TestSlowStepCountsAsOverrun(t *testing.T) {
	t.Parallel()
	result, _ := mustRun(t, loadFile(t, buildFederatesYAML("exchange", "slow-step")), Options{Pace: 10})
	if p := result.Pacing; p.Overruns < 10 || p.Max < 10_000 {
		t.Errorf("got %v", p)
	}
	expectMatch(t, result.Pacing, `^paced at 10 times real time: \d+ overruns in 100 deadlines; .*(\n  up to +[125]0*(µs|ms|s) +\d+ ?#*)+$`)
}

func TestOneHostPacesAllHosts(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	dir := t.TempDir()
	fullFile := loadFileIn(t, dir, buildFederatesYAML("exchange", "exchange", "exchange")+threeHosts)
	expected, _ := mustRun(t, fullFile, Options{})
	config := buildFederatesYAML("exchange", "exchange", "exchange") + threeHosts
	others := []<-chan runOutcome{startHost(t.Context(), t, config, "a", address, ""), startHost(t.Context(), t, config, "c", address, "")}
	hostFile := Must(federationfile.LoadForHost(filepath.Join(dir, "yard.yaml"), "b"))
	if got, _ := mustRun(t, hostFile, Options{RTI: address, Pace: 10}); got.Pacing.Deadlines != 100 {
		t.Errorf("got %v", got.Pacing)
	}
	for _, run := range others {
		if got := <-run; got.err != nil || got.Digest != expected.Digest {
			t.Errorf("got %+v; expected %+v", got, expected)
		}
	}
}

func TestLinkDigestIsIndependentOfHostCount(t *testing.T) {
	t.Parallel()
	address := Serve(t, rti.New(rti.Config{}))
	config := fmt.Sprintf(`seed: 7
latency: 1ms
equipment:
  - {name: a, group: A, address: 127.0.1.1, handshake: true, command: [%[1]q, tick, tcp, 127.0.2.1, 7]}
  - {name: b, group: B, address: 127.0.2.1, handshake: true, command: [%[1]q, serve, tcp, 0.0.0.0, 7]}
  - {name: c, group: B, address: 127.0.2.2, handshake: true, command: [%[1]q, tick, udp, 239.1.1.1, 7]}
links: [{between: [A, B], latency: 5ms, jitter: 20ms, loss: 10%%}]
hosts: [{name: a, groups: [A]}, {name: b, groups: [B]}]
`, buildEquipmentProgram(t))
	expected, _ := mustRun(t, loadFile(t, config), Options{})
	for _, run := range []<-chan runOutcome{startHost(t.Context(), t, config, "a", address, ""), startHost(t.Context(), t, config, "b", address, "")} {
		if got := <-run; got.err != nil || got.Digest != expected.Digest || expected.Lost == 0 || expected.Messages < 300 {
			t.Errorf("got %+v; expected %+v", got, expected)
		}
	}
}
