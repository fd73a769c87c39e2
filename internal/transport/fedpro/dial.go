package fedpro

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rtid/rtid/internal/base/syncutil"
	"github.com/rtid/rtid/internal/transport/tcp"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// redialInterval separates attempts to resume.
const redialInterval = 50 * time.Millisecond

// Dialer holds the settings with which a client reconnects to its RTI.
type Dialer struct {
	// Context cancels attempts to resume.
	Context context.Context
	Dial    func(context.Context) (*Conn, error)
	// Grace is how long to try to resume, until the RTI has reported its own grace period. Zero disables resuming.
	Grace time.Duration
	// OnWritable is called once Write has capacity after a rejected write.
	OnWritable func()
}

// Open starts a session on conn, which it closes on failure. The first call must be that of [Client.NewConnectCall].
func (d Dialer) Open(ctx context.Context, conn *Conn) (*Client, error) {
	requestedAt := time.Now()
	status, err := conn.handshake(ctx, Frame{Kind: NewSession, Received: None}.Append(nil, version), SessionStatus)
	if err != nil {
		return nil, err
	}
	c := &Client{ctx: d.Context, dial: d.Dial, initialConn: conn}
	c.timeouts, c.codec.onGrace = tcp.Timeouts{Grace: d.Grace, RoundTrip: time.Since(requestedAt)}, c.setGrace
	c.replay, c.codec.replayBuffer = newReplayBuffer(status.Session), &c.replay
	c.conn, c.onWritable, c.onWriteError = conn, d.OnWritable, c.handleWriteError
	if d.Grace == 0 {
		c.replay.retainBytes = 0
	}
	return c, nil
}

// setGrace needs the lock.
func (c *Client) setGrace(grace time.Duration) {
	c.timeouts.Grace = grace
	if socket, ok := c.conn.base.(net.Conn); ok {
		tcp.LimitPeerTimeout(socket, grace)
	}
}

// NewConnectCall returns the call with which the client connects. The password may be empty.
func (c *Client) NewConnectCall(password string) *pb.Call {
	connect := &pb.Connect{Configuration: &pb.Configuration{Settings: pipelinesSetting}}
	if c.replay.retainBytes == 0 {
		connect.Configuration.Settings += "\n" + neverResumesSetting
	} else {
		connect.Configuration.Settings += "\n" + reportGraceSetting
	}
	if password == "" {
		return &pb.Call{Call: &pb.Call_ConnectWithConfiguration{ConnectWithConfiguration: connect}}
	}
	connect.Credentials = EncodePassword(password)
	return &pb.Call{Call: &pb.Call_ConnectWithConfigurationAndCredentials{ConnectWithConfigurationAndCredentials: connect}}
}

var errRejected = errors.New("the RTI refused the session")

// handshake sends a connection's first frame, and returns the response. On an error or a failure status, it closes the connection.
func (c *Conn) handshake(ctx context.Context, handshakeFrame []byte, expectedKind Kind) (response Frame, err error) {
	defer context.AfterFunc(ctx, c.Close)()
	if _, err = c.stream.Write(handshakeFrame); err == nil {
		response, err = c.ReadFrame()
	}
	if err == nil && response.Kind != expectedKind {
		err = response.newUnexpectedError()
	} else if err == nil && response.Word(0) != statusOK {
		err = fmt.Errorf("%w, with status %d", errRejected, response.Word(0))
	}
	if err != nil {
		c.Close()
	}
	return response, err
}

// resume replaces a connection that has failed. It returns cause if the session is not resumed within the grace period.
func (c *Client) resume(previous *Conn, cause error) error {
	previous.Close()
	ctx, cancel := context.WithTimeout(c.ctx, c.timeouts.Grace)
	defer cancel()
	for droppedAt := time.Now(); ctx.Err() == nil; {
		if err := c.tryResume(ctx, c.timeouts.Attempt(time.Since(droppedAt))); err == nil || errors.Is(err, errRejected) {
			return err
		}
		syncutil.Sleep(ctx, redialInterval)
	}
	return cause
}

func (c *Client) tryResume(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	replay := &c.replay
	request := Frame{Kind: Resume, Number: None, Session: replay.sessionID, Received: replay.lastReceived}.Append(nil, replay.lastReceived, replay.oldestRetained())
	c.mu.Unlock()
	requestedAt := time.Now()
	status, err := conn.handshake(ctx, request, ResumeStatus)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || !replay.rewind(status.Word(1)) {
		conn.Close()
		return fmt.Errorf("%w: it lacks calls that are no longer kept", errRejected)
	}
	c.conn, c.timeouts.RoundTrip = conn, time.Since(requestedAt)
	c.isWriterWaiting = true // a writer may wait for the previous connection
	c.startWriteLoop(nil)
	return nil
}
