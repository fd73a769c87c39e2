// Package testclient selects the transport of a test's federates.
package testclient

import "github.com/rtid/rtid/federate"

// WithTransport returns the option for a transport's name, as a federate's status gives it.
func WithTransport(name string) federate.Option {
	return map[string]federate.Option{"shm": federate.WithOptions(), "grpc": federate.WithoutRings(), "fedpro": federate.WithFederateProtocol()}[name]
}
