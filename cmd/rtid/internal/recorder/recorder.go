// Package recorder stores what a daemon records, as a recording, a packet capture or both.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/pcap"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
	"github.com/rtid/rtid/shmadapter"
)

// stopTimeout is how long Stop waits without progress from the daemon or the disk.
const stopTimeout = 10 * time.Second

// Source names what to record.
type Source struct {
	RTI, Federation string
	// Waiting, if set, allows the federation not to exist yet. It is called once its creation cannot be missed.
	Waiting func()
	// Start is the date at time zero. Zero means that of a federation file.
	Start time.Time
	// Settings is set for the run of a federation file.
	Settings *recordfile.RunSettings
}

// Recorder is a recording in progress.
type Recorder struct {
	source       Source
	admin        *federate.Admin
	stream       recordv1.Recorder_RecordClient
	cancelStream context.CancelCauseFunc

	file, capture *os.File
	unread        []byte
	streamErr     error         // the first receive or write error; io.EOF at the end of the stream
	progress      chan struct{} // closed when only the sync is left, which may take long
	done          chan struct{}
	err           error
}

// Start returns once deliveries are being recorded, and only then creates the files. The recording outlives ctx.
func Start(ctx context.Context, source Source, files Files) (*Recorder, error) {
	r := &Recorder{source: source, progress: make(chan struct{}, 1), done: make(chan struct{})}
	var err error
	if r.admin, err = federate.NewAdmin(federate.WithRTI(source.RTI)); err != nil {
		return nil, err
	}
	firstChunk, err := r.openStream(ctx)
	if err == nil {
		r.file, err = files.createFile(files.Recording)
	}
	if err == nil {
		r.capture, err = files.createFile(files.Capture)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	go r.storeRecording(firstChunk)
	return r, nil
}

func (r *Recorder) openStream(ctx context.Context) (firstChunk []byte, err error) {
	var streamCtx context.Context
	streamCtx, r.cancelStream = context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { r.cancelStream(context.Cause(ctx)) })()
	if r.stream, err = recordv1.NewRecorderClient(r.admin.Conn()).Record(streamCtx); err != nil {
		return nil, cmp.Or(context.Cause(streamCtx), r.explainError(err))
	}
	start := cmp.Or(r.source.Start, shmadapter.DefaultStart())
	request := &recordv1.Request{Federation: r.source.Federation, Wait: r.source.Waiting != nil, CalendarStart: start.UnixNano()}
	if s := r.source.Settings; s != nil {
		request.Settings = &recordv1.RunSettings{Seed: s.Seed, Until: int64(s.Until), Hash: s.Hash}
	}
	_ = r.stream.Send(request) // Recv reports a failure
	if header, _ := r.stream.Header(); header != nil && r.source.Waiting != nil {
		r.source.Waiting()
	}
	chunk, err := r.stream.Recv()
	return chunk.GetData(), cmp.Or(context.Cause(streamCtx), r.explainError(err))
}

func (r *Recorder) explainError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return r.admin.Explain(err)
}

// Done is closed when the recording has ended or failed, and Stop no longer waits.
func (r *Recorder) Done() <-chan struct{} { return r.done }

// Stop ends the recording after all deliveries so far, and returns an error if the files are incomplete. Call Stop only once.
func (r *Recorder) Stop() error {
	_ = r.stream.CloseSend() // CloseSend never fails
	for {
		select {
		case _, receiving := <-r.progress:
			if !receiving {
				<-r.done
				return r.err
			}
		case <-time.After(stopTimeout):
			r.cancelStream(nil)
			return fmt.Errorf("the recording is not whole: neither the RTI at %s nor the disk has moved for %v", r.source.RTI, stopTimeout)
		}
	}
}

// Err returns an error if the files are incomplete. Call Err only after Done is closed.
func (r *Recorder) Err() error { return r.err }

func (r *Recorder) storeRecording(firstChunk []byte) {
	defer close(r.done)
	r.writeChunk(firstChunk)
	var err error
	if r.capture != nil {
		err = r.writeCapture()
	}
	for err == nil && r.streamErr == nil {
		r.receiveChunk()
	}
	close(r.progress)
	if !errors.Is(r.streamErr, io.EOF) {
		err = cmp.Or(r.streamErr, err)
	}
	closeErr := r.close()
	if err = cmp.Or(err, closeErr); err != nil {
		r.err = fmt.Errorf("the recording failed: %w", err)
	}
}

func (r *Recorder) writeCapture() error {
	reader, err := recordfile.NewReader("the RTI's stream", io.NopCloser(streamReader{r}))
	if err != nil {
		return err
	}
	writeErr := pcap.Write(r.capture, reader.Start, reader.Records())
	return cmp.Or(writeErr, reader.Err())
}

func (r *Recorder) receiveChunk() {
	if chunk, err := r.stream.Recv(); err != nil {
		r.streamErr = r.explainError(err)
	} else {
		r.writeChunk(chunk.Data)
	}
}

func (r *Recorder) writeChunk(data []byte) {
	r.unread = data
	if r.file != nil {
		_, r.streamErr = r.file.Write(data)
	}
	syncutil.Signal(r.progress)
}

// streamReader reads the daemon's stream, and writes each chunk to the recording file as it arrives.
type streamReader struct{ *Recorder }

func (r streamReader) Read(buffer []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.streamErr != nil {
			return 0, r.streamErr
		}
		r.receiveChunk()
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *Recorder) close() error {
	r.cancelStream(nil)
	r.admin.Close()
	fileErr := closeFile(r.file)
	captureErr := closeFile(r.capture)
	return cmp.Or(fileErr, captureErr)
}
