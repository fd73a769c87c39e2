package pdes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"
)

// kernelLink holds a kernel's state for communicating with other kernels. All run the same program, so values are encoded in
// their memory representation.
type kernelLink[M any] struct {
	federation          Federation[M]
	fingerprint         uint64
	layouts             struct{ header, event, eventKey, marker *layout }
	received            messageBatch[M]
	remoteTotals        totals
	finishedWorkerCount atomic.Int32
	finishedKernelCount int
}

// packetHeader starts every packet between kernels: a message batch for a worker, or a kernel's final result.
type packetHeader struct {
	fingerprint                   uint64
	worker                        int32 // negative in a final result
	events, antiMessages, markers uint32
	phaseMessageCount             int64
	totals                        totals
	failure                       string
}

// maxFragmentBytes is the approximate maximum size of a packet, far below the size that a federation rejects.
const maxFragmentBytes = 256 << 10

var errCorruptData = errors.New("another kernel sent damaged data")

// remoteFailure is an error that another kernel reported, and that is therefore not broadcast again.
type remoteFailure struct{ error }

func (k *kernel[M]) connect(federation Federation[M]) {
	k.federation = federation
	if federation == nil {
		return
	}
	k.layouts.header, k.layouts.event, k.layouts.eventKey, k.layouts.marker = computeLayout[packetHeader](), computeLayout[event[M]](), computeLayout[eventKey](), computeLayout[marker]()
}

// sendRemote sends a message batch to a worker of another kernel. The phase message count and the markers go in the last fragment.
func (w *worker[M]) sendRemote(owner int, p *messageBatch[M]) {
	k := w.kernel
	for events, antiMessages, last := p.events, p.antiMessages, false; !last; {
		h := packetHeader{fingerprint: k.fingerprint, worker: int32(owner)}
		body := w.bodyBuffer[:0]
		for ; len(events) > 0 && len(body) < maxFragmentBytes; events, h.events = events[1:], h.events+1 {
			body = k.layouts.event.encode(body, unsafe.Pointer(&events[0]))
		}
		for ; len(antiMessages) > 0 && len(body) < maxFragmentBytes; antiMessages, h.antiMessages = antiMessages[1:], h.antiMessages+1 {
			body = k.layouts.eventKey.encode(body, unsafe.Pointer(&antiMessages[0]))
		}
		last = len(events)+len(antiMessages) == 0
		if last {
			h.phaseMessageCount, h.markers = p.phaseMessageCount, uint32(len(p.markers))
			for i := range p.markers {
				body = k.layouts.marker.encode(body, unsafe.Pointer(&p.markers[i]))
			}
		}
		w.bodyBuffer, w.packetBuffer = body, append(k.layouts.header.encode(w.packetBuffer[:0], unsafe.Pointer(&h)), body...)
		if err := k.federation.Send(owner/len(k.workers), w.packetBuffer); err != nil {
			panic(fatalError{err})
		}
	}
}

// Deliver receives the data that another kernel passed to [Federation.Send].
func (p Port[M]) Deliver(data []byte) error {
	k := p.w.kernel
	var h packetHeader
	data, ok := k.layouts.header.decode(data, unsafe.Pointer(&h))
	switch w := k.getLocalWorker(int(h.worker)); {
	case !ok:
		return errCorruptData
	case h.failure != "":
		return remoteFailure{fmt.Errorf("another kernel failed: %s", h.failure)}
	case h.fingerprint != k.fingerprint:
		return errors.New("another kernel has a different model, mapping or options")
	case h.worker < 0:
		k.remoteTotals.add(h.totals)
		k.finishedKernelCount++
	case w == nil || !k.decodeBatch(&h, data, len(w.processes)):
		return errCorruptData
	default:
		w.receiveBatch(&k.received)
	}
	return nil
}

func (k *kernel[M]) decodeBatch(h *packetHeader, data []byte, slots int) bool {
	p, ok := &k.received, true
	p.clear()
	p.phaseMessageCount = h.phaseMessageCount
	p.events, data, ok = decodeAll(p.events, h.events, k.layouts.event, data, ok)
	p.antiMessages, data, ok = decodeAll(p.antiMessages, h.antiMessages, k.layouts.eventKey, data, ok)
	p.markers, _, ok = decodeAll(p.markers, h.markers, k.layouts.marker, data, ok)
	isValid := func(s *eventKey) bool { return int(s.slot) < slots && s.time >= 0 && s.time <= math.MaxFloat64 }
	for i := range p.events {
		ok = ok && isValid(&p.events[i].eventKey)
	}
	for i := range p.antiMessages {
		ok = ok && isValid(&p.antiMessages[i])
	}
	return ok
}

func decodeAll[T any](list []T, count uint32, l *layout, data []byte, ok bool) ([]T, []byte, bool) {
	for ; ok && count > 0; count-- {
		list = append(list, *new(T))
		data, ok = l.decode(data, unsafe.Pointer(&list[len(list)-1]))
	}
	return list, data, ok
}

// exchangeResults sends this kernel's totals or failure to the other kernels, and returns the sum of all totals.
func (k *kernel[M]) exchangeResults(own totals, failure error) (totals, error) {
	if _, remote := errors.AsType[remoteFailure](failure); remote || k.federation == nil {
		return own, failure
	}
	h := packetHeader{fingerprint: k.fingerprint, worker: -1, totals: own}
	if failure != nil {
		h.failure = failure.Error()
	}
	for rank := range k.kernelCount {
		if k.getLocalWorker(rank*len(k.workers)) == nil {
			sendErr := k.federation.Send(rank, k.layouts.header.encode(nil, unsafe.Pointer(&h)))
			failure = cmp.Or(failure, sendErr)
		}
	}
	for failure == nil && k.finishedKernelCount < k.kernelCount-1 {
		failure = k.federation.Exchange(k.ctx, Port[M]{k.workers[0]}, true)
		if k.finishedKernelCount < k.kernelCount-1 {
			failure = cmp.Or(failure, context.Cause(k.ctx))
		}
	}
	own.add(k.remoteTotals)
	return own, failure
}
