package rti

import (
	"context"
	"slices"
	"time"

	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
)

// leaderPollInterval is how often a pending recorder checks whether another node has created its federation.
const leaderPollInterval = 50 * time.Millisecond

type recorderService struct {
	recordv1.UnimplementedRecorderServer
	server *Server
}

func (service recorderService) Record(stream recordv1.Recorder_RecordServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	s := service.server
	recordingCtx, stop := context.WithCancel(stream.Context())
	defer stop()
	defer context.AfterFunc(s.ctx, stop)()
	go func() {
		_, _ = stream.Recv() // any further message or error ends the recording
		stop()
	}()
	r := newRecorder(stream.Context(), request)
	r.notifyWaiting = func() { _ = stream.SendHeader(nil) } // fails only if the header was already sent, or the client is gone
	leader, err := s.attachRecorder(recordingCtx, r)
	if leader != "" {
		return s.forwardRecording(recordingCtx, leader, request, stream)
	} else if err != nil {
		return err
	}
	s.goroutines.Go(func() { r.runFlushLoop(recordingCtx) })
	return r.sendChunks(stream)
}

// attachRecorder attaches r to its federation, or returns the federation's leader if that is another node.
func (s *Server) attachRecorder(ctx context.Context, r *recorder) (leader string, err error) {
	name := r.request.Federation
	for {
		if !r.request.Forwarded {
			leader, err = s.findRemoteLeader(name)
			if leader != "" || err != nil {
				return leader, err
			}
		}
		if s.awaitCreation(ctx, r) {
			return "", nil
		}
		attachErr := withLiveFederation(s.findFederation(name), name, func(fed *federation) error {
			r.attachTo(fed)
			return nil
		})
		if attachErr == nil {
			return "", nil
		}
		if !r.request.Wait || ctx.Err() != nil {
			return "", newNotFoundError(name)
		}
	}
}

// awaitCreation reports whether the federation was created meanwhile, with r attached.
func (s *Server) awaitCreation(ctx context.Context, r *recorder) (attached bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !r.request.Wait || s.federations[r.request.Federation] != nil {
		return false
	}
	s.pendingRecorders = append(s.pendingRecorders, r)
	s.mu.Unlock()
	r.notifyWaiting()
	for isRemote := false; !isRemote && ctx.Err() == nil && !attached; {
		select {
		case <-r.attached:
			attached = true
		case <-ctx.Done():
		case <-time.After(leaderPollInterval):
			leader, _ := s.findRemoteLeader(r.request.Federation) // the cluster may yet recover
			isRemote = leader != ""
		}
	}
	s.mu.Lock()
	s.pendingRecorders = slices.DeleteFunc(s.pendingRecorders, func(other *recorder) bool { return other == r })
	return r.fed != nil
}

// startAwaitedRecordings needs the server's lock, which keeps other goroutines from reaching the new federation.
func (s *Server) startAwaitedRecordings(fed *federation) {
	for _, r := range s.pendingRecorders {
		if r.fed == nil && r.request.Federation == fed.name {
			r.attachTo(fed)
		}
	}
}

// forwardRecording forwards the leader's recording, until recordingCtx ends and the leader has finished.
func (s *Server) forwardRecording(recordingCtx context.Context, leader string, request *recordv1.Request, to recordv1.Recorder_RecordServer) error {
	conn, err := s.node.Conn(leader)
	if err != nil {
		return err
	}
	from, err := recordv1.NewRecorderClient(conn).Record(to.Context())
	if err != nil {
		return err
	}
	_ = from.Send(&recordv1.Request{Federation: request.Federation, CalendarStart: request.CalendarStart, Settings: request.Settings, Forwarded: true}) // Recv reports any failure
	defer context.AfterFunc(recordingCtx, func() { _ = from.CloseSend() })()
	return copyStream(from.Recv, to.Send)
}
