package gateway

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// A datagramDevice is the real side of a simulated UDP port.
type datagramDevice interface {
	// writeDatagram sends a datagram to the device, or counts it as dropped.
	writeDatagram(content []byte)
	// readDatagram returns the next datagram, if there is one. errIgnored means that more may follow.
	readDatagram() ([]byte, error)
	// countKernelDrops returns the number of datagrams dropped because the kernel's receive buffer was full.
	countKernelDrops() uint64
}

var (
	errWouldBlock = errors.New("the call would wait")
	errIgnored    = errors.New("the datagram was ignored")
)

// datagramPort is a simulated UDP port.
type datagramPort struct {
	datagramDevice
	gateway             *Gateway
	address             netip.AddrPort
	multicastGroup      netip.Addr // the multicast group that the port has joined, if any
	destination         netip.AddrPort
	repliesToLastSender bool // destination is the last sender to the port
}

func (g *Gateway) addDatagramPort(spec UDP, d datagramDevice) {
	g.datagramPorts = append(g.datagramPorts, &datagramPort{d, g, netip.AddrPortFrom(g.address, spec.Port), spec.Join, spec.To, !spec.To.IsValid()})
}

// findDatagramPort returns the port that receives datagrams sent to the address to, or nil.
func (g *Gateway) findDatagramPort(destination netip.AddrPort) *datagramPort {
	for _, p := range g.datagramPorts {
		if destination == p.address || destination == netip.AddrPortFrom(p.multicastGroup, p.address.Port()) {
			return p
		}
	}
	return nil
}

func (g *Gateway) dispatchDatagram(m *federate.BaseMsg) {
	p := g.findDatagramPort(m.RecvSockAddr)
	if p == nil {
		g.Stats.Dropped++
		g.rejectMessage(m, federate.MsgRefuse)
		return
	}
	if p.repliesToLastSender && m.SendSockAddr.IsValid() {
		p.destination = m.SendSockAddr
	}
	p.writeDatagram(m.MsgContent)
}

func (p *datagramPort) poll() {
	for i := 0; i < maxBurstSize && p.gateway.sendBudget > 0; i++ {
		switch content, err := p.readDatagram(); {
		case err == nil:
			p.forwardDatagram(content)
		case errors.Is(err, errWouldBlock):
			return
		case !errors.Is(err, errIgnored):
			p.gateway.recordError(err)
			return
		}
	}
}

func (p *datagramPort) forwardDatagram(content []byte) {
	g := p.gateway
	if !p.destination.IsValid() || len(content) > simnet.MaxDatagramBytes {
		g.Stats.Dropped++
		return
	}
	m := federate.BaseMsg{SendSockAddr: p.address, RecvSockAddr: p.destination, MsgContent: content}
	if p.destination.Addr().IsMulticast() {
		m.CommType = federate.Multicast
	}
	g.Stats.BytesIn += uint64(len(content))
	g.sendMessage(m)
}

// udpSocket is a real UDP socket that exchanges datagrams only with its peers.
type udpSocket struct {
	descriptor
	gateway *Gateway
	peers   Peers
	targets []netip.AddrPort // the peers, with the port that each last sent from
}

func (g *Gateway) openUDP(spec UDP) error {
	fd, err := listenUDP(spec.Listen)
	g.addDatagramPort(spec, &udpSocket{fd, g, spec.Peers, slices.Clone(spec.Peers)})
	return g.trackDescriptor("UDP "+spec.Listen.String(), fd, err)
}

func (u *udpSocket) writeDatagram(content []byte) {
	for _, target := range u.targets {
		if target.Port() != 0 && u.sendTo(content, target) == nil {
			u.gateway.Stats.BytesOut += uint64(len(content))
		} else {
			u.gateway.Stats.Dropped++
		}
	}
}

func (u *udpSocket) readDatagram() ([]byte, error) {
	n, from, err := u.receiveFrom(u.gateway.buffer[:])
	if err != nil {
		return nil, err
	}
	i := u.peers.findIndex(from)
	if i < 0 {
		u.gateway.Stats.RejectedPeers++
		return nil, errIgnored
	}
	u.targets[i] = from
	return u.gateway.buffer[:n], nil
}
