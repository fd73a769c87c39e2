package federate

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/tcp"
	"github.com/rtid/rtid/proto/exception"
)

// dialer connects an [Admin], and records the last connection error, which gRPC reduces to text.
type dialer struct {
	credentials.TransportCredentials
	address string
	lastErr atomic.Pointer[error]
}

func (d *dialer) newClient() (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+d.address,
		grpc.WithTransportCredentials(d),
		grpc.WithContextDialer(d.dial),
		grpc.WithStaticStreamWindowSize(wire.WindowBytes),
		grpc.WithStaticConnWindowSize(wire.WindowBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxBatchBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 250 * time.Millisecond},
			MinConnectTimeout: connectTimeout,
		}),
	)
}

// dial opens a connection whose reader never spins.
func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := tcp.DialNode(ctx, address)
	d.lastErr.Store(&err)
	return conn, err
}

func (d *dialer) hasFailed() bool {
	failure := d.lastErr.Load()
	return failure != nil && *failure != nil
}

// ClientHandshake records a credential mismatch.
func (d *dialer) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := d.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if mismatch := detectCredentialMismatch(err, d.address); mismatch != nil {
		d.lastErr.Store(&mismatch)
	}
	return conn, info, err
}

// detectCredentialMismatch returns nil unless err shows that the RTI has different credentials, or none.
func detectCredentialMismatch(err error, address string) error {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, isPlaintext := errors.AsType[tls.RecordHeaderError](err); !isUntrusted && !isPlaintext {
		return nil
	}
	return exception.InvalidCredentials.Errorf("the RTI at %s does not have the credentials that go with these: %v", address, err)
}

func (d *dialer) explainError(err error) error {
	if status.Code(err) == codes.Unauthenticated {
		return exception.Unauthorized.Errorf("%s", status.Convert(err).Message())
	}
	cause := errors.New(status.Convert(err).Message())
	failure := d.lastErr.Load()
	if failure != nil && *failure != nil {
		cause = *failure
	}
	if errors.Is(cause, exception.InvalidCredentials) {
		return cause
	}
	return newConnectError(d.address, failure != nil && *failure == nil, cause)
}

// newConnectError suggests that no daemon is running only if the TCP connection failed for a reason outside this process.
func newConnectError(address string, tcpConnected bool, cause error) error {
	hint := "is `rtid serve` running?"
	switch {
	case tcpConnected:
		hint = "the port is open, so the daemon may be stopped or out of file descriptors: see its log"
	case errors.Is(cause, syscall.EMFILE) || errors.Is(cause, syscall.ENFILE):
		hint = "this process is out of file descriptors"
	}
	return exception.ConnectionFailed.Errorf("no RTI answers at %s (%s): %v", address, hint, cause)
}
