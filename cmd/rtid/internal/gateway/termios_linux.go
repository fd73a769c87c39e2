package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// openSerialLine opens a serial port for raw bytes, without flow control.
func openSerialLine(spec Serial) (descriptor, error) {
	fd, err := unix.Open(spec.Device, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) {
		err = fmt.Errorf("%w; join the group that owns it, often dialout", err)
	}
	return setUpDescriptor(fd, err, func(fd int) error {
		if errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return errors.New("another program or gateway has locked it")
		}
		return configureLine(fd, spec)
	})
}

// configureLine reads the settings back, since a driver replaces those that it does not support, and reports success.
func configureLine(fd int, spec Serial) error {
	err := unix.IoctlSetTermios(fd, setTermios, buildTermios(spec))
	if errors.Is(err, unix.ENOTTY) {
		return errors.New("it is not a serial port or terminal")
	} else if err != nil {
		return err
	}
	actual, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return err
	}
	if err := checkTermios(spec, actual); err != nil || !spec.Frame.hasParity() {
		return err
	}
	return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) // earlier input is unchecked, and has no marks
}

// baudTolerance is the relative error that a driver's clock divisor may cause. Linux takes rates this close for equal.
const baudTolerance = 0.02

func checkTermios(spec Serial, actual *unix.Termios) error {
	for _, baud := range []uint32{actual.Ospeed, actual.Ispeed} {
		if math.Abs(float64(baud)/float64(spec.Baud)-1) > baudTolerance {
			return fmt.Errorf("the driver does not support baud %d: it set %d", spec.Baud, baud)
		}
	}
	if frame := decodeFrame(actual.Cflag); frame != spec.Frame {
		return fmt.Errorf("the driver does not support frame %v: it set %v", spec.Frame, frame)
	}
	return nil
}

var dataBitFlags = map[int]uint32{5: unix.CS5, 6: unix.CS6, 7: unix.CS7, 8: unix.CS8}

func decodeFrame(cflag uint32) Frame {
	frame := Frame{StopBits: 1, Parity: 'N'}
	for bits, flag := range dataBitFlags {
		if cflag&unix.CSIZE == flag {
			frame.DataBits = bits
		}
	}
	switch cflag & (unix.PARENB | unix.PARODD) {
	case unix.PARENB:
		frame.Parity = 'E'
	case unix.PARENB | unix.PARODD:
		frame.Parity = 'O'
	}
	if cflag&unix.CSTOPB != 0 {
		frame.StopBits = 2
	}
	return frame
}

// standardBaudCodes maps the standard rates to their Bnnn constants, which older drivers and tools need.
var standardBaudCodes = map[uint32]uint32{
	300: unix.B300, 600: unix.B600, 1200: unix.B1200, 2400: unix.B2400, 4800: unix.B4800, 9600: unix.B9600, 19200: unix.B19200,
	38400: unix.B38400, 57600: unix.B57600, 115200: unix.B115200, 230400: unix.B230400, 460800: unix.B460800, 921600: unix.B921600,
}

func buildTermios(spec Serial) *unix.Termios {
	t := &unix.Termios{Cflag: unix.CREAD | unix.CLOCAL | cmp.Or(standardBaudCodes[spec.Baud], unix.BOTHER), Ispeed: spec.Baud, Ospeed: spec.Baud}
	t.Cflag |= dataBitFlags[spec.Frame.DataBits]
	t.Cflag |= map[byte]uint32{'E': unix.PARENB, 'O': unix.PARENB | unix.PARODD}[spec.Frame.Parity]
	if spec.Frame.StopBits == 2 {
		t.Cflag |= unix.CSTOPB
	}
	if spec.Frame.hasParity() {
		t.Iflag = unix.INPCK | unix.PARMRK // see parityFilter
	}
	t.Cc[unix.VMIN] = 1 // so that read returns 0 only after a hang-up
	return t
}
