package rti

import (
	"github.com/rtid/rtid/rti/internal/blobstore"
	"github.com/rtid/rtid/rti/internal/execution"
)

var saveLimits = blobstore.Limits{Saves: 10_000, SaveBytes: execution.MaxSaveBytes, DirectoryBytes: 64 << 30, MemoryBytes: 2 << 30}

// startStorageRequest does the I/O of a save or restore outside the federation's lock.
func (fed *federation) startStorageRequest() {
	if fed.state == nil {
		return
	}
	if request := fed.state.TakeStorageRequest(); request != nil && request.Snapshot != nil {
		fed.server.goroutines.Go(func() { fed.storeSnapshot(request) })
	} else if request != nil {
		fed.server.goroutines.Go(func() { fed.loadSnapshot(request) })
	}
}

func (fed *federation) storeSnapshot(request *execution.StorageRequest) {
	content, err := request.Snapshot.Encode()
	if err == nil {
		err = fed.server.saves.Put(blobstore.Name(fed.name, request.Label), content)
	}
	fed.logStorageResult(request, "federation saved", "the save failed", err)
	fed.updateAndFlush(func() { fed.state.CompleteStore(request, err) })
}

func (fed *federation) loadSnapshot(request *execution.StorageRequest) {
	var snapshot *execution.Snapshot
	content, err := fed.server.saves.Get(blobstore.Name(fed.name, request.Label))
	if err == nil {
		snapshot, err = execution.DecodeSnapshot(content)
	}
	fed.updateAndFlush(func() {
		fed.logStorageResult(request, "save read", "the restore is refused", fed.state.CompleteFetch(request, snapshot, err))
	})
}

func (fed *federation) logStorageResult(request *execution.StorageRequest, done, failed string, err error) {
	log := fed.log.With("label", request.Label, "file", blobstore.Name(fed.name, request.Label))
	if err != nil {
		log.Error(failed, "cause", err)
	} else {
		log.Info(done)
	}
}

// MakeSavesDirectory creates the directory for [Config.Saves] ahead of the first save, so that a wrong path fails early.
func MakeSavesDirectory(path string) error { return blobstore.MakeDirectory(path) }
