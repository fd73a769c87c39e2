package shm

// ProducerCursors is the shared state of a Producer's ring, apart from its data.
type ProducerCursors struct{ cursors }

// Producer is the writing end of a single ring that has no doorbell,
// because its reader is notified in some other way.
type Producer struct{ conn Conn }

// unusedDoorbell is the doorbell of every Producer. It never has a sleeper.
var unusedDoorbell Doorbell

// NewProducer starts an empty ring over data, whose length is a power of two.
func NewProducer(shared *ProducerCursors, data []byte) Producer {
	shared.tail.Store(0)
	shared.head.Store(0)
	return Producer{Conn{PeerDoorbell: &unusedDoorbell, out: &shared.cursors, outData: data}}
}

// Backlog returns how many bytes the reader has not consumed.
func (f *Producer) Backlog() (int, error) {
	backlog := f.conn.written - f.conn.PeerReadBytes()
	if backlog > uint64(len(f.conn.outData)) {
		return 0, ErrCorrupt
	}
	return int(backlog), nil
}

// Append adds all of p. The caller has seen from Backlog that it fits, so if it
// does not, the reader has moved its cursor back.
func (f *Producer) Append(p []byte) error {
	if n, _ := f.conn.Write(p); n < len(p) {
		return ErrCorrupt
	}
	return nil
}
