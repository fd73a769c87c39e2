package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

const ms = time.Millisecond

var (
	gatewayAddress = netip.MustParseAddrPort("127.0.3.1:7")
	programAddress = netip.MustParseAddrPort("127.0.1.1:9")
)

// fixture is a gateway with one UDP port, and a regulating federate with which a test controls the gateway's time advance.
type fixture struct {
	*testing.T
	gateway       *Gateway
	f             *federate.Federate
	listenAddress netip.AddrPort
	received      []string
	done          chan error
}

func newFixture(t *testing.T, peers ...netip.AddrPort) *fixture {
	b := &fixture{T: t, done: make(chan error, 1)}
	address := Serve(t, rti.New(rti.Config{}))
	join := func(name string, option federate.Option) *federate.Federate {
		f := Must(federate.Join(t.Context(), "yard", name, option, federate.WithRTI(address)))
		t.Cleanup(f.Close)
		return f
	}

	udp := UDP{Port: gatewayAddress.Port(), Listen: netip.MustParseAddrPort("127.0.0.1:0"), Peers: peers, To: programAddress}
	b.gateway = Must(Open(Spec{Address: gatewayAddress.Addr(), Period: ms, UDP: []UDP{udp}}, ms, 100*ms, 1))
	t.Cleanup(b.gateway.Close)
	sockaddr := Must(unix.Getsockname(int(b.gateway.descriptors[0])))
	b.listenAddress, b.f = toAddrPort(sockaddr), join("program", federate.WithLookahead(federate.Time(ms)))
	Must(b.f.ListenUDP(t.Context(), programAddress, func(m *federate.BaseMsg) { b.received = append(b.received, string(m.MsgContent)) }))
	gatewayFederate := join("gateway", b.gateway.JoinOption())
	go func() {
		b.done <- errors.Join(b.gateway.Run(t.Context(), gatewayFederate), gatewayFederate.Resign(context.Background()))
	}()
	b.advanceTo(ms) // the gateway has subscribed by this time
	return b
}

func (b *fixture) advanceTo(t time.Duration) {
	Must(b.f.Advance(b.Context(), federate.Time(t)))
}

func (b *fixture) sendRetractable(text string, t time.Duration) federate.Retraction {
	return Must(b.f.SendRetractableMsg(b.Context(), federate.Outer, &federate.BaseMsg{SendSockAddr: programAddress, RecvSockAddr: gatewayAddress, EventTime: t, MsgContent: []byte(text)}))
}

func (b *fixture) finishRun() Stats {
	b.advanceTo(100 * ms)
	OK(<-b.done)
	return b.gateway.Stats
}

type realDevice struct {
	*net.UDPConn
	address netip.AddrPort
}

func newDevice(t *testing.T, host byte) realDevice {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, host)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return realDevice{conn, conn.LocalAddr().(*net.UDPAddr).AddrPort()}
}

func (b *fixture) sendFromDevice(d realDevice, text string) {
	Must(d.WriteToUDPAddrPort([]byte(text), b.listenAddress))
}

func (b *fixture) expectDatagram(d realDevice, expected string) {
	b.Helper()
	buffer := make([]byte, 100)
	OK(d.SetReadDeadline(time.Now().Add(time.Minute)))
	if n, err := d.Read(buffer); string(buffer[:n]) != expected {
		b.Errorf("the device got %q, %v; expected %q", buffer[:n], err, expected)
	}
}

func TestRetractedMessageNeverReachesDevice(t *testing.T) {
	device := newDevice(t, 1)
	b := newFixture(t, device.address)
	retraction := b.sendRetractable("guess", 20*ms)
	b.advanceTo(18 * ms)
	time.Sleep(30 * ms) // the wall clock passes the message's timestamp while the message can still be retracted
	OK(b.f.Retract(t.Context(), retraction))
	b.sendRetractable("fact", 20*ms)
	if stats := b.finishRun(); stats.BytesOut != 4 || b.gateway.Clock.Lateness.Overruns == 0 {
		t.Errorf("got %+v and %d overruns", stats, b.gateway.Clock.Lateness.Overruns)
	}
	b.expectDatagram(device, "fact")
}

func TestMessageBetweenStepsIsNotSentEarly(t *testing.T) {
	const due = 50*ms + 300*time.Microsecond
	device := newDevice(t, 1)
	b := newFixture(t, device.address)
	b.sendRetractable("now", due)
	OK(b.f.Resign(t.Context()))
	b.expectDatagram(device, "now")
	arrivalTime := time.Now()
	OK(<-b.done)
	if c := &b.gateway.Clock; arrivalTime.Sub(c.Origin) < due || c.Lateness.Count != 101 {
		t.Errorf("the datagram arrived after %v, as one of %d deadlines", arrivalTime.Sub(c.Origin), c.Lateness.Count)
	}
}

func TestOnlyConfiguredPeersExchangeDatagrams(t *testing.T) {
	exact, anyPort, wrongPort, wrongHost := newDevice(t, 1), newDevice(t, 2), newDevice(t, 1), newDevice(t, 3)
	b := newFixture(t, exact.address, netip.AddrPortFrom(anyPort.address.Addr(), 0))
	b.sendRetractable("before", 5*ms)
	b.advanceTo(10 * ms)
	for i, d := range []realDevice{exact, wrongPort, anyPort, wrongHost} {
		b.sendFromDevice(d, []string{"one", "unlisted", "", "unlisted"}[i])
	}
	b.sendRetractable("after", 90*ms)
	if expected := (Stats{BytesIn: 3, BytesOut: 16, RejectedPeers: 2, Dropped: 1}); b.finishRun() != expected || !slices.Equal(b.received, []string{"one", ""}) {
		t.Errorf("got %+v and %q; expected %+v", b.gateway.Stats, b.received, expected)
	}
	b.expectDatagram(exact, "before")
	b.expectDatagram(exact, "after")
	b.expectDatagram(anyPort, "after")
}

func TestTermiosEncodesBaudAndFrame(t *testing.T) {
	const commonFlags = unix.CREAD | unix.CLOCAL
	for spec, expected := range map[Serial]uint32{
		{Baud: 9600, Frame: Frame{8, 1, 'N'}}:   unix.B9600 | unix.CS8,
		{Baud: 115200, Frame: Frame{7, 2, 'E'}}: unix.B115200 | unix.CS7 | unix.PARENB | unix.CSTOPB,
		{Baud: 31250, Frame: Frame{5, 1, 'O'}}:  unix.BOTHER | unix.CS5 | unix.PARENB | unix.PARODD,
	} {
		if got := buildTermios(spec); got.Cflag != expected|commonFlags || got.Ospeed != spec.Baud {
			t.Errorf("%+v: got %+v", spec, got)
		}
	}
}

func TestFloodDatagramsAreForwardedOrCountedAsDropped(t *testing.T) {
	const datagramCount = 5000
	device := newDevice(t, 1)
	b := newFixture(t, device.address)
	for range datagramCount {
		b.sendFromDevice(device, "x")
	}
	if stats := b.finishRun(); len(b.received) == 0 || len(b.received)+int(stats.Dropped) != datagramCount {
		t.Errorf("%d of %d datagrams arrived, with %+v", len(b.received), datagramCount, stats)
	}
}
