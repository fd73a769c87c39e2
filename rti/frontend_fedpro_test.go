package rti_test

import (
	"archive/zip"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/rti/fom"
	. "github.com/rtid/rtid/test/testutil"
)

const noteModel = `(FED (Federation f) (FEDversion v1.3) (interactions (class InteractionRoot reliable receive (class Note reliable timestamp))))`

// fedProClient is a client that knows only the standard's protocol.
type fedProClient struct {
	*testing.T
	conn             net.Conn
	port             *fedpro.Conn
	session          uint64
	number, received uint32
}

func (o *fedProClient) setConn(conn net.Conn) {
	OK(conn.SetDeadline(time.Now().Add(time.Minute)))
	o.Cleanup(func() { _ = conn.Close() })
	o.conn, o.port = conn, fedpro.NewConn(conn, conn)
}

func openSession(t *testing.T, conn net.Conn) *fedProClient {
	o := &fedProClient{T: t, received: fedpro.None}
	o.setConn(conn)
	Must(conn.Write(fedpro.Frame{Kind: fedpro.NewSession, Received: fedpro.None}.Append(nil, 1)))
	status := o.expectFrame(fedpro.SessionStatus)
	o.session = status.Session
	if status.Number != 1 || status.Word(0) != 0 || o.session == 0 {
		t.Fatalf("got %+v", status)
	}
	return o
}

func connectClient(t *testing.T, address, settings string) *fedProClient {
	o := openSession(t, Must(net.Dial("tcp", address)))
	o.expectCallReply(fmt.Sprintf(`connect_with_configuration {configuration {settings: %q}}`, settings), `connect_with_configuration {result {}}`)
	return o
}

func (o *fedProClient) sendFrame(kind fedpro.Kind, payload []byte) {
	o.number++
	Must(o.conn.Write(fedpro.Frame{Kind: kind, Number: o.number, Session: o.session, Received: o.received, Payload: payload}.Append(nil)))
}

func (o *fedProClient) expectFrame(kind fedpro.Kind) fedpro.Frame {
	o.Helper()
	f, err := o.port.ReadFrame()
	if err != nil || f.Kind != kind {
		o.Fatalf("got %+v and %v, expected type %d", f, err, kind)
	}
	if kind >= fedpro.Call {
		o.received = f.Number
	}
	return f
}

func (o *fedProClient) invokeCall(call *pb.Call) (reply *pb.Reply) {
	o.Helper()
	o.sendFrame(fedpro.Call, Must(proto.Marshal(call)))
	f, reply := o.expectFrame(fedpro.Reply), new(pb.Reply)
	if f.Word(0) != o.number {
		o.Fatalf("call %d got the reply to %d", o.number, f.Word(0))
	}
	return Must(reply, proto.Unmarshal(f.Payload[4:], reply))
}

func (o *fedProClient) expectCallReply(call, reply string) {
	o.Helper()
	(&fixture{T: o.T}).expectMessage(o.invokeCall(parseText[pb.Call](call)), parseText[pb.Reply](reply))
}

func (o *fedProClient) expectCallException(call *pb.Call, name exception.Name) {
	o.Helper()
	if reply := o.invokeCall(call); reply.GetException().GetName() != string(name) {
		o.Fatalf("got %v, expected %s", reply, name)
	}
}

func (o *fedProClient) readCallback() *pb.Callback {
	o.Helper()
	callback := new(pb.Callback)
	return Must(callback, proto.Unmarshal(o.expectFrame(fedpro.Callback).Payload, callback))
}

func (o *fedProClient) expectConnectionLost(reason string) {
	o.Helper()
	if got := o.readCallback(); !strings.Contains(got.GetConnectionLost().GetName(), reason) {
		o.Fatalf("got %v, expected a loss for %q", got, reason)
	}
}

func (o *fedProClient) joinFederation() {
	o.Helper()
	if reply := o.invokeCall(parseText[pb.Call](`join_unnamed {federation: "f"}`)); reply.GetJoinUnnamed() == nil {
		o.Fatal(reply)
	}
}

func (o *fedProClient) createAndJoin() {
	o.Helper()
	if reply := o.invokeCall(newCreateCall(newZippedModule(strings.NewReader(noteModel)))); reply.GetException() != nil {
		o.Fatal(reply)
	}
	o.joinFederation()
}

func newZippedModule(content io.Reader) *pb.Module {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	Must(io.Copy(Must(w.Create("../note.fed")), content))
	OK(w.Close())
	return &pb.Module{Compressed: archive.Bytes()}
}

