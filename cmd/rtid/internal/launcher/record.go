package launcher

import (
	"cmp"
	"context"

	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
)

// startRecording runs before this launcher achieves the start point, so the recording is complete on any host.
func (r *run) startRecording(ctx context.Context) error {
	if !r.Record.HasOutput() {
		return nil
	}
	return r.startRecorder(ctx, r.Record)
}

func (r *run) startRecorder(ctx context.Context, files recorder.Files) error {
	source := recorder.Source{RTI: r.RTI, Federation: r.file.Name, Start: r.file.Network.Start, Settings: r.settings}
	recording, err := recorder.Start(ctx, source, files)
	if err != nil {
		return err
	}
	r.recorders = append(r.recorders, recording)
	go func() {
		<-recording.Done()
		if recording.Err() != nil {
			r.cancel(recording.Err())
		}
	}()
	return nil
}

func (r *run) stopRecording() (err error) {
	for _, recording := range r.recorders {
		stopErr := recording.Stop()
		err = cmp.Or(err, stopErr)
	}
	r.recorders = nil
	return err
}
