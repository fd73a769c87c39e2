//go:build linux

package launcher

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/cmd/rtid/internal/realtime"
	"github.com/rtid/rtid/internal/transport/shm"
	. "github.com/rtid/rtid/test/testutil"
)

// BenchmarkPacing sends to a device, which is another process and answers, in each of b.N steps of 1 ms.
// Lateness is taken where the bytes leave, and again where the device has read them.
// Drift is the device's median lateness in the last tenth of the run, less that in the first.
//
//	go test ./cmd/rtid/internal/launcher -run '^$' -bench Pacing -benchtime 60000x
func BenchmarkPacing(b *testing.B) {
	r := buildEquipmentProgram(b)
	b.Run("udp", func(b *testing.B) {
		free := listenUDP(b)
		device := dialUDP(free)
		free.Close()
		r.measureLateness(b, detachSocketFile(device), r.newPacedRun(b, "udp", "udp: [{port: 7, listen: %v, peers: %v}]", free.LocalAddr(), device.LocalAddr()))
	})
	b.Run("tcp", func(b *testing.B) {
		device := listenTCP(b)
		r.measureLateness(b, detachSocketFile(device), r.newPacedRun(b, "tcp", "tcp: [{port: 7, connect: %v}]", device.Addr()))
	})
	b.Run("pty", func(b *testing.B) {
		device, path := openPty(b)
		extraFD := Must(unix.Dup(int(device.Fd()))) // so that the device's exit does not hang up the terminal
		defer unix.Close(extraFD)
		r.measureLateness(b, device, r.newPacedRun(b, "udp", "serial: [{port: 7, device: %s, baud: 115200}]", path))
	})
	b.Run("bare-timer", func(b *testing.B) {
		sender := listenUDP(b)
		device := dialUDP(sender)
		r.measureLateness(b, detachSocketFile(device), func(steps int) *realtime.Report { return runTimerLoop(steps, sender, device.LocalAddr()) })
	})
}

func dialUDP(to *net.UDPConn) *net.UDPConn {
	conn := Must(net.DialUDP("udp", nil, to.LocalAddr().(*net.UDPAddr)))
	return conn
}

// detachSocketFile removes a socket from Go's poller, which would compete with the device for each wake-up.
func detachSocketFile(socket interface {
	File() (*os.File, error)
	Close() error
},
) *os.File {
	defer socket.Close()
	file := Must(socket.File())
	return file
}

func (r equipmentProgram) newPacedRun(b *testing.B, protocol, ports string, args ...any) func(steps int) *realtime.Report {
	return func(steps int) *realtime.Report {
		file := r.loadGatewayFile(b, time.Duration(steps)*time.Millisecond, "tick, "+protocol+", 127.0.3.1, 7", fmt.Sprintf(ports, args...))
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
		shm.ManageGOMAXPROCS() // as `rtid run` does
		result := Must(Run(b.Context(), file, Options{Stdout: os.Stderr, Stderr: os.Stderr}))
		return result.Pacing
	}
}

// runTimerLoop sleeps until each absolute deadline, as a plain real-time program would.
func runTimerLoop(steps int, sender *net.UDPConn, to net.Addr) *realtime.Report {
	var start unix.Timespec
	clock := &realtime.Clock{Pace: 1, Period: time.Millisecond}
	clock.Start()
	OK(unix.ClockGettime(unix.CLOCK_MONOTONIC, &start))
	for tick := range steps {
		t := time.Duration(tick+1) * time.Millisecond
		for due := unix.NsecToTimespec(start.Nano() + int64(t)); unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &due, nil) != nil; {
		}
		clock.RecordLateness(t)
		Must(sender.WriteTo(binary.NativeEndian.AppendUint64(nil, uint64(tick)), to))
	}
	return realtime.Summarize([]*realtime.Clock{clock})
}

func (r equipmentProgram) measureLateness(b *testing.B, deviceFile *os.File, run func(steps int) *realtime.Report) {
	steps := max(b.N, 100)
	log := Must(os.CreateTemp(b.TempDir(), ""))
	defer log.Close()
	device := exec.CommandContext(b.Context(), string(r), "device", fmt.Sprint(steps-1))
	device.ExtraFiles, device.Stdout, device.Stderr = []*os.File{deviceFile}, log, os.Stderr
	OK(unix.SetNonblock(int(deviceFile.Fd()), false))
	OK(device.Start())
	deviceFile.Close()
	report := run(steps)
	OK(device.Wait())
	lateness := readDeviceLateness(log.Name(), report.Origin)
	for unit, value := range map[string]float64{
		"ns/op": 0, "p50-µs": report.P50, "p99-µs": report.P99, "overruns": float64(report.Overruns),
		"device-p50-µs": computeQuantile(lateness, 0.5), "device-p99-µs": computeQuantile(lateness, 0.99),
		"drift-µs": computeQuantile(lateness[len(lateness)*9/10:], 0.5) - computeQuantile(lateness[:len(lateness)/10], 0.5),
	} {
		b.ReportMetric(value, unit)
	}
}

// readDeviceLateness returns each tick's lateness in microseconds. A message sent in one step is due in the next.
func readDeviceLateness(path string, origin time.Time) (lateness []float64) {
	log := Must(os.ReadFile(path))
	for line := range bytes.Lines(log) {
		var tick, arrivalTime int64
		Must(fmt.Sscan(string(line), &tick, &arrivalTime))
		lateness = append(lateness, float64(arrivalTime-origin.UnixNano()-(tick+1)*1e6)/1e3)
	}
	return lateness
}

func computeQuantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
