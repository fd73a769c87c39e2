package console

import "net"

// ListenOnPipe returns a console that accepts its connections from pipe.
func ListenOnPipe(pipe net.Listener) (*Console, error) {
	c, err := Listen("127.0.0.1:0", Config{})
	if err != nil {
		return nil, err
	}
	port := c.listener
	c.listener = listenerWithAddress{pipe, port.Addr()}
	return c, port.Close()
}

type listenerWithAddress struct {
	net.Listener
	address net.Addr
}

func (a listenerWithAddress) Addr() net.Addr { return a.address }

// ListenWithTLS listens on loopback with TLS and token authentication, as Listen does on other addresses.
func ListenWithTLS(credentials string) (*Console, error) {
	c, err := Listen("127.0.0.1:0", Config{})
	if err != nil {
		return nil, err
	}
	return c, c.enableTLS(nil, credentials)
}
