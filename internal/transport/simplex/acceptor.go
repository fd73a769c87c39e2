package simplex

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// Acceptor pairs a server's connections. The zero value is ready.
type Acceptor struct {
	handoffs sync.Map // from pairKey to chan net.Conn
}

// pairKey includes the host, so that the upstream connection's access rights hold for both.
type pairKey struct {
	host  string
	token [tokenBytes]byte
}

// Accept reads conn's preface from input, and waits for conn's counterpart.
// For the upstream connection it returns the pair, as a *[Conn]. For the downstream one it returns nil
// if the pair now owns conn, and conn itself if that has to carry both directions.
func (a *Acceptor) Accept(ctx context.Context, conn net.Conn, input io.Reader) (net.Conn, error) {
	var preface [2 + tokenBytes]byte
	if _, err := io.ReadFull(input, preface[:]); err != nil {
		return nil, err
	}
	key := pairKey{token: [tokenBytes]byte(preface[2:])}
	key.host, _, _ = net.SplitHostPort(conn.RemoteAddr().String())
	stored, _ := a.handoffs.LoadOrStore(key, make(chan net.Conn))
	defer a.handoffs.Delete(key)

	var send, receive chan net.Conn
	if preface[1] == downstream {
		send = stored.(chan net.Conn)
	} else {
		receive = stored.(chan net.Conn)
	}
	ctx, cancel := context.WithTimeout(ctx, pairingTimeout)
	defer cancel()
	select {
	case send <- conn:
		return nil, nil
	case output := <-receive:
		return confirmPair(conn, output), nil
	case <-ctx.Done():
	}
	if send == nil {
		return nil, fmt.Errorf("the downstream connection from %s did not arrive within %v", key.host, pairingTimeout)
	}
	_, err := conn.Write([]byte{unpaired})
	return conn, err
}

func confirmPair(input, output net.Conn) *Conn {
	closed, setClosed := context.WithCancel(context.Background())
	_ = output.SetDeadline(time.Time{})
	_, _ = output.Write([]byte{paired}) // the read below gets the same failure
	go func() {
		defer setClosed()
		defer output.Close()
		_, _ = output.Read(make([]byte, 1))
	}()
	return &Conn{Conn: input, Output: output, Closed: closed}
}
