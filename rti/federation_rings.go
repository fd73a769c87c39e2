package rti

import (
	"crypto/rand"
	"errors"
	"net"
	"slices"

	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/shm"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const (
	// ringBytes is the capacity of each ring. Longer messages pass through in pieces.
	ringBytes = 256 << 10
	// A federation's first few federates get larger rings, which raise throughput
	// by a tenth. Large rings for all federates would cost too much memory.
	maxLargeRings  = 8
	largeRingBytes = 1 << 20
	// readsPerRing is the number of readRing calls that empty a full ring.
	readsPerRing = 4
)

// RingGroup is a group of users whose federates get rings. The zero value restricts rings to the server's own user.
type RingGroup = shm.Group

// LookupRingGroup finds a group by name or number. This process must be in it, or be root.
func LookupRingGroup(name string) (RingGroup, error) { return shm.LookupGroup(name) }

// rings is a federate's shared memory, from the offer on.
type rings struct {
	segment  *shm.Segment
	capacity int
	conn     *shm.Conn
	listener *net.UnixListener
	isActive bool
	poller   *poller
	spinner  shm.Spinner
}

func (r *rings) Write(events []byte) (int, error) {
	r.poller.writtenRingCount++
	r.poller.spinner = &r.spinner
	return r.conn.Write(events)
}

func (m *joinedFederate) isOnRings() bool { return m.rings != nil && m.rings.isActive }

// offerRings creates a federate's rings, and opens a socket from which the federate can fetch them.
func (m *joinedFederate) offerRings() (ticket string, err error) {
	if m.session.isFedPro {
		return "", errors.New("the Federate Protocol has no rings")
	}
	if m.rings != nil {
		return "", errors.New("rings were already offered")
	}
	r, ticket := &rings{capacity: ringBytes}, rand.Text()
	if len(m.federation.federates) <= maxLargeRings {
		r.capacity = largeRingBytes
	}
	if r.segment, err = shm.NewSegment("rtid-rings", shm.SegmentSize(r.capacity)); err != nil {
		return "", err
	}
	if r.conn, err = shm.NewServerConn(r.segment); err == nil {
		r.listener, err = shm.Listen(ticket)
	}
	if err != nil {
		return "", errors.Join(err, r.segment.Close())
	}
	if err := m.federation.addToPoller(m); err != nil {
		return "", errors.Join(err, r.listener.Close(), r.segment.Close())
	}
	m.rings, r.poller = r, m.federation.poller
	m.federation.server.goroutines.Go(func() { m.sendRingDescriptors(r) })
	return ticket, nil
}

// sendRingDescriptors sends the file descriptors of r to the first authorized peer that connects.
func (m *joinedFederate) sendRingDescriptors(r *rings) {
	defer r.listener.Close()
	for isSent := false; !isSent; {
		conn, err := r.listener.AcceptUnix()
		if err != nil {
			return
		}
		m.federation.updateAndFlush(func() {
			isSent = m.rings != r || shm.SendSegments(conn, m.federation.server.config.RingGroup, r.segment, m.federation.poller.doorbell) == nil
		})
		_ = conn.Close()
	}
}

func (m *joinedFederate) chooseTransport(choice *pb.ChooseCarrier) error {
	switch {
	case m.isOnRings():
		return errors.New("the federate is already on rings")
	case choice.Rings && m.rings == nil:
		return errors.New("no rings were offered")
	case choice.Rings:
		return nil
	}
	m.releaseRings()
	err := validate.Text("reason", choice.WhyNotRings)
	if err == nil {
		m.federation.execution.SetTransport(m.federate, m.session.getTransportName(), choice.WhyNotRings)
	}
	return err
}

// moveToRings sends all output so far on the stream, and what follows on the ring.
func (m *joinedFederate) moveToRings() {
	if m.rings.isActive {
		return
	}
	m.forceOutput()
	m.transport, m.rings.isActive = m.rings, true
	m.federation.execution.SetTransport(m.federate, wire.TransportSHM, "")
	m.input = wire.Queue{Bytes: slices.Clone(m.input.Pending())}
}

// readRing reads once from the ring and runs the calls. It reports whether there was any input.
func (m *joinedFederate) readRing() bool {
	if !m.isOnRings() || !m.isRunnable() || !m.rings.conn.IsReadable() {
		return false
	}
	m.input.Compact()
	n, err := m.rings.conn.Read(m.input.Reserve(m.rings.capacity / readsPerRing))
	if err != nil {
		m.failSession(err)
	}
	m.input.Extend(n)
	m.runInput()
	return true
}

func (m *joinedFederate) releaseRings() {
	if m.rings == nil {
		return
	}
	_ = m.rings.listener.Close()
	m.federation.poller.removeFederate(m)
	m.rings, m.transport = nil, m.session.writer
}

func (m *joinedFederate) wakePoller() {
	if m.isOnRings() {
		m.federation.poller.wakePoller()
	}
}
