package rti_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// publicListener reports a wildcard address, but listens on loopback.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{Port: 1} }

func TestOnlyLoopbackIsServed(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := rti.Listen(address); err == nil || !strings.Contains(err.Error(), "needs credentials") {
			t.Errorf("%s: %v", address, err)
		}
	}
	server := rti.New(rti.Config{})
	defer server.Close()
	if err := server.Serve(publicListener{Must(rti.Listen("localhost:0"))}); err == nil || !strings.Contains(err.Error(), "needs credentials") {
		t.Errorf("a public listener: %v", err)
	}
}

func TestListenErrorNamesAddressInUse(t *testing.T) {
	b := newFixture(t)
	if _, err := rti.Listen(b.address); err == nil || !strings.Contains(err.Error(), b.address) {
		t.Errorf("got %v", err)
	}
}

func TestHealthAndReflection(t *testing.T) {
	b := newFixture(t)
	if health := Must(grpc_health_v1.NewHealthClient(b.client).Check(b.ctx, nil)); health.Status != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v", health)
	}
	stream := Must(reflection.NewServerReflectionClient(b.client).ServerReflectionInfo(b.ctx))
	OK(stream.Send(parseText[reflection.ServerReflectionRequest](`list_services: ""`)))
	services := Must(stream.Recv()).GetListServicesResponse().Service
	if !slices.ContainsFunc(services, func(s *reflection.ServiceResponse) bool { return s.Name == "rtid.v1.BaseMsgs" }) {
		t.Errorf("services: %v", services)
	}
}

func TestLogNamesSlowReceiver(t *testing.T) {
	t.Parallel()
	b := newFixture(t)
	sender, slowReceiver := Must(federate.Join(b.ctx, "f", "sender", federate.WithRTI(b.address))), Must(federate.Join(b.ctx, "f", "sleeper", federate.WithRTI(b.address)))
	defer slowReceiver.Close()
	OK(slowReceiver.SubscribeMsg(b.ctx, "BaseMsg", func(*federate.BaseMsg) {}))
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	go func() {
		defer sender.Close()
		for sender.SendMsg(ctx, federate.Outer, &federate.BaseMsg{MsgContent: make([]byte, 1024)}) == nil {
			continue
		}
	}()
	b.awaitLog("receiver=sleeper sender=sender")
}
