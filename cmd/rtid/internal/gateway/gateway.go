package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/realtime"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/timesync"
)

// maxBurstSize bounds the datagrams or connections that one port accepts in a step, so that a flood cannot stall time advance.
const maxBurstSize = 256

// Gateway is an ordinary federate that obtains each grant ahead of the wall clock, and buffers the granted messages
// until they are due. A granted message can no longer be retracted, so no device ever receives a retracted message.
//
// One goroutine does all the work, and never blocks on a device. The kernel's buffers hold what devices send between two steps.
type Gateway struct {
	// Clock and Stats may be read once Run has returned.
	Clock realtime.Clock
	Stats Stats

	address        netip.Addr
	latency, until time.Duration
	datagramPorts  []*datagramPort
	streams        streamTable
	descriptors    []descriptor // of the listening sockets and serial lines
	serialLines    []*serialLine
	drainInterval  time.Duration // in simulated time, for the fastest line

	now, budgetResetTime time.Duration
	sendBudget           int
	pendingMessages      []federate.BaseMsg // granted, but not yet due on the wall clock
	pendingContent       []byte
	sendMsg              func(*federate.BaseMsg) error
	outgoing             federate.BaseMsg
	buffer               [simnet.MaxDatagramBytes + 1]byte
	err                  error // the first failure, which ends the run
}

// Open binds the gateway's sockets and opens its serial lines. Close it after use.
func Open(spec Spec, latency, until time.Duration, pace timesync.Pace) (*Gateway, error) {
	g := &Gateway{address: spec.Address, latency: latency, until: until, drainInterval: until}
	g.Stats.Name, g.Clock.Pace, g.Clock.Period = spec.Name, pace, spec.Period
	g.streams = streamTable{Gateway: g, backends: map[uint16]tcpBackend{}, byKey: map[connectionKey]*stream{}}
	if err := errors.Join(openAll(spec.UDP, g.openUDP), openAll(spec.TCP, g.openTCP), openAll(spec.Serial, g.openSerial)); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func openAll[T any](specs []T, open func(T) error) error {
	for _, spec := range specs {
		if err := open(spec); err != nil {
			return err
		}
	}
	return nil
}

// JoinOption returns the option with which the gateway's federate must join.
func (g *Gateway) JoinOption() federate.Option {
	return federate.WithLookahead(federate.Time(g.latency))
}

// Run passes the start barrier, and forwards traffic until the run ends. Run does not resign f.
func (g *Gateway) Run(ctx context.Context, f *federate.Federate) error {
	g.sendMsg = func(m *federate.BaseMsg) error { return f.SendMsg(ctx, federate.Outer, m) }
	g.err = g.publishAndSubscribe(ctx, f)
	for g.err == nil && g.now < g.until {
		g.recordError(g.advanceTime(ctx, f))
	}
	for _, p := range g.datagramPorts {
		g.Stats.Dropped += p.countKernelDrops()
	}
	return g.err
}

// Close closes the sockets and lines. Call it when Run has returned, or was never called.
func (g *Gateway) Close() {
	for _, s := range g.streams.all {
		s.closeAndRemove()
	}
	for _, fd := range g.descriptors {
		fd.close()
	}
	g.streams.all, g.descriptors = nil, nil
}

// publishAndSubscribe overrides the model's order and transport, as TCP needs.
func (g *Gateway) publishAndSubscribe(ctx context.Context, f *federate.Federate) error {
	class, err := f.Publish(ctx, federate.Outer)
	if err != nil {
		return err
	}
	return errors.Join(f.SetOrder(ctx, class, federate.TimestampOrder), f.SetTransport(ctx, class, federate.Reliable),
		f.SubscribeMsg(ctx, federate.Outer, g.bufferMessage))
}

func (g *Gateway) bufferMessage(m *federate.BaseMsg) {
	if m.RecvSockAddr.Addr() != g.address && (m.CommType == federate.TCP || g.findDatagramPort(m.RecvSockAddr) == nil) {
		return
	}
	start := len(g.pendingContent)
	g.pendingMessages, g.pendingContent = append(g.pendingMessages, *m), append(g.pendingContent, m.MsgContent...)
	g.pendingMessages[len(g.pendingMessages)-1].MsgContent = g.pendingContent[start:]
}

// advanceTime advances to the next step or message. The first step is at one latency, which every gateway is
// granted at the same moment, when the programs have started. The gateways' clocks therefore start together.
func (g *Gateway) advanceTime(ctx context.Context, f *federate.Federate) error {
	step := min(max(g.Clock.NextStep(g.now), g.latency), g.until)
	granted, err := f.NextMessage(ctx, federate.Time(step))
	for errors.Is(err, wire.ErrMalformed) { // another federate's malformed message must not stop the gateway
		granted, err = f.NextMessage(ctx, federate.Time(step))
	}
	if g.Clock.Origin.IsZero() {
		g.Clock.Start()
	}
	previous := g.now
	g.now = granted.Duration()
	if err != nil || g.now < step && len(g.pendingMessages) == 0 {
		return err
	}
	drainErr := g.drainLines(ctx, previous, g.now)
	waitErr := g.Clock.WaitUntil(ctx, g.now)
	if err := cmp.Or(drainErr, waitErr); err != nil {
		return err
	}
	g.Clock.RecordLateness(g.now)
	g.deliverPendingMessages()
	if g.now == step {
		g.pollDevices()
	}
	return nil
}

func (g *Gateway) deliverPendingMessages() {
	for i := range g.pendingMessages {
		if m := &g.pendingMessages[i]; m.CommType == federate.TCP {
			g.streams.dispatchSegment(m)
		} else if m.MsgType == federate.MsgData {
			g.dispatchDatagram(m)
		}
	}
	g.pendingMessages, g.pendingContent = g.pendingMessages[:0], g.pendingContent[:0]
}

func (g *Gateway) pollDevices() {
	if g.now >= g.budgetResetTime {
		g.sendBudget, g.budgetResetTime = simnet.SendQuotaBytes, g.now+g.latency
	}
	for _, p := range g.datagramPorts {
		p.poll()
	}
	g.streams.poll()
}

// sendMessage drops a message that would arrive after the run's end.
func (g *Gateway) sendMessage(m federate.BaseMsg) {
	if g.err == nil && g.now+g.latency <= g.until {
		g.sendBudget -= len(m.MsgContent) + simnet.MessageOverhead
		g.outgoing = m
		g.recordError(g.sendMsg(&g.outgoing))
	}
}

// rejectMessage replies to a message for which there is no port or connection.
func (g *Gateway) rejectMessage(m *federate.BaseMsg, kind federate.MsgType) {
	if m.SendSockAddr.IsValid() {
		g.sendMessage(simnet.NewRejection(m, kind))
	}
}

func (g *Gateway) recordError(err error) {
	if g.err == nil {
		g.err = err
	}
}

// trackDescriptor registers fd for Close, or wraps err, the error from opening fd, with description.
func (g *Gateway) trackDescriptor(description any, fd descriptor, err error) error {
	if err != nil {
		return fmt.Errorf("%v: %w", description, err)
	}
	g.descriptors = append(g.descriptors, fd)
	return nil
}
