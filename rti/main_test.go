package rti_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a server with a plain gRPC client, as a program in any language would have.
type fixture struct {
	*testing.T
	ctx     context.Context
	server  *rti.Server
	address string
	client  *grpc.ClientConn
	log     logLines
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func newFixture(t *testing.T) *fixture { return newFixtureWithSetup(t, func(*fixture) {}) }

// newFixtureWithSetup calls prepare before the server serves.
func newFixtureWithSetup(t *testing.T, prepare func(*fixture)) *fixture {
	listener := ListenLoopback()
	b := &fixture{T: t, ctx: NewTestContext(t), address: listener.Addr().String(), log: make(logLines, 1000)}
	b.server = rti.New(rti.Config{Logger: slog.New(slog.NewTextHandler(b.log, nil))})
	prepare(b)
	ServeOn(t, b.server, listener)
	b.client = Must(grpc.NewClient(b.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	t.Cleanup(func() { _ = b.client.Close() })
	return b
}

func (b *fixture) awaitLog(text string) {
	for {
		select {
		case line := <-b.log:
			if strings.Contains(line, text) {
				return
			}
		case <-b.ctx.Done():
			b.Fatalf("no log line contains %q", text)
		}
	}
}

func parseText[M any, P interface {
	*M
	proto.Message
}](text string) P {
	message := P(new(M))
	return Must(message, prototext.Unmarshal([]byte(text), message))
}

func (b *fixture) expectMessage(got, expected proto.Message) {
	b.Helper()
	if !proto.Equal(got, expected) {
		b.Fatalf("got      %v\nexpected %v", got, expected)
	}
}
