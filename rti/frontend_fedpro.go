package rti

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/transport/fedpro"
	"github.com/rtid/rtid/internal/transport/simplex"
	"github.com/rtid/rtid/internal/transport/tcp"
)

// serveFedPro accepts a Federate Protocol connection, and runs its session if the session is new.
func (s *Server) serveFedPro(a acceptedConn) {
	port, fedProSession, err := s.acceptFedPro(a)
	switch {
	case err != nil:
		s.log.Warn("connection refused", "from", a.socket.RemoteAddr(), "cause", err)
		_ = a.socket.Close()
		if port != nil {
			port.Close()
		}
	case fedProSession != nil:
		s.runFedProSession(fedProSession, port, a.clientInfo)
	default:
		s.logResume(a.address)
	}
}

func (s *Server) acceptFedPro(a acceptedConn) (port *fedpro.Conn, _ *fedpro.Session, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, connectTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = a.socket.Close() })
	defer stop()
	if port, err = openPort(a); err != nil {
		return nil, nil, err
	}
	firstFrame, err := port.ReadFrame()
	if err != nil {
		return port, nil, err
	}
	eligible := s.config.canConnect(a.clientInfo)
	pair, isPair := a.socket.(*simplex.Conn)
	if isPair {
		context.AfterFunc(pair.Closed, port.SetBroken)
	}
	switch {
	case !eligible || !a.isRawSocket():
	case isPair:
		port.DetachInput(pair.Conn)
		port.SetTryWrite(tcp.GetTryWrite(pair.Output))
	default:
		port.Detach(a.socket)
	}
	fedProSession, err := s.fedProSessions.Accept(port, firstFrame, eligible)
	return port, fedProSession, err
}

func openPort(a acceptedConn) (*fedpro.Conn, error) {
	if a.firstByte == httpGet {
		return acceptWebSocket(a.conn, a.socket)
	}
	return fedpro.NewConn(a.conn, a.socket), nil
}

// runFedProSession is runSession for the Federate Protocol.
func (s *Server) runFedProSession(fedProSession *fedpro.Session, port *fedpro.Conn, from clientInfo) {
	session := s.newSession(peer.NewContext(s.ctx, &peer.Peer{Addr: from.address}))
	session.writer, session.isFedPro = fedProSession, true
	session.handshake = &connectHandshake{config: &s.config, client: from, onConnect: fedProSession.Connect}
	session.handshake.deadline = time.AfterFunc(connectTimeout, func() { session.cancel(errors.New("it did not connect in time")) })
	defer session.handshake.deadline.Stop()
	fedProSession.Start(port, session.onWritable, session.cancel)
	s.goroutines.Go(func() { session.closeSession(session.readFedPro(fedProSession)) })
	<-session.ctx.Done()
	cause := context.Cause(session.ctx)
	if errors.Is(cause, fedpro.ErrMalformed) {
		s.log.Warn("connection ended", "from", from.address, "cause", cause)
	}
	fedProSession.End(cause, status.Convert(cause).Message())
}

func (s *session) readFedPro(fedProSession *fedpro.Session) error {
	for {
		port, err := fedProSession.AwaitConn(s.ctx)
		if err == nil {
			err = s.readPort(fedProSession, port)
		}
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		} else if !errors.Is(err, fedpro.ErrDropped) {
			return err
		}
	}
}

// readPort runs a port's calls until the port ends. Calls that are unread when the port breaks may be the client's last.
func (s *session) readPort(fedProSession *fedpro.Session, port *fedpro.Conn) (err error) {
	s.port.Store(port)
	s.updateDeparting()
	defer context.AfterFunc(port.Broken(), s.updateDeparting)()
	for err == nil {
		err = s.runPortCalls(fedProSession, port)
	}
	return err
}

// runPortCalls runs some calls from port. The federation's hub runs a joined federate's calls, until one has to wait.
func (s *session) runPortCalls(fedProSession *fedpro.Session, port *fedpro.Conn) (err error) {
	if fedProSession.NeedsTimedReceive(port) {
		calls, err := fedProSession.ReceiveTimed(port)
		runErr := s.runCalls(calls)
		return cmp.Or(runErr, err)
	}
	m := s.joined.Load()
	if m == nil || port.Direct() == nil {
		calls, err := fedProSession.Receive(port, true)
		runErr := s.runCalls(calls)
		return cmp.Or(runErr, err)
	}
	m.federation.hub.Serve(port.Direct(), func() bool {
		var calls []byte
		calls, err = fedProSession.Receive(port, false)
		ran := len(calls) == 0 || m.tryRunCalls(calls)
		if m.federation.hasRelayLinks.Load() {
			runtime.Gosched() // a link's writer, which the calls woke, runs here sooner than on another thread
		}
		return ran && err == nil && !fedProSession.NeedsTimedReceive(port)
	})
	rest, failure := m.finishCalls()
	if failure == nil {
		failure = s.runCalls(rest)
	}
	return cmp.Or(failure, err)
}
