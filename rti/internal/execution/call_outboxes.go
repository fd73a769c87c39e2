package execution

// Outboxes keeps track of the federates that have new output.
type Outboxes struct{ readyFederates []*Federate }

// Take removes the first n bytes of f's output.
func (*Outboxes) Take(f *Federate, n int) {
	f.outbox.Drop(n)
	f.outbox.Compact()
}

// Post adds events to f's output, for calls that the server answers itself.
func (x *Outboxes) Post(f *Federate, events []byte) {
	x.setOutput(f, append(f.outbox.Bytes, events...))
}

// PopReady returns a federate that has had new output since it was last returned, or nil.
func (x *Outboxes) PopReady() *Federate {
	if len(x.readyFederates) == 0 {
		return nil
	}
	last := len(x.readyFederates) - 1
	f := x.readyFederates[last]
	x.readyFederates[last], x.readyFederates, f.hasNewOutput = nil, x.readyFederates[:last], false
	return f
}

// setOutput replaces f's outbox bytes with outbox, which has new events appended, and marks f as ready.
func (x *Outboxes) setOutput(f *Federate, outbox []byte) {
	f.outbox.Bytes = outbox
	x.markReady(f)
}

func (x *Outboxes) markReady(f *Federate) {
	if !f.hasNewOutput {
		f.hasNewOutput, x.readyFederates = true, append(x.readyFederates, f)
	}
}
