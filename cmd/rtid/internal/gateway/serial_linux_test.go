package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// openPseudoTerminal returns the master's descriptor and the slave's path.
func openPseudoTerminal(t *testing.T) (master int, path string) {
	master = Must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0))
	t.Cleanup(descriptor(master).close)
	OK(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	return master, fmt.Sprint("/dev/pts/", Must(unix.IoctlGetUint32(master, unix.TIOCGPTN)))
}

// Linux gives every pseudo-terminal 8 data bits and no parity.
func TestFrameReplacedByDriverIsError(t *testing.T) {
	for frame, expected := range map[Frame]string{
		{8, 2, 'N'}: "<nil>",
		{7, 1, 'N'}: "the driver does not support frame 7N1: it set 8N1",
		{8, 1, 'O'}: "the driver does not support frame 8O1: it set 8N1",
	} {
		_, path := openPseudoTerminal(t)
		fd, err := openSerialLine(Serial{Device: path, Baud: 31250, Frame: frame})
		if fmt.Sprint(err) != expected {
			t.Errorf("%v: got %v; expected %s", frame, err, expected)
		}
		fd.close()
	}
}

func TestBaudReplacedByDriverIsError(t *testing.T) {
	for _, frame := range []Frame{{7, 2, 'E'}, {5, 1, 'O'}} {
		for actualBaud, expected := range map[uint32]string{
			115200: "<nil>",
			115384: "<nil>",
			111111: "the driver does not support baud 115200: it set 111111",
			9600:   "the driver does not support baud 115200: it set 9600",
		} {
			err := checkTermios(Serial{Baud: 115200, Frame: frame}, buildTermios(Serial{Baud: actualBaud, Frame: frame}))
			if fmt.Sprint(err) != expected {
				t.Errorf("%v: got %v; expected %s", frame, err, expected)
			}
		}
	}
}

// A pseudo-terminal has no parity errors, so the test writes their marks while the kernel's own marking is off.
func TestCorruptBytesAreDiscardedAndCounted(t *testing.T) {
	spec := Serial{Baud: 9600, Frame: Frame{8, 1, 'E'}}
	if buildTermios(spec).Iflag&unix.INPCK == 0 {
		t.Error("input parity is not checked")
	}
	for _, readSize := range []int{1, 2, 64} {
		master, path := openPseudoTerminal(t)
		fd := Must(openSerialLine(Serial{Device: path, Baud: 9600, Frame: Frame{8, 1, 'N'}}))
		defer fd.close()
		g := &Gateway{}
		connection := &stream{line: g.newSerialLine(fd, spec)}
		checkInput := func(written, expected string) {
			Must(unix.Write(master, []byte(written)))
			var got []byte
			WaitFor(t, "the line's input", func() bool {
				buffer := make([]byte, readSize)
				n, err := connection.readDevice(buffer)
				got = append(got, buffer[:n]...)
				return slices.Contains(got, '.') || err != nil && !errors.Is(err, errWouldBlock)
			})
			if string(got) != expected {
				t.Errorf("reads of %d bytes: got %q; expected %q", readSize, got, expected)
			}
		}
		checkInput("a\xff\x00Xb\xff\x00\xff\xff\x00\x00.", "ab.")
		OK(unix.IoctlSetTermios(int(fd), setTermios, buildTermios(spec)))
		checkInput("\xff\x00\xff\xff.", "\xff\x00\xff\xff.")
		if g.Stats.CorruptBytes != 3 {
			t.Errorf("reads of %d bytes: counted %d corrupt bytes; expected 3", readSize, g.Stats.CorruptBytes)
		}
	}
}

// A pseudo-terminal blocks its writer where a real port would lose bytes.
func TestSerialLineIsDrainedDuringLongStep(t *testing.T) {
	master, path := openPseudoTerminal(t)
	serial := Serial{Port: 7, Device: path, Baud: 4_000_000, Frame: Frame{8, 1, 'N'}}
	g := Must(Open(Spec{Address: gatewayAddress.Addr(), Period: time.Hour, Serial: []Serial{serial}}, time.Hour, 2*time.Hour, 1))
	defer g.Close()
	f := Must(federate.Join(t.Context(), "yard", "gateway", g.JoinOption(), federate.WithRTI(Serve(t, rti.New(rti.Config{})))))
	defer f.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = g.Run(ctx, f) })

	input := bytes.Repeat([]byte("0123456789"), 20_000)
	unwritten := input
	OK(unix.SetNonblock(master, true))
	WaitFor(t, "the gateway to read the line", func() bool {
		n, _ := descriptor(master).write(unwritten)
		unwritten = unwritten[n:]
		return len(unwritten) == 0
	})
	cancel()
	running.Wait()
	var got []byte
	WaitFor(t, "the rest of the input", func() bool {
		datagram, _ := g.serialLines[0].readDatagram()
		got = append(got, datagram...)
		return len(got) >= len(input)
	})
	if !bytes.Equal(got, input) {
		t.Errorf("got %d bytes that differ from the %d written", len(got), len(input))
	}
}
