package timesync

// State is all that a [Member] holds besides its queue, for save and restore.
type State struct {
	Now, Lookahead, Requested, Floor, Limit, Reached, Horizon Time

	Mode Mode

	Regulating, Advancing, Constrained, Constraining bool
}

// Clock is the clock of the member that s describes.
func (s *State) Clock() Clock {
	return Clock{Now: s.Now, Lookahead: s.Lookahead, Regulating: s.Regulating, Advancing: s.Advancing, Mode: s.Mode, requested: s.Requested, sendBound: s.Floor}
}

// State describes m.
func (m *Member[F, M]) State() State {
	return State{
		Now: m.Now, Lookahead: m.Lookahead, Requested: m.requested, Floor: m.sendBound, Limit: m.limit, Reached: m.reached, Horizon: m.deliveryBound,
		Mode: m.Mode, Regulating: m.Regulating, Advancing: m.Advancing, Constrained: m.Constrained, Constraining: m.Constraining,
	}
}

// SetState is the inverse of State.
func (m *Member[F, M]) SetState(s State) {
	m.Clock, m.Constrained, m.Constraining = s.Clock(), s.Constrained, s.Constraining
	m.limit, m.reached, m.deliveryBound = s.Limit, s.Reached, s.Horizon
}
