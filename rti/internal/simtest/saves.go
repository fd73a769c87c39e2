package simtest

import (
	"errors"
	"slices"
	"testing/synctest"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/internal/blobstore"
	"github.com/rtid/rtid/test/historycheck"
)

// disk is the leader's store. The scheduler decides when each operation completes.
type disk struct {
	sim     *simulation
	results chan error
	saves   map[string]*save
}

// save is the RTI's file, with the federates' logs and states when it was written, which is while all are frozen.
type save struct {
	content []byte
	logs    [][]historycheck.Entry
	states  [maxFederates]federateState
}

var errDisk = errors.New("the disk failed")

func (d *disk) runStep() bool {
	select {
	case d.results <- pickRandom(d.sim.rand, errDisk, nil, nil, nil, nil, nil, nil, nil):
		synctest.Wait()
		return true
	default:
		return false
	}
}

func (d *disk) awaitResult() error {
	select {
	case err := <-d.results:
		return err
	case <-d.sim.closing:
		return errSimulationEnded
	}
}

// Put is part of [Environment], as is Get.
func (w *simulation) Put(name string, content []byte) error {
	if err := w.disk.awaitResult(); err != nil {
		return err
	}
	s := &save{content: content, logs: cloneLogs(w.timelines[len(w.timelines)-1])}
	for _, f := range w.federates {
		s.states[f.index] = f.clone()
	}
	w.disk.saves[name] = s
	return nil
}

func (w *simulation) Get(name string) ([]byte, error) {
	if err := w.disk.awaitResult(); err != nil {
		return nil, err
	}
	return w.disk.saves[name].content, nil
}

func cloneLogs(logs [][]historycheck.Entry) (clones [][]historycheck.Entry) {
	for _, log := range logs {
		clones = append(clones, slices.Clone(log))
	}
	return clones
}

// saveState is a federate's part in saves and restores.
type saveState struct {
	frozen bool
	// queuedCalls are the calls that the federate has yet to make, in order. They outlast a failure, so reports can be late.
	queuedCalls                    []*pb.Call
	hasReportedSuccess             bool
	currentLabel, latestSavedLabel string // of the operation in progress, and of the latest successful save
}

func (f *federate) saveOrRestore() {
	w := f.sim
	switch choice := f.rand.IntN(4); {
	case f.latestSavedLabel != "" && choice < 2 && !slices.ContainsFunc(w.federates, func(f *federate) bool { return f.handle == 0 }):
		w.restoring = true
		f.sendCall(&pb.Call{Call: &pb.Call_RequestRestore{RequestRestore: &pb.OfName{Name: f.latestSavedLabel}}})
	case choice == 3:
		w.scheduled = true
		f.tryCall(&pb.Call{Call: &pb.Call_RequestSaveWithTime{RequestSaveWithTime: &pb.NameAndTime{Name: f.newLabel(), Time: newTimeArgument(f.now + 2).Time}}})
	case f.latestSavedLabel == "" || f.rand.IntN(2) == 0:
		f.requestSave()
	}
}

func (f *federate) requestSave() {
	f.sendCall(&pb.Call{Call: &pb.Call_RequestSave{RequestSave: &pb.OfName{Name: f.newLabel()}}})
}

// cancelScheduledSave replaces a timed save whose time may never be reached, since such a save correctly withholds grants.
func (w *simulation) cancelScheduledSave() bool {
	i := slices.IndexFunc(w.federates, func(f *federate) bool { return f.isPresent() && f.pending == nil && !f.frozen })
	if !w.scheduled || i < 0 {
		return false
	}
	w.scheduled = false
	w.federates[i].requestSave()
	return true
}

func (f *federate) onSaveCallback(callback *pb.Callback) {
	switch c := callback.Callback.(type) {
	case *pb.Callback_SavePending:
		f.queuedCalls = append(f.queuedCalls, &pb.Call{Call: &pb.Call_SetSaveReadiness{SetSaveReadiness: c.SavePending}})
	case *pb.Callback_InitiateSave:
		f.queueSaveReport(c.InitiateSave.Name)
	case *pb.Callback_InitiateSaveWithTime:
		f.queueSaveReport(c.InitiateSaveWithTime.Name)
		f.incrementCount("timed saves")
	case *pb.Callback_InitiateRestore:
		f.queueRestoreReport(c.InitiateRestore.Label)
	case *pb.Callback_Saved:
		f.checkReported()
		f.latestSavedLabel = f.currentLabel
		f.endSaveOrRestore("saves")
	case *pb.Callback_NotSaved:
		f.endSaveOrRestore("failed saves")
	case *pb.Callback_Restored:
		f.checkReported()
		f.restoreState(f.sim.disk.saves[blobstore.Name(Federation, f.currentLabel)])
		f.endSaveOrRestore("restores")
	case *pb.Callback_NotRestored:
		f.endSaveOrRestore("failed restores")
	}
}

func (f *federate) endSaveOrRestore(outcome string) {
	f.frozen = false
	f.incrementCount(outcome)
}

// restoreState moves f to the next timeline, where every log goes on from the save.
func (f *federate) restoreState(s *save) {
	f.epoch++
	if f.epoch == len(f.sim.timelines) {
		f.sim.timelines = append(f.sim.timelines, cloneLogs(s.logs))
	}
	f.federateState = s.states[f.index].clone()
}

// checkReported fails the run if a save or restore succeeded without f's own report of success.
func (f *federate) checkReported() {
	if len(f.queuedCalls) > 0 || !f.hasReportedSuccess {
		f.sim.failf("%q succeeded although %s has %d calls to make for it, and reported success %t", f.currentLabel, f.name, len(f.queuedCalls), f.hasReportedSuccess)
	}
}

func (f *federate) sendQueuedCall() bool {
	if len(f.queuedCalls) == 0 {
		return false
	}
	call := f.queuedCalls[0]
	f.queuedCalls, f.hasReportedSuccess = f.queuedCalls[1:], call.GetSaveComplete() != nil || call.GetRestoreComplete() != nil
	f.tryCall(call)
	return true
}

func (f *federate) queueSaveReport(label string) {
	none := &pb.Empty{}
	f.queuedCalls = append(f.queuedCalls, &pb.Call{Call: &pb.Call_SaveBegun{SaveBegun: none}})
	f.queueReport(label, &pb.Call{Call: &pb.Call_SaveComplete{SaveComplete: none}},
		&pb.Call{Call: &pb.Call_SaveNotComplete{SaveNotComplete: none}}, &pb.Call{Call: &pb.Call_AbortSave{AbortSave: none}})
}

func (f *federate) queueRestoreReport(label string) {
	none := &pb.Empty{}
	f.queueReport(label, &pb.Call{Call: &pb.Call_RestoreComplete{RestoreComplete: none}},
		&pb.Call{Call: &pb.Call_RestoreNotComplete{RestoreNotComplete: none}}, &pb.Call{Call: &pb.Call_AbortRestore{AbortRestore: none}})
}

func (f *federate) queueReport(label string, success, failure, abort *pb.Call) {
	f.frozen, f.currentLabel = true, label
	switch f.rand.IntN(30) {
	case 0:
		f.queuedCalls = append(f.queuedCalls, failure)
	case 1:
		f.queuedCalls = append(f.queuedCalls, abort, success)
	default:
		f.queuedCalls = append(f.queuedCalls, success)
	}
}