func newCreateCall(module *pb.Module) *pb.Call {
	return &pb.Call{Call: &pb.Call_CreateWithModuleAndTime{CreateWithModuleAndTime: &pb.CreateWithModule{Federation: "f", Module: module, TimeKind: "HLAinteger64Time"}}}
}

func formatTime(t byte) string { return fmt.Sprintf(`time {data: "\0\0\0\0\0\0\0\x%02x"}`, t) }

func TestEveryCallIsAnsweredBeforeItsCallbacks(t *testing.T) {
	o := connectClient(t, newFixture(t).address, "")
	o.createAndJoin()
	note := o.invokeCall(parseText[pb.Call](`get_interaction_class_handle {name: "Note"}`)).GetGetInteractionClassHandle().Handle
	o.expectCallReply(fmt.Sprintf(`publish_interaction {handle {%v}}`, note), `publish_interaction {}`)
	o.expectCallReply(fmt.Sprintf(`send_interaction {class {%v}}`, note), `send_interaction {}`)
	formatTimedSend := func(t byte) string {
		return fmt.Sprintf(`send_interaction_with_time {class {%v} %s}`, note, formatTime(t))
	}
	o.expectCallReply(formatTimedSend(9), `send_interaction_with_time {result {}}`)
	o.expectCallReply(`enable_regulation {`+formatTime(1)+`}`, `enable_regulation {}`)
	o.readCallback()
	o.expectCallException(parseText[pb.Call](formatTimedSend(0)), exception.InvalidLogicalTime)
	sent := o.invokeCall(parseText[pb.Call](formatTimedSend(9))).GetSendInteractionWithTime().GetResult()
	if !sent.GetRetractable() {
		t.Fatal(sent)
	}
	o.expectCallReply(fmt.Sprintf(`retract {handle {%v}}`, sent.Retraction), `retract {}`)
	o.expectCallReply(`time_advance {`+formatTime(5)+`}`, `time_advance {}`)
	if got := o.readCallback(); got.GetGrant() == nil {
		t.Fatal(got)
	}
}

func TestRetractionHandlesDifferInBytesFourToSeven(t *testing.T) {
	seen := map[string]bool{}
	for sender := range uint32(4095) {
		for _, number := range []uint64{1, 2, 1 << 19, 1 << 20} {
			r := wire.Retraction{Sender: sender + 1, Number: number}
			data := r.Handle().Data
			if seen[string(data[4:8])] || wire.ParseRetraction(data) != r {
				t.Fatalf("%v has the handle %x", r, data)
			}
			seen[string(data[4:8])] = true
		}
	}
}

func TestFedProSessionLifecycle(t *testing.T) {
	o := openSession(t, Must(net.Dial("tcp", newFixture(t).address)))
	o.sendFrame(fedpro.Heartbeat, nil)
	if o.expectFrame(fedpro.HeartbeatReply).Word(0) != o.number {
		t.Error("the heartbeat's reply has another number")
	}
	o.expectCallException(parseText[pb.Call](`list_federations {}`), exception.NotConnected)
	o.expectCallException(parseText[pb.Call](`send_interaction {}`), exception.NotConnected)
	o.expectCallReply(`connect {}`, `connect {result {}}`)
	o.expectCallException(parseText[pb.Call](`connect {}`), exception.AlreadyConnected)
	o.createAndJoin()
	o.sendFrame(fedpro.CallbackReply, nil)
	o.expectCallException(parseText[pb.Call](`disconnect {}`), exception.FederateIsExecutionMember)
	o.expectCallReply(`resign {}`, `resign {}`)
	o.expectCallReply(`disconnect {}`, `disconnect {}`)
	o.sendFrame(fedpro.Terminate, nil)
	o.expectFrame(fedpro.Terminated)
}

