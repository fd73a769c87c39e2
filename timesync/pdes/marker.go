package pdes

// marker carries a GVT report, ordered after all earlier messages of its sender.
type marker struct {
	round uint64
	gvtReport
}

// markerGVT computes GVT by message passing, with no controller: in the phase mode, and across federates.
//
// A worker broadcasts its marker once it has the markers of the previous round, and thus every message sent before those. It
// accounts for its later sends in one of two ways. Usually it reports their minimum timestamp. In the phase mode it sends
// its marker only when it has stalled, sends nothing more until the round ends, and counts the messages of the phase: the
// round is valid only if as many were received as sent.
type markerGVT struct {
	round      uint64
	markerSent bool
	// A fast worker may be one round ahead.
	receivedCounts [2]int
	sums           [2]gvtReport
}

func (m *markerGVT) add(from marker) {
	i := from.round % 2
	if m.receivedCounts[i] == 0 {
		m.sums[i] = emptyReport
	}
	m.receivedCounts[i]++
	m.sums[i] = m.sums[i].combine(from.gvtReport)
}

// stepMarkerGVT is the marker-based equivalent of stepSharedGVT.
func (w *worker[M]) stepMarkerGVT(requested, stalled bool) bool {
	m, phased := &w.markerGVT, w.kernel.options.Mode == Phase
	received := w.drainInbox()
	finished := w.finishRound()
	due := !m.markerSent && !w.finished && (requested || m.receivedCounts[m.round%2] > 0)
	due = due && (!phased || stalled && !received && !finished)
	if due {
		own := marker{m.round, w.makeReport()}
		for peer := range w.outboxes {
			if peer != w.id {
				out := w.activateOutbox(peer)
				out.markers = append(out.markers, own)
			}
		}
		m.add(own)
		m.markerSent = true
	}
	if due || !w.isAtPhaseBarrier() {
		w.flushOutboxes()
	}
	return received || finished || due
}

func (w *worker[M]) finishRound() bool {
	m := &w.markerGVT
	i := m.round % 2
	if m.receivedCounts[i] < len(w.outboxes) {
		return false
	}
	m.round, m.markerSent, m.receivedCounts[i] = m.round+1, false, 0
	if m.sums[i].inTransitCount == 0 {
		w.applyGVT(m.sums[i])
	}
	return true
}

// isAtPhaseBarrier reports whether the worker waits at the end of a phase.
func (w *worker[M]) isAtPhaseBarrier() bool {
	return w.markerGVT.markerSent && w.kernel.options.Mode == Phase
}
