package simtest

import (
	"encoding/binary"
	"fmt"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/test/historycheck"
)

const fullResignAction = pb.ResignAction_RESIGN_ACTION_CANCEL_THEN_DELETE_THEN_DIVEST

// buildSetupScript returns the setup calls of a new federate. The last
// initial federate to finish registers the start synchronization point.
func (f *federate) buildSetupScript() []func() {
	m, repeatable := getModel(), f.sim.repeatable
	script := []func(){f.joinFederation, f.newCallStep(&pb.Call{Call: &pb.Call_FollowSaves{FollowSaves: &pb.FollowSaves{ReportsReadiness: true}}})}
	maybeAppend := func(oneIn int, steps ...func()) {
		if repeatable || f.sim.flood || f.rand.IntN(oneIn) > 0 {
			script = append(script, steps...)
		}
	}
	for i, c := range m.listPlainClasses() {
		script = append(script, f.newPublishStep(c))
		maybeAppend(5, func() { f.subscribeClass(i) })
	}
	maybeAppend(5, f.toggleRegulation)
	maybeAppend(5, f.toggleConstraint)
	if !repeatable {
		script = append(script, f.buildObjectScript()...)
	}
	if f.sim.flood {
		script = append(script, f.toggleAsynchronous)
	}
	if !repeatable && f.rand.IntN(8) == 0 {
		script = append(script, f.enableSpeculation)
	}
	return append(script, f.reportReady)
}

func (f *federate) newCallStep(call *pb.Call) func() { return func() { f.sendCall(call) } }

func (f *federate) newPublishStep(c class) func() {
	return f.newCallStep(&pb.Call{Call: &pb.Call_PublishInteraction{PublishInteraction: newHandleArgument(c.handle)}})
}

// joinFederation gives each federate a unique type, so that a restore cannot assign one federate's state to another.
func (f *federate) joinFederation() {
	p := f.sendCall(&pb.Call{Call: &pb.Call_Join{Join: &pb.Join{Name: f.name, Type: f.name, Federation: Federation}}})
	p.onSuccess = func(reply []byte) {
		f.handle = decodeHandle(parseResult[pb.Joined](reply).Result.GetFederate())
		if f.started {
			f.incrementCount("late joins")
		}
	}
	p.onError = func(err error) {
		f.markExited()
		if !isSaveOrRestoreInProgress(err) {
			f.sim.failf("%s could not join: %v", f.name, err)
		}
	}
}

func (f *federate) enableSpeculation() {
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Speculate}, &pb.Call{Call: &pb.Call_SetSpeculative{SetSpeculative: &pb.OfFlag{Flag: true}}}, func() {})
}

func (f *federate) reportReady() {
	f.sim.readyCount++
	if f.sim.readyCount >= f.sim.initialFederateCount {
		f.registerPoint()
	} else {
		f.sendCall(&pb.Call{Call: &pb.Call_StartDigest{StartDigest: &pb.Empty{}}})
	}
}

func (f *federate) requestDigest() {
	f.sendCall(&pb.Call{Call: &pb.Call_GetStatus{GetStatus: &pb.Empty{}}}).onSuccess = func(reply []byte) { f.sim.digest = parseResult[pb.Status](reply).Digest }
}

func (f *federate) newLabel() string {
	f.sim.labelCount++
	return fmt.Sprint(f.name, f.sim.labelCount)
}

func (f *federate) registerPoint() {
	f.sendCall(&pb.Call{Call: &pb.Call_RegisterPoint{RegisterPoint: &pb.RegisterPoint{Label: f.newLabel()}}})
}

func (f *federate) achievePoint() {
	call := &pb.Call{Call: &pb.Call_AchievePoint{AchievePoint: &pb.AchievePoint{Label: f.announced[0], Successfully: true}}}
	f.sendLoggedCall(historycheck.Entry{Kind: historycheck.Achieve, Name: f.announced[0]}, call, func() { f.announced, f.achieved = f.announced[1:], f.achieved+1 })
}

func (f *federate) resignFederation() {
	f.sendCall(&pb.Call{Call: &pb.Call_Resign{Resign: &pb.OfResignAction{Action: fullResignAction}}}).onSuccess = func([]byte) {
		f.incrementCount("resignations")
		f.markExited()
	}
}

// sendManagementRequest queries the management object model about a federate, or forces a resignation through it.
func (f *federate) sendManagementRequest() {
	m := getModel()
	if !f.ensureSetUp(1, f.buildManagementScript) {
		return
	}
	target := wire.Value{Handle: m.forceResign.field, Bytes: wire.EncodeHandle(uint32(1 + f.rand.IntN(f.sim.initialFederateCount))).Data}
	sendRequest := func(c class, values ...wire.Value) {
		f.outputBuffer = wire.AppendSend(f.outputBuffer, &wire.Message{Class: c.handle}, values, wire.ValuesSize(values))
	}
	switch choice := f.rand.IntN(5); {
	case choice == 0:
		sendRequest(m.forceResign, target, wire.Value{Handle: m.resignAction, Bytes: binary.BigEndian.AppendUint32(nil, uint32(fullResignAction)+1)})
	case choice < 3:
		sendRequest(m.requestPublications, target)
	default:
		f.sendCall(&pb.Call{Call: &pb.Call_RequestClassUpdate{RequestClassUpdate: m.federate.newAttributeRequest(m.federate.handle)}})
	}
}

func (f *federate) buildManagementScript() []func() {
	m := getModel()
	return []func(){
		f.newPublishStep(m.forceResign), f.newPublishStep(m.requestPublications),
		f.newCallStep(&pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: newHandleArgument(m.publications.handle)}}),
		f.newCallStep(&pb.Call{Call: &pb.Call_SubscribeInteraction{SubscribeInteraction: newHandleArgument(m.federateLost.handle)}}),
		f.newCallStep(&pb.Call{Call: &pb.Call_SubscribeAttributes{SubscribeAttributes: m.federate.newDeclaration()}}),
	}
}
