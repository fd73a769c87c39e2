package rti_test

import (
	"testing"

	"github.com/rtid/rtid/proto/exception"
)

func TestLateReportsOfStandardClientsAreDiscarded(t *testing.T) {
	runViewCases(t, map[string]func(requester, slow *evokedFederate){
		"save": checkLateSaveReport, "restore": checkLateRestoreReport, "omitted": checkOmittedSaveReport,
	})
}

func (f *evokedFederate) evokeCallbacks(kinds ...string) {
	f.Helper()
	for _, kind := range kinds {
		f.evokeCallback(kind)
	}
}

// handleSave makes its calls inside the handler of initiate_save.
func (f *evokedFederate) handleSave(report string) {
	f.Helper()
	f.awaitCallbacks(1)
	f.mustCall(`save_begun {}`)
	f.mustCall(`%s {}`, report)
	f.evokeCallback("initiate_save")
}

func (f *evokedFederate) handleRestore(report string) {
	f.Helper()
	f.evokeCallback("restore_begun")
	f.awaitCallbacks(1)
	f.mustCall(`%s {}`, report)
	f.evokeCallback("initiate_restore")
}

func (f *evokedFederate) startSaveAfterFailedSave() {
	for _, report := range []string{"save_not_complete", "save_complete"} {
		f.mustCall(`request_save {name: "s"}`)
		f.handleSave(report)
		if report == "save_not_complete" {
			f.evokeCallback("not_saved")
		}
	}
}

func checkLateSaveReport(requester, slow *evokedFederate) {
	requester.startSaveAfterFailedSave()
	slow.handleSave("save_complete")
	slow.evokeCallback("not_saved")
	slow.handleSave("save_not_complete")
	requester.evokeCallback("not_saved")
}

func checkOmittedSaveReport(requester, slow *evokedFederate) {
	requester.startSaveAfterFailedSave()
	slow.evokeCallbacks("initiate_save", "not_saved")
	slow.handleSave("save_complete")
	requester.evokeCallback("saved")
	slow.evokeCallback("saved")

	requester.mustCall(`request_save {name: "aborted"}`)
	requester.mustCall(`abort_save {}`)
	slow.awaitCallbacks(2)
	slow.mustCall(`save_begun {}`)
	slow.evokeCallbacks("initiate_save", "not_saved")
	slow.expectException(exception.SaveNotInitiated, `save_begun {}`)
}

// The sequence runs twice, because the count of callbacks must outlast a restore.
func checkLateRestoreReport(requester, slow *evokedFederate) {
	requester.mustCall(`request_save {name: "s"}`)
	requester.handleSave("save_complete")
	slow.handleSave("save_complete")
	requester.evokeCallback("saved")
	slow.evokeCallback("saved")
	restore := func(report string) {
		requester.mustCall(`request_restore {name: "s"}`)
		requester.evokeCallback("restore_accepted")
		requester.handleRestore(report)
	}
	for range 2 {
		restore("restore_not_complete")
		requester.evokeCallback("not_restored")
		restore("restore_complete")
		slow.handleRestore("restore_not_complete")
		slow.evokeCallback("not_restored")
		slow.handleRestore("restore_complete")
		requester.evokeCallback("restored")
		slow.evokeCallback("restored")
	}
}
