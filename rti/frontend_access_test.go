package rti_test

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/proto/exception"
	nodepb "github.com/rtid/rtid/proto/rtid/node/v1"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// remoteListener makes connections on loopback look as if they came from another host.
type remoteListener struct{ net.Listener }

type remoteConn struct{ net.Conn }

func (l remoteListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return remoteConn{conn}, err
}

func (remoteConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 7)} }

// serveLocalAndRemote returns two addresses of one server. Connections to the second appear to come from another host.
func serveLocalAndRemote(t *testing.T, config rti.Config) (local, remote string) {
	server := rti.New(config)
	return Serve(t, server), ServeOn(t, server, remoteListener{ListenLoopback()})
}

func newCredentials(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "credentials")
	return Must(dir, tlsconfig.Create(dir))
}

func joinAndResign(t *testing.T, address string, options ...federate.Option) error {
	f, err := federate.Join(t.Context(), "f", "", append(options, federate.WithRTI(address))...)
	if err != nil {
		return err
	}
	return f.Resign(t.Context())
}

func TestJoinAuthorization(t *testing.T) {
	trusted, foreign := newCredentials(t), newCredentials(t)
	local, remote := serveLocalAndRemote(t, rti.Config{Credentials: Must(rti.LoadCredentials(trusted))})
	_, allowed := serveLocalAndRemote(t, rti.Config{PlainFrom: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/29")}})
	plainServer, notAllowed := serveLocalAndRemote(t, rti.Config{PlainFrom: []netip.Prefix{netip.MustParsePrefix("192.0.2.8/29")}})
	t.Setenv(federate.EnvCredentials, foreign) // ignored on loopback
	for name, c := range map[string][2]error{
		"this host, plain":          {joinAndResign(t, local), nil},
		"another host, certified":   {joinAndResign(t, remote, federate.WithCredentials(trusted)), nil},
		"another host, plain":       {joinAndResign(t, remote), exception.Unauthorized},
		"another authority":         {joinAndResign(t, remote, federate.WithCredentials(foreign)), exception.InvalidCredentials},
		"empty directory":           {joinAndResign(t, remote, federate.WithCredentials(t.TempDir())), exception.InvalidCredentials},
		"certified, to a plain RTI": {joinAndResign(t, plainServer, federate.WithCredentials(trusted)), exception.InvalidCredentials},
		"a named host":              {joinAndResign(t, allowed), nil},
		"a host that is not named":  {joinAndResign(t, notAllowed), exception.Unauthorized},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("%s: got %v, expected %v", name, c[0], c[1])
		}
	}
}

func TestUnauthenticatedClientGetsOnlyHealthCheck(t *testing.T) {
	trusted := newCredentials(t)
	_, remote := serveLocalAndRemote(t, rti.Config{Credentials: Must(rti.LoadCredentials(trusted))})
	anonymous, foreign := Must(tlsconfig.LoadClient(trusted)), Must(tlsconfig.LoadClient(trusted))
	anonymous.Certificates, foreign.Certificates = nil, Must(tlsconfig.LoadClient(newCredentials(t))).Certificates
	for _, transport := range []credentials.TransportCredentials{insecure.NewCredentials(), credentials.NewTLS(anonymous), credentials.NewTLS(foreign)} {
		client := Must(grpc.NewClient(remote, grpc.WithTransportCredentials(transport), grpc.WithNoProxy()))
		Must(grpc_health_v1.NewHealthClient(client).Check(t.Context(), nil))
		if _, err := pb.NewBaseMsgsClient(client).Send(t.Context(), &pb.SendOnce{Federation: "f"}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("got %v", err)
		}
		OK(client.Close())
	}
}

func TestClientCertificateIsRejectedAsNodeCertificate(t *testing.T) {
	dir := newCredentials(t)
	OK(os.WriteFile(filepath.Join(dir, tlsconfig.NodeFile), Must(os.ReadFile(filepath.Join(dir, tlsconfig.ClientFile))), 0o600))
	serverWithClientCertificate, _ := serveLocalAndRemote(t, rti.Config{Credentials: Must(rti.LoadCredentials(dir))})
	if err := joinAndResign(t, serverWithClientCertificate, federate.WithCredentials(dir)); !errors.Is(err, exception.InvalidCredentials) {
		t.Errorf("got %v", err)
	}
}

func TestNodeMethodsRequireNodeCertificate(t *testing.T) {
	dir, plain := newCredentials(t), insecure.NewCredentials()
	trusted, allowed := Must(rti.LoadCredentials(dir)), []netip.Prefix{netip.MustParsePrefix("192.0.2.0/29")}
	local, remote := serveLocalAndRemote(t, rti.Config{Credentials: trusted, PlainFrom: allowed})
	plainLocal, plainRemote := serveLocalAndRemote(t, rti.Config{PlainFrom: allowed})
	isAdmitted := func(address string, transport credentials.TransportCredentials) bool {
		client := Must(grpc.NewClient(address, grpc.WithTransportCredentials(transport), grpc.WithNoProxy()))
		defer client.Close()
		_, err := nodepb.NewNamesClient(client).List(t.Context(), nil)
		if code := status.Code(err); code != codes.PermissionDenied && code != codes.Unimplemented {
			t.Errorf("got %v", err)
		}
		return status.Code(err) != codes.PermissionDenied
	}
	for name, c := range map[string][2]bool{
		"a node":                         {isAdmitted(remote, credentials.NewTLS(trusted.ClientConfig())), true},
		"a client":                       {isAdmitted(remote, credentials.NewTLS(Must(tlsconfig.LoadClient(dir)))), false},
		"a named host":                   {isAdmitted(remote, plain), false},
		"this host":                      {isAdmitted(local, plain), false},
		"this host, with no credentials": {isAdmitted(plainLocal, plain), true},
		"a named host, with none":        {isAdmitted(plainRemote, plain), false},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: admitted is %v", name, c[0])
		}
	}
}

func TestCredentialsArePrivateAndNeverOverwritten(t *testing.T) {
	dir := newCredentials(t)
	for _, name := range []string{".", tlsconfig.NodeFile, tlsconfig.ClientFile, tlsconfig.GossipFile, tlsconfig.TokenFile} {
		if mode := Must(os.Stat(filepath.Join(dir, name))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}
	if tlsconfig.Create(dir) == nil {
		t.Error("credentials were overwritten")
	}
}

func TestPlainTextCannotBeOpenedToAll(t *testing.T) {
	_, err := rti.Config{PlainFrom: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}}.Listen("127.0.0.1:0")
	if err == nil || !strings.Contains(err.Error(), "name the addresses") {
		t.Errorf("got %v", err)
	}
}