func TestResumeReplaysMissedFrames(t *testing.T) {
	b := newFixture(t)
	o := connectClient(t, b.address, "")
	o.createAndJoin()
	o.sendFrame(fedpro.Heartbeat, nil)
	o.sendFrame(fedpro.Call, Must(proto.Marshal(parseText[pb.Call](`query_time {}`))))
	lastReceived := o.received
	o.expectFrame(fedpro.HeartbeatReply)
	missed := o.expectFrame(fedpro.Reply)
	resume := func(session uint64, received uint32) fedpro.Frame {
		o.setConn(Must(net.Dial("tcp", b.address)))
		Must(o.conn.Write(fedpro.Frame{Kind: fedpro.Resume, Number: fedpro.None, Session: session}.Append(nil, received, 0)))
		return o.expectFrame(fedpro.ResumeStatus)
	}
	if status := resume(o.session+1, lastReceived); status.Word(0) != 1 {
		t.Errorf("another id got %+v", status)
	}
	if status := resume(o.session, lastReceived); status.Word(0) != 0 || status.Word(1) != o.number {
		t.Fatalf("got %+v", status)
	}
	if again := o.expectFrame(fedpro.Reply); again.Number != missed.Number || !bytes.Equal(again.Payload, missed.Payload) {
		t.Errorf("got %+v, expected %+v", again, missed)
	}
	o.expectCallReply(`enable_asynchronous_delivery {}`, `enable_asynchronous_delivery {}`)
	if status := resume(o.session, lastReceived); status.Word(0) != 2 {
		t.Errorf("a resume from before an acknowledged frame got %+v", status)
	}
	b.awaitLog("federate lost")
}

func TestBadInputClosesOnlyOffendingConnection(t *testing.T) {
	b := newFixture(t)
	unaffected := connectClient(t, b.address, "")
	unaffected.createAndJoin()
	oversizedCall := Must(proto.Marshal(newCreateCall(newZippedModule(bytes.NewReader(make([]byte, fom.MaxModuleBytes+1))))))
	for reason, sendBadInput := range map[string]func(*fedProClient){
		"its length is 3 bytes":     func(o *fedProClient) { Must(o.conn.Write([]byte{0, 0, 0, 3})) },
		"its length is 4294967295":  func(o *fedProClient) { Must(o.conn.Write([]byte{255, 255, 255, 255})) },
		"type 77":                   func(o *fedProClient) { o.sendFrame(77, nil) },
		"holds no call":             func(o *fedProClient) { o.sendFrame(fedpro.Call, []byte("text")) },
		"malformed message":         func(o *fedProClient) { o.sendFrame(fedpro.Call, []byte{12<<3 | 2, 1, 255}) },
		"belongs to another":        func(o *fedProClient) { o.session++; o.sendFrame(fedpro.Heartbeat, nil) },
		"modules inflate past the ": func(o *fedProClient) { o.sendFrame(fedpro.Call, oversizedCall) },
	} {
		for _, joined := range []bool{false, true} {
			o := connectClient(t, b.address, "")
			if joined {
				o.joinFederation()
			}
			sendBadInput(o)
			o.expectConnectionLost(reason)
		}
	}
	unconnected := openSession(t, Must(net.Dial("tcp", b.address)))
	Must(unconnected.conn.Write([]byte{0, 2, 0, 0}))
	unconnected.expectConnectionLost("from 24 to 65536")
	unaffected.expectCallReply(`resign {}`, `resign {}`)
}

func TestInvalidModuleExceptionNames(t *testing.T) {
	const settings1516e = "API.version=IEEE 1516-2010\n"
	address, large := newFixture(t).address, bytes.Repeat([]byte("?"), 3000)
	for _, c := range []struct {
		settings string
		module   *pb.Module
		expected exception.Name
	}{
		{"", &pb.Module{Url: "frontend_access_test.go"}, exception.CouldNotOpenFOM},
		{"", &pb.Module{Compressed: large}, exception.ErrorReadingFOM},
		{"", &pb.Module{File: &pb.Module_File{Content: large}}, exception.ErrorReadingFOM},
		{settings1516e, newZippedModule(bytes.NewReader(large)), exception.ErrorReadingFOM},
		{settings1516e, &pb.Module{File: &pb.Module_File{Content: large}}, "ErrorReadingFDD"},
	} {
		connectClient(t, address, c.settings).expectCallException(newCreateCall(c.module), c.expected)
	}
	o := connectClient(t, address, settings1516e)
	o.createAndJoin()
	o.expectCallException(parseText[pb.Call](`get_transportation_name {}`), "InvalidTransportationType")
}

func TestFlushGrantMatchesAPIVersion(t *testing.T) {
	for settings, expected := range map[string]string{
		"":                           `flush_grant {` + formatTime(5) + ` optimistic_` + formatTime(5) + `}`,
		"API.version=IEEE 1516-2010": `grant {` + formatTime(5) + `}`,
	} {
		b := newFixture(t)
		o := connectClient(t, b.address, settings)
		o.createAndJoin()
		o.expectCallReply(`flush_queue {`+formatTime(5)+`}`, `flush_queue {}`)
		b.expectMessage(o.readCallback(), parseText[pb.Callback](expected))
	}
}

