package execution

// ForcePendingSave starts the pending save in any state, as if every constrained federate had reported readiness.
func (x *Execution) ForcePendingSave() {
	if x.saveState.isPending() {
		x.runWithMOMSync(func() { x.initiateSave(x.saveState.scheduled.saveLabelAndTime) })
	}
}
