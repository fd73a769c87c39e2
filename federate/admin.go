package federate

import (
	"context"
	"errors"
	"regexp"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/proto/exception"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

// Admin is a client of the admin service, which monitors and controls federations.
type Admin struct {
	adminpb.AdminClient
	client *grpc.ClientConn
	dialer *dialer
}

// NewAdmin resolves the RTI's address and the credentials as [Dial] does. The client connects on first use, and
// reconnects after a connection loss.
func NewAdmin(options ...Option) (*Admin, error) {
	s, err := buildSettings(options)
	if err != nil {
		return nil, err
	}
	transport, err := s.loadTransportCredentials()
	if err != nil {
		return nil, err
	}
	a := &Admin{dialer: &dialer{TransportCredentials: transport, address: s.address}}
	a.client, err = a.dialer.newClient()
	if err != nil {
		return nil, exception.ConnectionFailed.Errorf("%v", err)
	}
	a.AdminClient = adminpb.NewAdminClient(a.client)
	return a, nil
}

// handshakeTimeoutPattern matches the error text for a connection on which the server sent nothing. gRPC keeps only the text.
var handshakeTimeoutPattern = regexp.MustCompile(`server preface: .*use of closed network connection|handshake failed: context deadline exceeded`)

// Explain converts the gRPC error of an admin call into a human-readable error.
func (a *Admin) Explain(err error) error {
	switch code := status.Code(err); {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case code == codes.Unauthenticated || code == codes.DeadlineExceeded || code == codes.Unavailable && (a.dialer.hasFailed() || handshakeTimeoutPattern.MatchString(err.Error())):
		return a.dialer.explainError(err)
	}
	return errors.New(status.Convert(err).Message())
}

// Conn returns the connection, for clients of the daemon's other services, such as the recorder.
func (a *Admin) Conn() grpc.ClientConnInterface { return a.client }

// Close ends the connection.
func (a *Admin) Close() { _ = a.client.Close() }
