package shmadapter

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/shm"
)

func encodeRequests(requests ...request) (b []byte) {
	for _, r := range requests {
		b = append(append(b, asBytes(&r)...), make([]byte, r.length)...)
	}
	return b
}

// serveAllTurns serves a program until its request ring is empty, and delivers the messages that it sends to
// itself.
func serveAllTurns(p *program, guest *shm.Conn) (err error) {
	var inFlight []federate.BaseMsg
	p.router.sendMsg = func(_ string, m *federate.BaseMsg) { inFlight = append(inFlight, *m) }
	for replies := make([]byte, linkBytes); err == nil && p.link.conn.IsReadable(); _, _ = guest.Read(replies) {
		if err = p.enterOnStep(); err == nil {
			err = p.serveRequests()
		}
		arriving := inFlight
		inFlight = nil
		for _, m := range arriving {
			p.router.submitRecvMsg(&m, true)
		}
		p.router.advance(p.router.now + ms)
	}
	return err
}

func FuzzRequestsAreServedOrRejectedWithoutLeaks(f *testing.F) {
	own, group, wait := toEndpoint(netip.MustParseAddrPort("127.0.1.1:7")), toEndpoint(netip.MustParseAddrPort("239.1.1.1:7")), request{op: opWait}
	f.Add(encodeRequests(request{op: opSocket}, request{op: opBind, to: own}, request{op: opJoin, to: group}, request{op: opSend, to: own, length: 3}, wait,
		request{op: opSetOption, option: optReceiveBuffer, value: 1}, request{op: opSend, to: group, length: 3}, wait, request{op: opConsumed, value: 3}))
	f.Add(encodeRequests(request{op: opSocket, value: 1}, request{op: opBind, to: own}, request{op: opListen, value: 1}, request{op: opSocket, value: 1},
		request{op: opConnect, socket: 1, to: own}, wait, wait, wait, request{op: opAccept}, request{op: opSend, socket: 1, length: 3}, wait,
		request{op: opConsumed, socket: 2, value: 3}, request{op: opShutdown, socket: 2, value: 2}, wait, request{op: opClose, socket: 1}, wait))
	f.Fuzz(func(t *testing.T, written []byte) {
		a, err := New(newTwoProgramNetwork(), "A", testLibrary)
		if err != nil {
			t.Fatal(err)
		}
		defer a.Close()
		p := a.programs[0]
		guest, _ := shm.NewClientConn(p.link.segments[0])
		_, _ = guest.Write(written)
		if err := serveAllTurns(p, guest); err != nil && !errors.Is(err, errCorruptMemory) {
			t.Error(err)
		}
		p.cleanUpAfterExit()
		if h := p.host; len(h.ports)+len(h.connections)+len(h.memberCounts)+len(a.router.connecting) != 0 || len(removeItem(p.sockets, nil)) != 0 {
			t.Errorf("the program leaked %+v, %v and %v", h, a.router.connecting, p.sockets)
		}
	})
}
