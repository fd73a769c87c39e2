package shmadapter

import (
	"encoding/binary"
	"net/netip"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/internal/transport/shm"
)

// This file is the Go view of c/layout.h, which explains it. A test checks that the two match.

const (
	layoutVersion   = 3
	linkBytes       = 128 << 10
	bufferBytes     = simnet.WindowBytes
	socketLimit     = 1024
	datagramLimit   = simnet.MaxDatagramBytes
	messageOverhead = simnet.MessageOverhead
)

type op uint16

const (
	opSend op = iota + 1
	opConsumed
	opClose
	opWatch
	opWait
	opFlush
	opSocket
	opBind
	opListen
	opAccept
	opConnect
	opDisconnect
	opShutdown
	opLocalName
	opPeerName
	opTakeError
	opSetOption
	opJoin
	opLeave
)

// direction is a bit set of reading and writing.
type direction int64

const (
	reading direction = 1 << iota
	writing
)

type endpoint struct {
	address      uint32
	port, length uint16
}

type datagram struct {
	from, to    endpoint
	arrivalTime time.Duration
}

type request struct {
	op                     op
	option, socket, length uint16
	to                     endpoint
	value                  int64
}

type reply struct {
	now               time.Duration
	sendBudget        int64
	budgetRenewalTime time.Duration
	name              endpoint
	result            int32
	ended             uint32
}

type flags uint32

const (
	isStream flags = 1 << iota
	isListening
	isConnecting
	isConnected
	isReadShut
	isWriteShut
	hasError
	hasPendingConnection
	hasEOF
)

const (
	optReuseAddress = iota
	optReusePort
	optBroadcast
	optReceiveBuffer
	optReceiveTimeout
	optSendTimeout
	optLinger // the linger time in seconds plus one, or zero when disabled
	optMulticastLoop
	optMulticastAll
	optMulticastTTL
	optSendBuffer
	optMulticastInterface
	optPriority
	optTOS
	optTTL
	optNoDelay
	optQuickAck
	optKeepAlive
	optKeepIdle
	optKeepInterval
	optKeepCount
	optUserTimeout
	optionCount
)

type options [optionCount]int64

type slot struct {
	received    shm.ProducerCursors
	sent        uint64
	nonblocking uint16
	polled      uint16
	flags       flags
	sendLimit   uint64
	options     options
	eventCount  uint32
	_           [52]byte
}

const (
	phaseAbsent = iota
	phaseStarting
	phaseInStep
	phaseAfterStep
)

type table struct {
	version            uint32
	phase              atomic.Uint32
	epoch              int64
	tick, period       time.Duration
	broadcasts         [4]uint32
	failed             atomic.Uint32
	failure            [508]byte
	seed               uint64
	address, handshake uint32
	runningThread      atomic.Uint32
	hostName           [68]byte
	libraryDirectory   [4096]byte
	hosts              [128 << 10]byte
	changedCount       uint32
	changed            [socketLimit]uint16
	_                  [1396]byte
	slots              [socketLimit]slot
	buffers            [socketLimit][bufferBytes]byte
}

func asBytes[T datagram | request | reply](record *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(record)), unsafe.Sizeof(*record))
}

func addressToUint32(address netip.Addr) uint32 {
	b := address.As4()
	return binary.BigEndian.Uint32(b[:])
}

func uint32ToAddress(number uint32) netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], number)
	return netip.AddrFrom4(b)
}

func toEndpoint(name netip.AddrPort) endpoint {
	return endpoint{address: addressToUint32(name.Addr()), port: name.Port()}
}

func (e endpoint) toAddrPort() netip.AddrPort {
	return netip.AddrPortFrom(uint32ToAddress(e.address), e.port)
}
