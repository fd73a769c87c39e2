package rti

import (
	"cmp"
	"time"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// connectTimeout bounds each step from a client's TCP connection to its connect call. MAK's client takes 10 s.
const connectTimeout = time.Minute

// connectHandshake rejects all calls of a Federate Protocol session until its connect call has succeeded.
type connectHandshake struct {
	config      *Config
	client      clientInfo
	onConnect   func(fedpro.Dialect)
	deadline    *time.Timer // for the first connect call that succeeds
	isConnected bool
	rejection   error // sticky, so a session gets one password attempt
}

// handleCall returns nil for the calls that may proceed. A nil handshake lets all calls proceed.
func (d *connectHandshake) handleCall(number wire.Number, call *pb.Call) (events []byte) {
	connect := getConnectRequest(call)
	switch {
	case d == nil:
	case connect != nil && d.isConnected:
		return wire.AppendFailure(nil, number, errAlreadyConnected)
	case connect != nil:
		return wire.AppendReply(nil, number, &pb.Connected{Result: &pb.Connected_Result{}}, d.handleConnect(connect))
	case call.GetDisconnect() != nil:
		d.isConnected = false
		return wire.AppendReply(nil, number, nil, nil)
	case !d.isConnected:
		return wire.AppendFailure(nil, number, exception.NotConnected.Errorf("connect first"))
	}
	return nil
}

var errAlreadyConnected = exception.AlreadyConnected.Errorf("this session has connected")

func (d *connectHandshake) handleConnect(request *pb.Connect) error {
	d.rejection = cmp.Or(d.rejection, d.config.authorizeFedPro(d.client, request.Credentials))
	if d.rejection != nil {
		return d.rejection
	}
	d.isConnected = true
	d.deadline.Stop()
	d.onConnect(fedpro.ParseDialect(request.Configuration.GetSettings()))
	return nil
}

// getConnectRequest normalizes all variants of the connect call. It returns nil for other calls.
func getConnectRequest(call *pb.Call) *pb.Connect {
	switch c := call.Call.(type) {
	case *pb.Call_Connect:
		return &pb.Connect{}
	case *pb.Call_ConnectWithCredentials:
		return &pb.Connect{Credentials: c.ConnectWithCredentials.Credentials}
	case *pb.Call_ConnectWithConfiguration:
		return c.ConnectWithConfiguration
	}
	return call.GetConnectWithConfigurationAndCredentials()
}
