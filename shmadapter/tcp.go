package shmadapter

import (
	"encoding/binary"
	"syscall"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// stream is the state that only TCP sockets have. Messages arrive once and in
// order, so there are no sequence numbers.
type stream struct {
	connectState
	acceptQueue    []*socket // a listener's connections that await accept
	acceptCapacity int       // the maximum length of acceptQueue

	sent, sendLimit    uint64
	unread, unreported int64
}

func (s *socket) getConnectionKey() connectionKey {
	return connectionKey{s.local.Port(), s.host.resolveAddress(s.peer)}
}

func (s *socket) newSegment(kind federate.MsgType, content []byte) federate.BaseMsg {
	return federate.BaseMsg{
		SendSockAddr: s.getSourceAddress(), RecvSockAddr: s.host.resolveAddress(s.peer),
		MsgType: kind, CommType: federate.TCP, MsgContent: content,
	}
}

func (s *socket) sendToPeer(kind federate.MsgType, content []byte) {
	s.host.router.route(s.newSegment(kind, content))
}

func (s *socket) markEstablished() {
	s.host.connections[s.getConnectionKey()] = s
	s.growSendWindow(bufferBytes)
	s.updateFlags(isConnected, isConnecting)
}

func (s *socket) growSendWindow(byteCount uint64) {
	s.sendLimit += byteCount
	s.slot.sendLimit = s.sendLimit
	s.notifyReady(writing)
}

func (s *socket) sendSegment(content []byte) bool {
	s.sent += uint64(len(content))
	if s.sent > s.sendLimit || !s.hasAnyFlag(isConnected) || s.hasAnyFlag(isWriteShut) {
		return false
	}
	s.sendToPeer(federate.MsgData, content)
	return true
}

// handleConsumed records that the program has read n bytes, and reports whether n is valid.
func (s *socket) handleConsumed(n int64) bool {
	if n < 0 || n > s.unread {
		return false
	}
	s.unread -= n
	s.unreported += n
	if s.unreported >= simnet.WindowStep && s.hasAnyFlag(isConnected) && !s.hasAnyFlag(hasEOF) {
		s.sendToPeer(federate.MsgWindow, binary.BigEndian.AppendUint32(s.host.router.scratch[:0], uint32(s.unreported)))
		s.unreported = 0
	}
	return true
}

func (s *socket) shutdownWrite() {
	if s.hasAnyFlag(isStream) && s.hasAnyFlag(isConnected) && !s.hasAnyFlag(isWriteShut) {
		s.sendToPeer(federate.MsgClose, nil)
	}
	s.updateFlags(isWriteShut, 0)
	if s.hasAnyFlag(hasEOF) {
		s.detach()
	}
}

// closeStream is the TCP part of close. What the peer sends afterwards is answered with a reset.
func (s *socket) closeStream() {
	abortive := !s.hasDescriptor || s.unread > 0 || s.options[optLinger] == 1
	switch {
	case s.hasAnyFlag(isListening):
		s.stopListening()
	case s.hasAnyFlag(isConnected) && abortive:
		s.sendToPeer(federate.MsgReset, nil)
	default:
		s.shutdownWrite()
	}
	s.detach()
}

// detach takes the socket off the network. What it has received stays readable.
func (s *socket) detach() {
	if s.hasAnyFlag(isConnecting) {
		s.host.router.connecting = removeItem(s.host.router.connecting, s)
	}
	if s.hasAnyFlag(isConnected | isConnecting) {
		delete(s.host.connections, s.getConnectionKey())
	}
	s.updateFlags(0, isConnected|isConnecting)
}

func (s *socket) failConnection(err syscall.Errno) {
	s.detach()
	s.updateFlags(isReadShut|isWriteShut, 0)
	s.setError(err)
}

func (h *host) submitSegment(m *federate.BaseMsg) {
	s := h.connections[connectionKey{m.RecvSockAddr.Port(), m.SendSockAddr}]
	switch {
	case m.MsgType == federate.MsgConnect:
		h.handleConnect(m, s)
	case s == nil && (m.MsgType == federate.MsgData || m.MsgType == federate.MsgAccept):
		h.router.queueReject(m, federate.MsgReset)
	case s == nil:
	case s.hasAnyFlag(isConnecting):
		s.handleConnectReply(m.MsgType)
	case !s.submitSegment(m):
		h.router.counts.rejected.Add(1)
		s.abort()
	}
}

// submitSegment reports whether the peer followed the protocol.
func (s *socket) submitSegment(m *federate.BaseMsg) bool {
	switch m.MsgType {
	case federate.MsgData:
		return s.submitData(m.MsgContent)
	case federate.MsgWindow:
		return len(m.MsgContent) == 4 && s.handleWindowUpdate(uint64(binary.BigEndian.Uint32(m.MsgContent)))
	case federate.MsgClose:
		s.updateFlags(hasEOF|isReadShut, 0)
		if s.hasAnyFlag(isWriteShut) {
			s.detach()
		}
	case federate.MsgReset:
		s.reset()
	}
	return true
}

func (s *socket) submitData(content []byte) bool {
	switch {
	case s.hasAnyFlag(hasEOF) || s.unread+int64(len(content)) > bufferBytes:
		return false
	case s.hasAnyFlag(isReadShut) && s.hasAnyFlag(isWriteShut):
		s.abort()
	default:
		s.unread += int64(len(content))
		s.appendReceived(content)
	}
	return true
}

func (s *socket) handleWindowUpdate(n uint64) bool {
	if s.sendLimit+n > s.sent+bufferBytes {
		return false
	}
	s.growSendWindow(n)
	return true
}

// abort resets both ends, in answer to a message.
func (s *socket) abort() {
	s.host.router.queueReply(s.newSegment(federate.MsgReset, nil))
	s.reset()
}

func (s *socket) reset() {
	if s.hasAnyFlag(hasEOF) {
		s.failConnection(syscall.EPIPE)
	} else {
		s.failConnection(syscall.ECONNRESET)
	}
}
