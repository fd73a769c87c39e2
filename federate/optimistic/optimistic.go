// Package optimistic runs a [pdes.Model] in a federation: partitioned over several
// federates, each of which embeds a kernel, and alongside other kinds of federate.
//
// Kernels exchange batches of events, anti-messages and GVT markers on a dedicated
// interaction class. The model exchanges BaseMsg with other federates through a
// [Gateway], which uses standard HLA services. One unit of model time is a second,
// and the federation must use integer time, in nanoseconds.
package optimistic

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/timesync"
	"github.com/rtid/rtid/timesync/pdes"
)

// MaxKernels is the maximum number of federates that run one model. A federation holds one such model.
const MaxKernels = 64

// WithKernel returns the join option that a federate needs in order to call [Run].
func WithKernel() federate.Option {
	var module strings.Builder
	module.WriteString("(FED (Federation kernels) (FEDversion v1.3) (interactions (class InteractionRoot reliable receive\n")
	module.WriteString("(class Kernel reliable receive (parameter Rank) (parameter Parcel)\n")
	for rank := range MaxKernels {
		fmt.Fprintf(&module, "(class To%d reliable receive)\n", rank)
	}
	module.WriteString("))))")
	return federate.WithOptions(federate.WithModule("kernels.fed", []byte(module.String())), federate.WithEcho())
}

// Part specifies the partition of a model that a federate runs. The zero value is the whole model, with no gateway.
type Part[M any] struct {
	// Rank is the federate's index, from 0 to Kernels-1. A Kernels value of 0 means 1.
	Rank, Kernels int
	// Gateway is the model's gateway, if any. Every rank sets the field, and rank 0 runs the gateway.
	Gateway *Gateway[M]
}

// Run runs a federate's partition of a model, and returns the result of the whole model.
// All kernels need the same model and options; they wait for each other to start.
// Run takes over the federate's time management and callbacks, so resign afterwards.
//
// Under `rtid run`, the federation file's `until` is the default of options.Until, and with a gateway also its maximum.
func Run[M any](ctx context.Context, f *federate.Federate, model *pdes.Model[M], options pdes.Options, part Part[M]) (pdes.Result, error) {
	kernels := max(part.Kernels, 1)
	switch {
	case part.Kernels < 0 || kernels > MaxKernels || part.Rank < 0 || part.Rank >= kernels:
		return pdes.Result{}, fmt.Errorf("there is no rank %d among %d kernels, of at most %d", part.Rank, part.Kernels, MaxKernels)
	case f.TimeKind() != timesync.IntegerTime:
		return pdes.Result{}, errors.New("a kernel needs a federation on HLAinteger64Time")
	}
	var err error
	if options.Until, err = resolveUntil(options.Until, part.Gateway != nil); err != nil {
		return pdes.Result{}, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	follower := &follower[M]{f: f}
	l := &link[M]{ctx: ctx, f: f, rank: part.Rank, peers: make([]peer, kernels), clock: follower}
	err = l.declareInterests()
	if err == nil && part.Gateway != nil && part.Rank == 0 {
		l.clock, err = part.Gateway.open(ctx, f, model, options)
		defer func() { part.Gateway.session = nil }()
	} else if err == nil {
		err = follower.open(ctx)
	}
	if err == nil {
		err = l.exchangeHellos()
	}
	if err != nil {
		return pdes.Result{}, err
	}
	defer l.monitorPeers(fail)()
	result, err := pdes.RunFederated(ctx, model, options, l)
	if err == nil {
		err = l.clock.close(ctx)
	}
	return result, err
}

// resolveUntil applies a launcher's end time, past which a gateway would wait for a grant for ever.
func resolveUntil(requested float64, hasGateway bool) (float64, error) {
	text := os.Getenv(federate.EnvUntil)
	if text == "" {
		return requested, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", federate.EnvUntil, err)
	}
	if limit := toModelTime(federate.Time(duration)); requested == 0 || hasGateway && requested > limit {
		return limit, nil
	}
	return requested, nil
}
