package shmadapter

import (
	"errors"
	"math"
	"slices"
	"syscall"
	"time"
)

const never = time.Duration(math.MaxInt64)

// program is the adapter's side of one piece of equipment. It runs in turns:
// from a reply to its wait, until its next wait or its exit.
type program struct {
	Program
	link    link
	router  *router
	host    *host
	sockets []*socket // by index, nil where free

	changed   []uint16 // the sockets with events since the last reply
	isChanged [socketLimit]bool
	polling   bool // the program waits on an epoll set

	running    bool
	turn       uint64
	wakeTime   time.Duration // the time of the next turn
	exited     bool
	pendingErr error // detected between turns, and reported at the next turn

	sendBudget        int64
	budgetRenewalTime time.Duration
}

// newProgram returns a program in its first turn, which ends as soon as it has loaded the library.
func newProgram(spec Program, r *router, library Library) (*program, error) {
	p := &program{Program: spec, router: r, host: r.getOrAddHost(spec.Address), running: true, turn: 1}
	if err := p.link.open(spec.Name); err != nil {
		return nil, errors.Join(err, p.link.close())
	}
	p.initTable(library)
	return p, nil
}

// enterOnStep starts a turn.
func (p *program) enterOnStep() error {
	if p.pendingErr != nil {
		return p.pendingErr
	}
	if r := p.router; r.now >= p.budgetRenewalTime {
		p.sendBudget, p.budgetRenewalTime = r.sendBudget, r.now+r.network.Latency
	}
	p.running, p.polling = true, false
	p.turn++
	return p.sendReply(reply{})
}

func (p *program) sendReply(r reply) error {
	r.now, r.sendBudget, r.budgetRenewalTime = p.router.now, p.sendBudget, p.budgetRenewalTime
	if p.router.hasEnded() {
		r.ended = 1
	}
	p.publishChanged()
	return p.link.writeReply(&r)
}

func (p *program) publishChanged() {
	p.link.table.changedCount = uint32(copy(p.link.table.changed[:], p.changed))
	for _, i := range p.changed {
		p.isChanged[i] = false
	}
	p.changed = p.changed[:0]
}

// serveRequests handles the pending requests, up to the end of the turn.
func (p *program) serveRequests() error {
	// A process that has finished writes no more, so this must be read first.
	finished := p.link.finished.Load()
	for range linkBytes { // more than the ring holds, yet bounded whatever the process does
		r, content, err := p.link.readRequest()
		switch {
		case err != nil:
			return err
		case r == nil && finished:
			p.cleanUpAfterExit()
			return nil
		case r == nil:
			return nil
		case r.op == opWait && !finished:
			p.running, p.wakeTime, p.polling = false, time.Duration(r.value), r.option != 0
			return p.link.getFailure()
		}
		if err := p.handleRequest(r, content); err != nil {
			return err
		}
	}
	return nil
}

// cleanUpAfterExit closes the sockets of a program that has finished, as the kernel would.
func (p *program) cleanUpAfterExit() {
	for _, s := range p.sockets {
		if s != nil && s.hasDescriptor {
			s.close()
		}
	}
	p.running, p.exited, p.wakeTime = false, true, never
}

func (p *program) handleRequest(r *request, content []byte) error {
	switch r.op {
	case opWait:
		return nil
	case opFlush:
		return p.sendReply(reply{})
	case opSocket:
		return p.sendReply(p.openSocket(r.value != 0))
	}
	if int(r.socket) >= len(p.sockets) || p.sockets[r.socket] == nil || !p.sockets[r.socket].hasDescriptor {
		return errCorruptMemory
	}
	s := p.sockets[r.socket]
	if r.op < opWait {
		return s.handleAsyncRequest(r, content)
	}
	response, err := s.handleSyncRequest(r)
	if err != nil {
		return err
	}
	return p.sendReply(response)
}

func (p *program) openSocket(stream bool) reply {
	s := p.newSocket(stream)
	if s == nil {
		return makeErrnoReply(syscall.EMFILE)
	}
	s.hasDescriptor = true
	return reply{result: int32(s.index)}
}

// allocateSocketIndex returns the lowest free index, so that few of the table's pages are ever touched, or -1.
func (p *program) allocateSocketIndex() int {
	if i := slices.Index(p.sockets, nil); i >= 0 || len(p.sockets) == socketLimit {
		return i
	}
	p.sockets = append(p.sockets, nil)
	return len(p.sockets) - 1
}

// chargeSendBudget reports whether the program may send a message of that size. The last
// message within a send budget may exceed it.
func (p *program) chargeSendBudget(size int) bool {
	allowed := p.sendBudget > 0
	p.sendBudget -= int64(size) + messageOverhead
	return allowed
}

// wake makes the program due at once.
func (p *program) wake() { p.wakeTime = 0 }

func (p *program) markCorrupt() {
	p.pendingErr = errCorruptMemory
	p.wake()
}

func makeErrnoReply(err syscall.Errno) reply { return reply{result: -int32(err)} }
