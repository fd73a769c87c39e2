package faultnet

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/test/testutil"
)

const (
	tunnelDevice = "tunnel"
	tunnelMTU    = 1500
)

// Tunnel carries every IP packet for [Host] through a TUN device. Unlike a
// [Proxy], it also delays and drops datagrams, TCP handshakes and the kernel's acknowledgements.
type Tunnel struct{ down atomic.Bool }

// NewTunnel starts a tunnel inside [RunInNamespace], for as long as the test lasts. Both directions share the shape's rate.
func NewTunnel(t testing.TB, shape Shape) *Tunnel {
	runIP(t,
		"tuntap add "+tunnelDevice+" mode tun",
		"link set "+tunnelDevice+" up",
		// Packets that a local socket sends take the tunnel, and those that return from it match the local table.
		"route add "+Host+" dev "+tunnelDevice+" src "+Host+" table 100",
		"rule add priority 2 table local",
		"rule delete priority 0",
		"rule add priority 1 iif lo to "+Host+" table 100",
	)
	testutil.OK(os.WriteFile("/proc/sys/net/ipv4/conf/"+tunnelDevice+"/accept_local", []byte("1"), 0))
	device, tunnel := openTunnelDevice(), &Tunnel{}
	var forwarding sync.WaitGroup
	forwarding.Go(func() {
		shape.forward(device, tunnelMTU, func(packet []byte) {
			if !tunnel.down.Load() {
				_, _ = device.Write(packet) // fails only once the test has ended
			}
		})
	})
	t.Cleanup(func() {
		_ = device.Close()
		forwarding.Wait()
	})
	return tunnel
}

func openTunnelDevice() *os.File {
	fd := testutil.Must(unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0))
	request := testutil.Must(unix.NewIfreq(tunnelDevice))
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	testutil.OK(unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
	return os.NewFile(uintptr(fd), tunnelDevice)
}

// BlackHole drops every later packet.
func (t *Tunnel) BlackHole() { t.down.Store(true) }
