package rti

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/internal/execution"
	"github.com/rtid/rtid/rti/internal/inspect"
)

const (
	watchPeriod = 250 * time.Millisecond
	// maxWatchers bounds the watchers of one federation. Each watcher adds a look-up to every delivery.
	maxWatchers = 16
	maxFlows    = 16384
	// maxSamples bounds the messages that are kept for one report.
	maxSamples = 64
)

// watcher counts deliveries and samples a few. The federation's lock guards it, and is never held while samples are decoded or sent.
type watcher struct {
	request *adminpb.WatchRequest
	// routes finds a flow without looking at names. A federate that joins again has a new route, and the old flow.
	routes      map[route]int
	flowsByName map[flowName]int
	// routeCache avoids a look-up in routes for most deliveries. No route is zero, so an unused slot matches no route.
	routeCache [1024]struct {
		route
		flow int
	}
	trafficSnapshot
}

// trafficSnapshot holds the data for one traffic report.
type trafficSnapshot struct {
	flows                       []flow
	samples                     []inspect.Sample
	skippedCount, unlistedCount uint64
}

type route struct {
	sender, receiver uint32
	class            uint64 // the interaction class handle, or the object class handle in the upper 32 bits
}

type flowName struct{ sender, class, receiver string }

type flow struct {
	*flowName
	isSampled       bool
	messages, bytes uint64
}

// watchTraffic reports until the federation or ctx ends.
func (fed *federation) watchTraffic(ctx context.Context, request *adminpb.WatchRequest, send func(*adminpb.Traffic) error) error {
	if err := fed.checkIncarnation(request.Incarnation); err != nil {
		return err
	}
	w := &watcher{request: request, routes: map[route]int{}, flowsByName: map[flowName]int{}}
	if err := fed.updateIfAlive(func() error { return fed.addWatcher(w) }); err != nil {
		return err
	}
	defer fed.updateAndFlush(func() { fed.removeWatcher(w) })
	ticker, start := time.NewTicker(watchPeriod), time.Now()
	defer ticker.Stop()
	for {
		var taken trafficSnapshot
		var ended bool
		fed.updateAndFlush(func() { taken, ended = w.takeSnapshot(), fed.isDestroyed })
		if err := send(taken.buildTraffic(time.Since(start))); err != nil || ended {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}

func (fed *federation) addWatcher(w *watcher) error {
	if fed.monitor.watcherCount == maxWatchers {
		return status.Errorf(codes.ResourceExhausted, "%q is at its limit of %d watchers", fed.name, maxWatchers)
	}
	fed.monitor.watcherCount++
	fed.state.AddTap(w)
	return nil
}

func (fed *federation) removeWatcher(w *watcher) {
	fed.monitor.watcherCount--
	fed.state.RemoveTap(w)
}

// Delivered allocates only for a new flow or a sample.
func (w *watcher) Delivered(d execution.Delivery) {
	f := w.findFlow(&d)
	if f == nil {
		w.unlistedCount++
		return
	}
	size := countPayloadBytes(d.Message)
	f.messages, f.bytes = f.messages+1, f.bytes+size
	switch {
	case !f.isSampled:
	case len(w.samples) == maxSamples:
		w.skippedCount++
	default:
		w.samples = append(w.samples, newSample(d, f.flowName, size))
	}
}

func countPayloadBytes(m *wire.Message) uint64 {
	size := len(m.Tag)
	for values := m.Values; len(values) > 0; {
		var v wire.Value
		v, values = values.Cut()
		size += len(v.Bytes)
	}
	return uint64(size)
}

func newSample(d execution.Delivery, name *flowName, size uint64) inspect.Sample {
	object, _ := d.Object()
	heading := &adminpb.Message{Sender: name.sender, Receiver: name.receiver, Class: name.class, Object: object, Bytes: size}
	return inspect.Take(heading, d.Message, d.Model, d.Interaction())
}

func getClassKey(d *execution.Delivery) (key uint64, name string) {
	if class := d.Interaction(); class != nil {
		return uint64(class.Handle), class.Name
	}
	_, class := d.Object()
	return uint64(class.Handle) << 32, class.Name
}

// findFlow returns nil if there are too many flows.
func (w *watcher) findFlow(d *execution.Delivery) *flow {
	class, className := getClassKey(d)
	key := route{d.Sent().Retraction.Sender, d.Receiver.Handle, class}
	slot := &w.routeCache[(uint64(key.sender)*33+uint64(key.receiver)+(class+class>>32)*389)%uint64(len(w.routeCache))]
	if slot.route == key {
		return &w.flows[slot.flow]
	}
	i, known := w.routes[key]
	if !known {
		i, known = w.findOrAddFlow(flowName{cmp.Or(d.Sender(), "(RTI)"), className, d.Receiver.Name})
		if !known {
			return nil
		}
		if len(w.routes) == 2*maxFlows {
			clear(w.routes)
		}
		w.routes[key] = i
	}
	slot.route, slot.flow = key, i
	return &w.flows[i]
}

func (w *watcher) findOrAddFlow(name flowName) (i int, found bool) {
	i, found = w.flowsByName[name]
	if found || len(w.flows) == maxFlows {
		return i, found
	}
	matches := func(filter, given string) bool { return filter == "" || filter == given }
	r := w.request
	isSampled := r.Messages && matches(r.Sender, name.sender) && matchClass(r.Class, name.class) && matches(r.Receiver, name.receiver)
	w.flowsByName[name], w.flows = len(w.flows), append(w.flows, flow{flowName: new(name), isSampled: isSampled})
	return len(w.flows) - 1, true
}

// matchClass reports whether the qualified className is filter or a subclass of it. An empty filter matches every class.
func matchClass(filter, className string) bool {
	return filter == "" || className == filter || strings.HasPrefix(className, filter+".")
}

func (w *watcher) takeSnapshot() trafficSnapshot {
	taken := w.trafficSnapshot
	taken.flows, w.samples, w.skippedCount = slices.Clone(w.flows), nil, 0
	return taken
}

func (w trafficSnapshot) buildTraffic(elapsed time.Duration) *adminpb.Traffic {
	traffic := &adminpb.Traffic{Seconds: elapsed.Seconds(), Skipped: w.skippedCount, Unlisted: w.unlistedCount}
	for _, f := range w.flows {
		traffic.Flows = append(traffic.Flows, &adminpb.Flow{Sender: f.sender, Class: f.class, Receiver: f.receiver, Messages: f.messages, Bytes: f.bytes})
	}
	for _, sample := range w.samples {
		traffic.Messages = append(traffic.Messages, sample.Decode())
	}
	return traffic
}
