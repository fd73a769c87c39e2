package simtest

import (
	"errors"
	"fmt"
	"testing/synctest"
)

// connection moves batches between a client and a server.
type connection struct {
	sim   *simulation
	name  string
	sides [2]side      // the client's, then the server's
	path  *networkPath // nil within a host
}

type side struct {
	Endpoint
	port
	pendingBatch             []byte // from the port, and not taken yet
	sentCount, receivedCount int    // batches
	isClosed                 bool
}

// port is a side's non-blocking access to a transport.
type port interface {
	isWritable() bool
	putBatch(batch []byte)
	// getBatch returns nil if no batch has arrived.
	getBatch() ([]byte, error)
	closeWithCause(cause error)
}

var errSimulationEnded = errors.New("the simulation is over")

// connectEndpoints joins two endpoints, by a resumable stream if they are on different hosts.
func (w *simulation) connectEndpoints(name string, client, server Endpoint, remote bool) *connection {
	c := &connection{sim: w, name: name, sides: [2]side{{Endpoint: client}, {Endpoint: server}}}
	if remote {
		c.path = newNetworkPath(w)
		c.sides[0].port, c.sides[1].port = c.path.client, c.path.server
	} else {
		up, down := &pipe{}, &pipe{}
		c.sides[0].port, c.sides[1].port = localPort{up, down}, localPort{down, up}
	}
	for i := range c.sides {
		w.addTask(func() bool { return c.sendBatch(&c.sides[i]) })
		w.addTask(func() bool { return c.receiveBatch(&c.sides[i]) })
	}
	w.connections = append(w.connections, c)
	return c
}

func (c *connection) sendBatch(s *side) bool {
	if s.isClosed || !s.isWritable() {
		return false
	}
	if batch := s.Output(); len(batch) > 0 {
		s.sentCount++
		s.putBatch(batch)
	} else if cause := s.Ended(); cause != nil {
		s.closeSide(cause)
	} else {
		return false
	}
	synctest.Wait()
	return true
}

func (c *connection) receiveBatch(s *side) (moved bool) {
	if s.isClosed {
		return false
	}
	if s.pendingBatch == nil {
		var err error
		if s.pendingBatch, err = s.getBatch(); err != nil {
			s.closeSide(err)
		} else if s.pendingBatch == nil {
			return false
		}
		moved = true
		synctest.Wait()
	}
	if s.pendingBatch == nil || !s.Input(s.pendingBatch) {
		return moved
	}
	synctest.Wait()
	c.sim.traceBatch(s.pendingBatch)
	s.pendingBatch, s.receivedCount = nil, s.receivedCount+1
	return true
}

func (s *side) closeSide(cause error) {
	s.isClosed = true
	s.closeWithCause(cause)
	s.End(cause)
}

func (c *connection) close() {
	for i := range c.sides {
		if s := &c.sides[i]; !s.isClosed {
			s.closeSide(errSimulationEnded)
		}
	}
}

// isActive reports whether a batch is in flight, the path is partitioned, or only one side has closed.
func (c *connection) isActive() bool {
	a, b := &c.sides[0], &c.sides[1]
	if a.isClosed || b.isClosed {
		return a.isClosed != b.isClosed
	}
	return a.sentCount != b.receivedCount || b.sentCount != a.receivedCount || c.path != nil && c.path.isPartitioned()
}

func (c *connection) String() string {
	a, b := &c.sides[0], &c.sides[1]
	return fmt.Sprintf("%s: the server took %d batches of %d, the client %d of %d; ended: %t, %t", c.name, b.receivedCount, a.sentCount, a.receivedCount, b.sentCount, b.isClosed, a.isClosed)
}

// pipe holds one batch.
type pipe struct {
	batch []byte
	err   error
}

type localPort struct{ out, in *pipe }

func (p localPort) isWritable() bool           { return p.out.batch == nil }
func (p localPort) putBatch(batch []byte)      { p.out.batch = batch }
func (p localPort) closeWithCause(cause error) { p.out.err = cause }

func (p localPort) getBatch() (batch []byte, err error) {
	batch, p.in.batch = p.in.batch, nil
	if batch == nil {
		return nil, p.in.err
	}
	return batch, nil
}
