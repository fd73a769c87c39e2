package tcp

import (
	"net"
	"testing"
)

func TestParkWakesOnDataAndClose(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go serveEcho(listener)
	conn, err := Dial(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	d, b := Detach(conn), make([]byte, 1)
	for range 200 {
		_, _ = d.Write(b)
		d.Park()
		d.Park() // the byte is still there
		if n, err := d.TryRead(b); n != 1 {
			t.Fatalf("Park returned with nothing to read: %v", err)
		}
	}
	go d.Close()
	d.Park()
}

func serveEcho(listener net.Listener) {
	conn, err := listener.Accept()
	for b := make([]byte, 1); err == nil; {
		if _, err = conn.Read(b); err == nil {
			_, err = conn.Write(b)
		}
	}
}
