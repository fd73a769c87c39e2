// Package transportflag turns the value of --via into a federate's option.
package transportflag

import (
	"fmt"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/wire"
)

var optionsByTransport = map[string]federate.Option{
	wire.TransportSHM:    federate.WithOptions(),
	wire.TransportGRPC:   federate.WithoutRings(),
	wire.TransportFedPro: federate.WithFederateProtocol(),
}

// Check returns an error if via is not the name of a transport.
func Check(via string) error {
	if optionsByTransport[via] == nil {
		return fmt.Errorf("--via is shm, grpc or fedpro, not %q", via)
	}
	return nil
}

// Option returns the join option for the transport via, which must have passed [Check].
func Option(via string) federate.Option { return optionsByTransport[via] }
