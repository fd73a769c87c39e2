package rti_test

import (
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

func TestClientMayTakeOneMinuteToConnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 59 * time.Second
		listener, server := bufconn.Listen(1<<16), rti.New(rti.Config{})
		ServeOn(t, server, listener)
		conn := Must(listener.Dial())
		time.Sleep(delay)
		slow, silent := openSession(t, conn), openSession(t, Must(listener.Dial()))
		OK(silent.conn.SetDeadline(time.Time{}))
		time.Sleep(delay)
		slow.expectCallReply(`connect {}`, `connect {result {}}`)
		silent.expectConnectionLost("did not connect in time")
	})
}
