// Package simtest runs whole clusters from a seed, on a fake clock and network, and checks their histories.
//
// One goroutine, the scheduler, performs one step at a time and then waits until all other goroutines are blocked.
// All communication between the product's components passes through the scheduler, so their goroutines cannot race.
package simtest

import (
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/rti/internal/blobstore"
)

// Federation is the name of the one federation. Its time is an integer, and its leader is host 0.
const Federation = "simulated"

// Product is the servers of all hosts.
type Product interface {
	// Session starts a federate's session at a host.
	Session(host int, federate string) Endpoint
	// Blocked reports whether a sender waits for a slow receiver.
	Blocked() bool
	Close()
}

// Start makes the servers, and the federation with the given module.
type Start func(Environment, *fom.Module) (Product, error)

// Environment replaces the servers' network and disk.
type Environment interface {
	blobstore.Store
	// Link connects a host's relay to the leader, and returns a way to send datagrams along with it.
	Link(host int, relay, leader Endpoint) Datagrams
}

// Datagrams queues the delivery of a datagram, which runs later or never. It reports whether the datagram was accepted.
type Datagrams func(deliver func()) bool

// Endpoint is one end of a connection. No method may wait for another endpoint.
type Endpoint interface {
	// Output removes and returns the endpoint's pending output.
	Output() []byte
	// Input offers a batch, and reports whether the endpoint accepted it.
	Input(batch []byte) bool
	// Ended returns the endpoint's reason for ending the connection, or nil.
	Ended() error
	// End notifies the endpoint, once, that the connection has ended.
	End(cause error)
}
