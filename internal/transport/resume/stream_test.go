package resume_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/resume"
	"github.com/rtid/rtid/test/faultnet"
	. "github.com/rtid/rtid/test/testutil"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// longGrace is a grace period that exceeds the duration of any test.
const longGrace = time.Hour

func startServer(t *testing.T, grace time.Duration, handler func(context.Context, *resume.Stream) error) string {
	table, listener := resume.NewTable(grace), Must(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer(grpc.ForceServerCodecV2(wire.NewCodec()), grpc.WaitForHandlers(true),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return table.Serve(stream, handler) }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		server.Stop()
		table.Close()
	})
	return listener.Addr().String()
}

func dial(t *testing.T, address string) *resume.Stream {
	s := Must(resume.Dial(t.Context(), func(ctx context.Context) (grpc.ClientStream, error) {
		client := Must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
		context.AfterFunc(ctx, func() { _ = client.Close() })
		return client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test/Talk", grpc.ForceCodecV2(wire.NewCodec()))
	}, longGrace))
	t.Cleanup(s.Close)
	return s
}

// startEchoSession returns a session through a proxy, and a channel that receives the server handler's error.
func startEchoSession(t *testing.T, grace time.Duration) (*resume.Stream, *faultnet.Proxy, chan error) {
	ended := make(chan error, 1)
	proxy := faultnet.New(t, startServer(t, grace, func(_ context.Context, s *resume.Stream) (err error) {
		var batch []byte
		for err == nil {
			if batch, err = s.Receive(); err == nil {
				err = s.Send(batch)
			}
		}
		ended <- err
		return err
	}))
	return dial(t, proxy.Address()), proxy, ended
}

// makeBatch returns batches of many sizes: some are empty, and some are larger than the window.
func makeBatch(i int) []byte {
	if i%500 == 499 {
		return bytes.Repeat([]byte{byte(i)}, 5<<20)
	}
	return bytes.Repeat([]byte{byte(i)}, i*i%9000)
}

func exchangeBatches(t *testing.T, s *resume.Stream, count int, afterReceive func(i int)) {
	go func() {
		for i := 0; i < count && s.Send(makeBatch(i)) == nil; {
			i++
		}
	}()
	for i := range count {
		if batch, err := s.Receive(); err != nil || !bytes.Equal(batch, makeBatch(i)) {
			t.Fatalf("batch %d has %d bytes: %v", i, len(batch), err)
		}
		afterReceive(i)
	}
}

func TestDeliveryIsExactlyOnceAcrossDisconnects(t *testing.T) {
	s, proxy, _ := startEchoSession(t, resume.DefaultGrace)
	exchangeBatches(t, s, 2000, func(i int) {
		if i%97 == 0 {
			proxy.CloseConnections()
		}
	})
}

func TestDefaultGraceSurvivesFiveSecondOutage(t *testing.T) {
	t.Parallel()
	s, proxy, _ := startEchoSession(t, resume.DefaultGrace)
	exchangeBatches(t, s, 2000, func(i int) {
		if i == 100 {
			proxy.BlackHole()
			time.AfterFunc(5*time.Second, proxy.Restore)
		}
	})
}

func TestServerGraceExpiryEndsBothSides(t *testing.T) {
	t.Parallel()
	s, proxy, ended := startEchoSession(t, time.Second)
	proxy.BlackHole()
	if _, err := s.Receive(); status.Code(err) != codes.Unavailable {
		t.Errorf("client: %v", err)
	}
	if err := <-ended; status.Code(err) != codes.Unavailable {
		t.Errorf("server: %v", err)
	}
}

func TestBusyApplicationDoesNotTimeOut(t *testing.T) {
	t.Parallel()
	const grace = 2 * time.Second
	s, _, _ := startEchoSession(t, grace)
	exchangeBatches(t, s, 2000, func(i int) {
		if i == 0 {
			time.Sleep(2 * grace)
		}
	})
}

func TestSendProcessesAcksWithoutReceive(t *testing.T) {
	s := dial(t, startServer(t, longGrace, func(_ context.Context, s *resume.Stream) (err error) {
		for err = s.Send([]byte("unread")); err == nil; {
			_, err = s.Receive()
		}
		return err
	}))
	for range 20 {
		OK(s.Send(make([]byte, 1<<20)))
	}
}

func TestServerDetectsCloseImmediately(t *testing.T) {
	s, _, ended := startEchoSession(t, longGrace)
	s.Close()
	if err := <-ended; !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

func TestLastBatchAndStatusArrive(t *testing.T) {
	s := dial(t, startServer(t, longGrace, func(_ context.Context, s *resume.Stream) error {
		return errors.Join(s.Send([]byte("last")), status.Error(codes.Unavailable, "leaving"))
	}))
	batch := string(Must(s.Receive()))
	if _, err := s.Receive(); batch != "last" || status.Code(err) != codes.Unavailable {
		t.Fatal(batch, err)
	}
}

func TestRestartedServerEndsSession(t *testing.T) {
	s, proxy, _ := startEchoSession(t, longGrace)
	proxy.SetTarget(startServer(t, longGrace, nil))
	proxy.CloseConnections()
	if _, err := s.Receive(); status.Code(err) != codes.NotFound {
		t.Fatal(err)
	}
}

func TestRefusedConnectionEndsSession(t *testing.T) {
	s, proxy, _ := startEchoSession(t, longGrace)
	proxy.StopListening()
	proxy.CloseConnections()
	if _, err := s.Receive(); err == nil {
		t.Fatal("Receive succeeded after the connection was refused")
	}
}

// An attempt takes 2.25 s here, which is more than the base timeout of 2 s.
func TestResumeSucceedsAtLongRoundTrip(t *testing.T) {
	t.Parallel()
	proxy := faultnet.New(t, startServer(t, resume.DefaultGrace, func(_ context.Context, s *resume.Stream) error {
		batch, err := s.Receive()
		return errors.Join(err, s.Send(batch))
	}))
	proxy.SetShape(faultnet.Shape{RoundTrip: 1500 * time.Millisecond})
	s := dial(t, proxy.Address())
	proxy.CloseConnections()
	OK(s.Send([]byte("echo")))
	if batch, err := s.Receive(); string(batch) != "echo" {
		t.Fatalf("got %q and %v", batch, err)
	}
}