func TestClosingSendsConnectionLost(t *testing.T) {
	server := rti.New(rti.Config{})
	address := Serve(t, server)
	idle, joined := connectClient(t, address, ""), connectClient(t, address, "")
	joined.createAndJoin()
	server.Close()
	idle.expectConnectionLost("shutting down")
	joined.expectConnectionLost("shutting down")
}

func TestWebSocketRequiresSameOrigin(t *testing.T) {
	address := newFixture(t).address
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, c := range []struct {
		origin, host string
		opens        bool
	}{
		{"", "rti.example", true},
		{"http://" + address, address, true},
		{"https://page.example", address, false},
		{"http://127.0.0.1:1", address, false},
		{"null", address, false},
		{"http://rebound.example", "rebound.example", false},
	} {
		options := &websocket.DialOptions{HTTPClient: client, Host: c.host, HTTPHeader: http.Header{"Origin": {c.origin}}}
		socket, _, err := websocket.Dial(t.Context(), "ws://"+address, options) //nolint:bodyclose // the library does
		if (err == nil) != c.opens {
			t.Fatalf("%+v: %v", c, err)
		}
		if c.opens {
			openSession(t, websocket.NetConn(t.Context(), socket, websocket.MessageBinary)).expectCallReply(`connect {}`, `connect {result {}}`)
		}
	}
}

func TestFedProConnectAuthorization(t *testing.T) {
	trusted, fedPro, correctPassword := newCredentials(t), federate.WithFederateProtocol(), federate.WithPassword("sésame 🔑")
	node, allowed := Must(rti.LoadCredentials(trusted)), []netip.Prefix{netip.MustParsePrefix("192.0.2.0/29")}
	local, remote := serveLocalAndRemote(t, rti.Config{Credentials: node})
	passwordLocal, passwordRemote := serveLocalAndRemote(t, rti.Config{Credentials: node, Password: rti.NewPassword("sésame 🔑")})
	plainServer, allowedRemote := serveLocalAndRemote(t, rti.Config{PlainFrom: allowed})
	for name, c := range map[string][2]error{
		"this host":                 {joinAndResign(t, local, fedPro), nil},
		"another host, certified":   {joinAndResign(t, remote, fedPro, federate.WithCredentials(trusted)), nil},
		"another host, plain":       {joinAndResign(t, remote, fedPro), exception.Unauthorized},
		"another authority":         {joinAndResign(t, remote, fedPro, federate.WithCredentials(newCredentials(t))), exception.InvalidCredentials},
		"certified, to a plain RTI": {joinAndResign(t, plainServer, fedPro, federate.WithCredentials(trusted)), exception.InvalidCredentials},
		"a named host":              {joinAndResign(t, allowedRemote, fedPro), nil},
		"the password":              {joinAndResign(t, passwordLocal, fedPro, correctPassword), nil},
		"no password":               {joinAndResign(t, passwordLocal, fedPro), exception.Unauthorized},
		"a wrong password":          {joinAndResign(t, passwordLocal, fedPro, federate.WithPassword("sesame")), exception.InvalidCredentials},
		"the password, no TLS":      {joinAndResign(t, passwordRemote, fedPro, correctPassword), exception.Unauthorized},
		"a certificate instead":     {joinAndResign(t, passwordRemote, fedPro, federate.WithCredentials(trusted)), nil},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("%s: got %v, expected %v", name, c[0], c[1])
		}
	}
	anonymous := Must(tlsconfig.LoadClient(trusted))
	anonymous.Certificates = nil
	dialTLS := func(address string) *fedProClient { return openSession(t, Must(tls.Dial("tcp", address, anonymous))) }
	newConnectCall := func(password string) *pb.Call {
		return &pb.Call{Call: &pb.Call_ConnectWithCredentials{ConnectWithCredentials: &pb.OfCredentials{Credentials: fedpro.EncodePassword(password)}}}
	}
	dialTLS(remote).expectCallException(newConnectCall("sésame 🔑"), exception.Unauthorized)
	dialTLS(passwordRemote).expectCallException(newConnectCall("sésame 🔑"), "")
	retryingClient := dialTLS(passwordRemote)
	retryingClient.expectCallException(newConnectCall("a guess"), exception.InvalidCredentials)
	retryingClient.expectCallException(newConnectCall("sésame 🔑"), exception.InvalidCredentials)
	retryingClient.expectCallException(parseText[pb.Call](`list_federations {}`), exception.NotConnected)
}
