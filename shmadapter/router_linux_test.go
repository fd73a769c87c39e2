package shmadapter

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/simnet"
)

// generator makes requests and messages from so few values that they often match.
type generator struct{ *rand.Rand }

func pick[T any](c generator, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c generator) pickAddress() netip.AddrPort {
	address := pick(c, "127.0.1.1", "127.0.1.1", "127.0.1.1", "127.0.2.1", "0.0.0.0", "127.0.0.1", "127.0.1.255", "239.1.1.1")
	return netip.AddrPortFrom(netip.MustParseAddr(address), pick[uint16](c, 0, 7, 7, 8, simnet.FirstEphemeralPort))
}

func (c generator) pickContent() []byte { return make([]byte, pick(c, 0, 1, 4, datagramLimit)) }

func (c generator) pickRequest() *request {
	likely := pick(c, opSocket, opBind, opListen, opConnect, opAccept, opSend)
	return &request{
		op: pick(c, likely, op(c.IntN(int(opLeave)+2))), option: uint16(c.IntN(optionCount + 1)),
		socket: pick(c, uint16(c.IntN(6)), uint16(c.IntN(6)), socketLimit), to: toEndpoint(c.pickAddress()),
		value: pick(c, 0, 1, 1, 2, 3, -1, int64(never)),
	}
}

func (c generator) pickMessage() *federate.BaseMsg {
	return &federate.BaseMsg{
		SendSockAddr: c.pickAddress(), RecvSockAddr: c.pickAddress(), MsgContent: c.pickContent(),
		MsgType: federate.MsgType(c.IntN(8)), CommType: pick(c, federate.UDP, federate.Broadcast, federate.TCP, federate.TCP),
	}
}

// Neither a program nor a federate is trusted: no input may crash the adapter or leak resources after the program exits.
func TestRandomRequestsAndMessagesDoNotLeak(t *testing.T) {
	accepted := 0
	for seed := range uint64(300) {
		a, err := New(newTwoProgramNetwork(), "A", testLibrary)
		if err != nil {
			t.Fatal(err)
		}
		c, r, p := generator{rand.New(rand.NewPCG(seed, 0))}, a.router, a.programs[0]
		var inFlight []federate.BaseMsg
		r.sendMsg = func(_ string, m *federate.BaseMsg) { inFlight = append(inFlight, *m) }
		for range 100 {
			p.sendBudget = r.sendBudget
			for range 8 {
				_ = p.handleRequest(c.pickRequest(), c.pickContent())
			}
			for _, m := range append(inFlight, *c.pickMessage()) {
				if m.MsgType == federate.MsgAccept && m.EventTime > 0 {
					accepted++
				}
				r.submitRecvMsg(&m, c.IntN(2) == 0)
			}
			inFlight = nil
			r.advance(r.now + pick(c, ms, 20*time.Second))
		}
		p.cleanUpAfterExit()
		if h := p.host; len(h.ports)+len(h.connections)+len(h.memberCounts)+len(r.connecting) != 0 || len(removeItem(p.sockets, nil)) != 0 {
			t.Errorf("seed %d leaked %+v, %v and %v", seed, h, r.connecting, p.sockets)
		}
		if err := a.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if accepted == 0 {
		t.Error("no connection was ever made, so little was tested")
	}
}
