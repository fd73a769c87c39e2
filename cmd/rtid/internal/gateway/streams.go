package gateway

import (
	"net/netip"
	"slices"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// maxConnections bounds a gateway's TCP connections. Further connections are refused, or stay in the listen backlog.
const maxConnections = 256

// streamTable is the TCP side of a gateway.
type streamTable struct {
	*Gateway
	backends             map[uint16]tcpBackend
	listeners            []listener
	all                  []*stream
	byKey                map[connectionKey]*stream
	ephemeralPortCounter int // selects the port for the next connection from a device
}

// connectionKey identifies a simulated connection by the gateway's port and the peer's address.
type connectionKey struct {
	port uint16
	peer netip.AddrPort
}

// A tcpBackend is the real endpoint behind a simulated TCP port.
type tcpBackend interface {
	// connect gives s its descriptor, which may still be connecting.
	connect(s *stream) error
}

type socketBackend netip.AddrPort

func (t socketBackend) connect(s *stream) (err error) {
	s.fd, err = dialTCP(netip.AddrPort(t))
	return err
}

type listener struct {
	TCP
	fd descriptor
}

func (g *Gateway) openTCP(spec TCP) error {
	if spec.Connect.IsValid() {
		g.streams.backends[spec.Port] = socketBackend(spec.Connect)
		return nil
	}
	fd, err := listenTCP(spec.Listen)
	g.streams.listeners = append(g.streams.listeners, listener{spec, fd})
	return g.trackDescriptor("TCP "+spec.Listen.String(), fd, err)
}

func (t *streamTable) dispatchSegment(m *federate.BaseMsg) {
	key := connectionKey{m.RecvSockAddr.Port(), m.SendSockAddr}
	switch s := t.byKey[key]; {
	case !key.peer.IsValid():
	case m.MsgType == federate.MsgConnect && (s == nil || s.peerEOF):
		t.handleConnect(m, key, s)
	case s != nil:
		s.handleSegment(m)
	case m.MsgType == federate.MsgData || m.MsgType == federate.MsgAccept:
		t.rejectMessage(m, federate.MsgReset)
	}
}

// handleConnect handles a program's connect request, which may replace old, a connection that the program has closed.
func (t *streamTable) handleConnect(m *federate.BaseMsg, key connectionKey, old *stream) {
	if old != nil {
		old.closeAndRemove()
	}
	s, backend := t.newStream(key, awaitingDevice), t.backends[key.port]
	if backend == nil || len(t.byKey) >= maxConnections || backend.connect(s) != nil {
		t.rejectMessage(m, federate.MsgRefuse)
		return
	}
	t.addStream(s)
	s.checkDeviceConnection()
}

func (t *streamTable) poll() {
	for _, l := range t.listeners {
		for i := 0; i < maxBurstSize && len(t.byKey) < maxConnections && t.acceptConnection(l); {
			i++
		}
	}
	for _, s := range t.all {
		if !s.closed {
			s.poll()
		}
	}
	t.all = slices.DeleteFunc(t.all, func(s *stream) bool { return s.closed })
}

// acceptConnection reports whether a connection was pending.
func (t *streamTable) acceptConnection(l listener) bool {
	fd, from, err := l.fd.accept()
	switch {
	case err != nil:
		return false
	case l.Peers.findIndex(from) < 0:
		t.Stats.RejectedPeers++
		fd.resetOnClose()
		fd.close()
	default:
		s := t.newStream(t.allocateKey(l.To), awaitingProgram)
		s.fd = fd
		t.addStream(s)
	}
	return true
}

// allocateKey assigns ephemeral ports round-robin, so that a port is not reused while old messages may refer to it.
func (t *streamTable) allocateKey(peer netip.AddrPort) connectionKey {
	for {
		key := connectionKey{uint16(simnet.FirstEphemeralPort + t.ephemeralPortCounter%simnet.EphemeralPortCount), peer}
		t.ephemeralPortCounter++
		if t.byKey[key] == nil {
			return key
		}
	}
}

func (t *streamTable) newStream(key connectionKey, state streamState) *stream {
	return &stream{outputBuffer: outputBuffer{gateway: t.Gateway}, key: key, state: state, sendWindow: simnet.WindowBytes}
}

func (t *streamTable) addStream(s *stream) { t.all, t.byKey[s.key] = append(t.all, s), s }
