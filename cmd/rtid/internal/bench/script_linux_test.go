package bench_test

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/rtid/rtid/proto/rtid/v1"
	. "github.com/rtid/rtid/test/testutil"
)

// BenchmarkScripts streams from one client of the BaseMsg service to another, for each payload size.
func BenchmarkScripts(b *testing.B) {
	forEachPayloadSize(b, func(fx *fixture, payload []byte) { measureScripts(fx, &pb.BaseMsg{MsgContent: payload}) })
}

func measureScripts(fx *fixture, message *pb.BaseMsg) {
	conn := Must(grpc.NewClient(fx.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	service := pb.NewBaseMsgsClient(conn)
	listener, script := Must(service.Listen(fx.ctx, &pb.Membership{Federation: "scale", Subscribe: []string{"BaseMsg"}})), Must(service.Federate(fx.ctx))
	OK(script.Send(&pb.BaseMsgRequest{Request: &pb.BaseMsgRequest_Join{Join: &pb.Membership{Federation: "scale", Lookahead: new(int64(1))}}}))
	Must(listener.Recv())
	Must(script.Recv())
	fx.measureEach("stream", func(int) { OK(script.Send(&pb.BaseMsgRequest{Request: &pb.BaseMsgRequest_Send{Send: message}})) }, runInBackground(func() {
		for range fx.size {
			Must(listener.Recv())
		}
	}))
	fx.size = min(fx.size, 2_000)
	fx.measureEach("step", func(i int) {
		OK(script.Send(&pb.BaseMsgRequest{Request: &pb.BaseMsgRequest_Advance{Advance: int64(i + 1)}}))
		Must(script.Recv())
	})
	fx.size = min(fx.size, 100)
	fx.measureEach("once", func(int) {
		Must(service.Send(fx.ctx, &pb.SendOnce{Federation: "scale", Message: message}))
		Must(listener.Recv())
	})
}
