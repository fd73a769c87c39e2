package execution

import (
	"google.golang.org/protobuf/proto"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
)

// State returns the snapshot's content, which a test may modify and then encode.
func (s *Snapshot) State() *sv.Federation {
	items := appendItems(appendItems(nil, objectsField, s.objects), messagesField, s.messages)
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(items, s.state); err != nil {
		panic(err)
	}
	s.objects, s.messages = nil, nil
	return s.state
}

// RoundTripSnapshot encodes and reloads all state without involving the federates, unless a save or restore is scheduled or in progress.
func (x *Execution) RoundTripSnapshot() error {
	if x.saveState.phase != phaseRunning || x.saveState.scheduled != nil {
		return nil
	}
	saved := x.takeSnapshot()
	saved.state.Model.Modules = nil // x has the modules, and parsing them would take most of the time
	content, err := saved.Encode()
	if err != nil {
		return err
	}
	snapshot, err := DecodeSnapshot(content)
	if err == nil {
		err = x.validateSnapshot(snapshot)
	}
	if err == nil {
		x.replaceState()
	}
	return err
}

// EnableServiceLogging makes the first join activate the MOM, which then logs every federate's services.
func (x *Execution) EnableServiceLogging() {
	x.switches.ServiceReporting, x.switches.SendServiceReportsToFile = true, true
	x.Log = func(string, ...any) {}
}

// TakeSnapshot copies the state without the save protocol.
func (x *Execution) TakeSnapshot() *Snapshot { return x.takeSnapshot() }
