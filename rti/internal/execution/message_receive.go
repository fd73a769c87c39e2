package execution

import (
	"slices"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// A message is filtered for each receiver on delivery, which may be long after it was sent.

// needsNoFiltering reports whether c is an interaction that f receives unchanged.
func (f *Federate) needsNoFiltering(c *messageContent) bool {
	return c.Kind == wire.Interaction && len(c.Regions)+len(c.associations) == 0 && f.findSubscribedClass(c.class) == c.class
}

// hasAllValuesSelected reports whether c is an update that its ith receiver gets unchanged.
// The result is valid only while no subscription can have changed.
func (c *messageContent) hasAllValuesSelected(i int) bool {
	return c.Kind == wire.Update && !c.BestEffort && len(c.Regions) == 0 && !slices.Contains(c.getValueMask(i), false)
}

// deliverMessage appends c to the output of r, its ith receiver. It returns false if filtering leaves nothing to deliver.
func (x *Execution) deliverMessage(r *Federate, c *messageContent, i int, inTimestampOrder bool) bool {
	m := &c.Message
	if !r.needsNoFiltering(c) {
		x.filteredMessage, m = *m, &x.filteredMessage
		if !x.filterMessage(r, c, i, m) {
			return false
		}
	}
	m.ArrivedInTime = inTimestampOrder
	x.writeDelivery(r, c, m)
	m.ArrivedInTime = false // other receivers may share m
	return true
}

// writeDelivery appends m, the form of c that r receives, to r's output.
func (x *Execution) writeDelivery(r *Federate, c *messageContent, m *wire.Message) {
	output := r.selectOutput(c)
	start := len(*output)
	*output = x.encodingCache.appendEvent(*output, c, m)
	if r.view.scope != pb.View_SCOPE_UNSPECIFIED {
		r.recordDelivery(c, m)
	}
	if r.hidesProducer() {
		wire.ClearProducer((*output)[start:], c.Kind)
	}
	if x.taps != nil {
		x.notifyTaps(r, c, m)
	}
	r.totals.received[c.Kind]++
	if r.mom != nil {
		r.countMessage(inbound, c)
	}
	x.markReady(r)
	if !c.isInDigest(r) {
		return
	}
	x.deliveredCount++
	if x.digest != nil {
		x.digest.addDelivery(r.Name, c.hash)
	}
}

// isInDigest reports whether a delivery is part of the digest. What the RTI itself sends depends on timing.
func (c *messageContent) isInDigest(r *Federate) bool {
	return !r.excludedFromDigest && c.Retraction.Sender != 0
}

// filterMessage reduces m to what r currently subscribes to, and reports whether anything remains.
func (x *Execution) filterMessage(r *Federate, c *messageContent, i int, m *wire.Message) bool {
	if !r.switches.ConveyRegionDesignatorSets {
		m.Regions = nil
	}
	if c.Kind == wire.Interaction {
		return x.filterInteraction(m, c.class, x.getDeliveryClass(r, c))
	}
	switch k := c.object.findKnownInstance(r); {
	case k == nil:
		return false
	case c.Kind == wire.Update:
		return x.filterUpdate(m, k, c, c.getValueMask(i))
	case c.Kind == wire.Directed:
		return x.filterInteraction(m, c.class, x.getDirectedDeliveryClass(k, c))
	default:
		k.removed = true
		return true
	}
}

// filterValues returns the values for which isSelected is true, with indices from 0. It copies into scratch only if it omits a value.
func filterValues(scratch *[]byte, values wire.Values, isSelected func(i int, handle fom.Handle) bool) wire.Values {
	keepsAll := true
	for i, list := 0, values; len(list) > 0; i++ {
		v, rest := list.Cut()
		if kept := isSelected(i, fom.Handle(v.Handle)); kept && !keepsAll {
			*scratch = append(*scratch, list[:len(list)-len(rest)]...)
		} else if !kept && keepsAll {
			keepsAll, *scratch = false, append((*scratch)[:0], values[:len(values)-len(list)]...)
		}
		list = rest
	}
	if keepsAll {
		return values
	}
	return *scratch
}
