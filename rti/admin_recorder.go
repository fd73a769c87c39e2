package rti

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/internal/protocol/wire"
	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
	"github.com/rtid/rtid/rti/internal/execution"
)

const (
	// A recorder sends a chunk of its file when the backlog reaches recorderChunkBytes, and otherwise every recorderFlushPeriod.
	recorderChunkBytes  = 256 << 10
	recorderFlushPeriod = 20 * time.Millisecond
)

// recorder is a tap that encodes and compresses under the federation's lock, which costs less than waking another thread for it.
type recorder struct {
	request       *recordv1.Request
	notifyWaiting func() // notifies the client that the recording will start at the federation's creation
	attached      chan struct{}
	address       string        // of the client
	chunkReady    chan struct{} // signalled when sendChunks has work

	fed         *federation // its lock guards the fields below
	encoder     *recordfile.Encoder
	backlog     wire.Queue // the bytes of the file that sendChunks has not taken
	isClosed    bool       // the backlog ends with the file's last byte
	startTime   time.Time
	hasTimeMark bool // a wall-clock mark was written in this flush period
	err         error

	slowSince    time.Time // zero unless the recorder blocks sends and advances
	lastProgress time.Time // when sendChunks last took a chunk, or the recorder became slow
}

func newRecorder(ctx context.Context, request *recordv1.Request) *recorder {
	r := &recorder{request: request, attached: make(chan struct{}), chunkReady: make(chan struct{}, 1)}
	if caller, known := peer.FromContext(ctx); known {
		r.address = caller.Addr.String()
	}
	return r
}

// attachTo needs the federation's lock, unless no other goroutine can reach fed yet.
func (r *recorder) attachTo(fed *federation) {
	header := recordfile.Header{Federation: fed.name, Time: fed.state.Kind(), Start: time.Unix(0, r.request.CalendarStart)}
	if s := r.request.Settings; s != nil {
		header.Settings = &recordfile.RunSettings{Seed: s.Seed, Until: time.Duration(s.Until), Hash: s.Hash}
	}
	r.fed, r.startTime = fed, time.Now()
	r.encoder, _ = recordfile.NewEncoder(r, header, fed.state.Model()) // Write keeps its errors in r.err
	fed.state.AddTap(r)
	fed.log.Info("recording started")
	close(r.attached)
}

func (r *recorder) Delivered(d execution.Delivery) {
	if !r.hasTimeMark {
		r.hasTimeMark = true
		r.encoder.SetWallTime(time.Since(r.startTime))
	}
	r.encoder.Add(new(d.ToRecord()), 0)
}

func (r *recorder) Retracted(d execution.Delivery) {
	r.encoder.Add(new(d.ToRecord()), recordfile.Retracted)
}

// Write appends the encoder's output to the backlog. It never blocks, because it runs under the federation's lock.
func (r *recorder) Write(data []byte) (int, error) {
	if r.err == nil && r.backlog.Len()+len(data) > maxRecorderBacklogBytes {
		r.failRecording("the recorder is %d MiB behind, so the federation went on without it", maxRecorderBacklogBytes>>20)
	}
	if r.err != nil {
		return 0, r.err
	}
	r.backlog.Bytes = append(r.backlog.Bytes, data...)
	if r.backlog.Len() >= recorderChunkBytes {
		syncutil.Signal(r.chunkReady)
		r.updateBackPressure()
	}
	return len(data), nil
}

func (r *recorder) failRecording(format string, values ...any) {
	r.err = status.Errorf(codes.ResourceExhausted, format, values...)
	r.fed.log.Warn("recording given up", "recorder", r.address, "cause", fmt.Sprintf(format, values...))
}

// runFlushLoop flushes the encoder periodically, until ctx or the federation ends or the recording fails.
func (r *recorder) runFlushLoop(ctx context.Context) {
	ticker := time.NewTicker(recorderFlushPeriod)
	defer ticker.Stop()
	for !r.endPeriod(ctx.Err() != nil) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (r *recorder) endPeriod(last bool) (isFinished bool) {
	r.fed.updateAndFlush(func() {
		r.hasTimeMark = false
		r.checkProgress()
		isFinished = last || r.fed.isDestroyed || r.encoder.Flush() != nil || r.err != nil
		if isFinished {
			r.fed.state.RemoveTap(r)
			_ = r.encoder.Close()
			r.isClosed = true
			r.updateBackPressure()
		}
		if isFinished || r.backlog.Len() > 0 {
			syncutil.Signal(r.chunkReady)
		}
	})
	return isFinished
}

// sendChunks sends chunks on stream until the end of the file.
func (r *recorder) sendChunks(stream recordv1.Recorder_RecordServer) error {
	var chunk []byte
	for {
		<-r.chunkReady
		var isLast bool
		r.fed.updateAndFlush(func() { chunk, isLast = r.takeChunk(chunk) })
		if len(chunk) > 0 {
			if err := stream.Send(&recordv1.Part{Data: chunk}); err != nil {
				return err
			}
		}
		if isLast {
			return r.err
		}
	}
}

// takeChunk moves up to recorderChunkBytes from the backlog to buffer.
func (r *recorder) takeChunk(buffer []byte) (chunk []byte, isLast bool) {
	buffer = append(buffer[:0], r.backlog.Pending()[:min(r.backlog.Len(), recorderChunkBytes)]...)
	r.backlog.Drop(len(buffer))
	r.backlog.Compact()
	r.lastProgress = time.Now()
	r.updateBackPressure()
	if r.backlog.Len() > 0 {
		syncutil.Signal(r.chunkReady)
	}
	return buffer, r.isClosed && r.backlog.Len() == 0
}
