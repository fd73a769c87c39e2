// Package simnet holds the parameters of the simulated network, on which adapters and gateways must agree.
package simnet

import (
	"time"

	"github.com/rtid/rtid/proto/basemsg"
)

const (
	// MaxDatagramBytes is the maximum UDP payload over IPv4.
	MaxDatagramBytes = 65507

	// WindowBytes is the initial send window of each side of a TCP connection.
	// WindowStep is how many bytes the receiver reads before it sends a window update.
	WindowBytes = 256 << 10
	WindowStep  = WindowBytes / 4

	// An unanswered connection request is retried after 1 s, 2 s, 4 s and so on, as on Linux.
	InitialRetryTimeout = time.Second
	MaxConnectAttempts  = 7

	// Linux's default range of ephemeral ports.
	FirstEphemeralPort = 32768
	EphemeralPortCount = 60999 - FirstEphemeralPort + 1

	// A program or gateway may send SendQuotaBytes in each interval of one latency, which keeps it
	// within the RTI's quota. Each message counts as its length plus MessageOverhead.
	SendQuotaBytes  = 4 << 20
	MessageOverhead = 512
)

// NewRejection returns the response to a message that no socket accepts.
func NewRejection(m *basemsg.Msg, kind basemsg.MsgType) basemsg.Msg {
	return basemsg.Msg{SendSockAddr: m.RecvSockAddr, RecvSockAddr: m.SendSockAddr, MsgType: kind, CommType: m.CommType}
}
