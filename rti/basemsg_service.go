package rti

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// baseMsgService is the typed service for scripts.
type baseMsgService struct {
	pb.UnimplementedBaseMsgsServer
	server *Server
}

func (service baseMsgService) Send(ctx context.Context, request *pb.SendOnce) (*pb.Sent, error) {
	discard := func(*pb.BaseMsgEvent) error { return nil }
	return &pb.Sent{}, service.runAsFederate(ctx, &pb.Membership{Federation: request.Federation}, discard, func(f *typedFederate) error {
		return f.sendMessage(request.Message)
	})
}

func (service baseMsgService) Listen(membership *pb.Membership, stream grpc.ServerStreamingServer[pb.BaseMsgEvent]) error {
	if membership.Lookahead != nil {
		return newInvalidArgumentError(errors.New("a listener never advances, so it takes no lookahead; use Federate"))
	}
	return service.runAsFederate(stream.Context(), membership, stream.Send, func(f *typedFederate) error {
		return f.waitUntil(func() bool { return false })
	})
}

func (service baseMsgService) Federate(stream grpc.BidiStreamingServer[pb.BaseMsgRequest, pb.BaseMsgEvent]) error {
	first, err := stream.Recv()
	if err != nil || first.GetJoin() == nil {
		return newInvalidArgumentError(errors.New("the first request must be a join"))
	}
	requests := readAheadQueue{make(chan *pb.BaseMsgRequest, maxReadAheadRequests), semaphore.NewWeighted(maxReadAheadBytes)}
	var readErr error
	service.server.goroutines.Go(func() {
		defer close(requests.queue)
		readErr = readRequests(stream, requests)
	})
	return service.runAsFederate(stream.Context(), first.GetJoin(), stream.Send, func(f *typedFederate) error {
		if err := f.serveRequests(requests); err != nil {
			return err
		}
		return readErr
	})
}

// These bound the read-ahead of a stream. A single message may exceed maxReadAheadBytes.
const maxReadAheadRequests, maxReadAheadBytes = 64, 1 << 20

type readAheadQueue struct {
	queue    chan *pb.BaseMsgRequest
	capacity *semaphore.Weighted
}

func getRequestWeight(request *pb.BaseMsgRequest) int64 {
	return min(int64(len(request.GetSend().GetMsgContent())), maxReadAheadBytes)
}

func readRequests(stream grpc.BidiStreamingServer[pb.BaseMsgRequest, pb.BaseMsgEvent], requests readAheadQueue) error {
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := requests.capacity.Acquire(stream.Context(), getRequestWeight(request)); err != nil {
			return err
		}
		select {
		case requests.queue <- request:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}

// serveRequests runs requests until the queue is closed, and forwards received messages in between.
func (f *typedFederate) serveRequests(requests readAheadQueue) (err error) {
	for err == nil {
		select {
		case request, open := <-requests.queue:
			if !open {
				return nil
			}
			requests.capacity.Release(getRequestWeight(request))
			err = f.runRequest(request)
		case events := <-f.events:
			err = f.handleEvents(events)
		case <-f.ended:
			err = f.cause
		}
	}
	return err
}

func (f *typedFederate) runRequest(request *pb.BaseMsgRequest) error {
	switch r := request.Request.(type) {
	case *pb.BaseMsgRequest_Send:
		return f.sendMessage(r.Send)
	case *pb.BaseMsgRequest_Advance:
		return f.advanceTime(timesync.TimeAdvance, r.Advance)
	case *pb.BaseMsgRequest_NextMessage:
		return f.advanceTime(timesync.NextMessage, r.NextMessage)
	}
	return newInvalidArgumentError(errors.New("after the join, a request is a send, an advance or a next_message"))
}

// runAsFederate joins, calls work and resigns. The reply to the resignation confirms that every send was accepted.
func (service baseMsgService) runAsFederate(ctx context.Context, membership *pb.Membership, emit func(*pb.BaseMsgEvent) error, work func(*typedFederate) error) error {
	f := &typedFederate{emit: emit, classes: map[string]*typedClass{}}
	f.inProcessSession = service.server.startInProcessSession(ctx, f.handleCallback)
	defer f.cancel()
	err := f.joinFederation(membership)
	if err == nil {
		err = work(f)
	}
	if err == nil {
		err = f.invokeCall(&pb.Call{Call: &pb.Call_Resign{Resign: &pb.OfResignAction{}}}, nil)
	}
	if _, ok := errors.AsType[exception.Name](err); ok {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	return err
}
