package optimistic_test

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/goleak"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync/pdes"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is an RTI, on which each startFederation call selects a new federation.
type fixture struct {
	ctx             context.Context
	address         string
	federationCount int
}

func newFixture(t *testing.T) *fixture {
	return &fixture{ctx: NewTestContext(t), address: Serve(t, rti.New(rti.Config{}))}
}

func (fx *fixture) startFederation() { fx.federationCount++ }

func (fx *fixture) join(name string, options ...federate.Option) *federate.Federate {
	return Must(federate.Join(fx.ctx, fmt.Sprint(fx.federationCount), name, append(options, federate.WithRTI(fx.address))...))
}

type kernelResult struct {
	pdes.Result
	err error
}

// startKernel runs a kernel in the background, and resigns it afterwards.
func startKernel[M any](fx *fixture, model *pdes.Model[M], options pdes.Options, part optimistic.Part[M]) <-chan kernelResult {
	f, done := fx.join("", optimistic.WithKernel()), make(chan kernelResult, 1)
	go func() {
		result, err := optimistic.Run(fx.ctx, f, model, options, part)
		_ = f.Resign(fx.ctx)
		done <- kernelResult{result, err}
	}()
	return done
}
