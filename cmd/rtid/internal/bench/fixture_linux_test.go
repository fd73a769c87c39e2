package bench_test

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

const model = `<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">
  <objects><objectClass name="HLAobjectRoot"><objectClass name="Craft" dimensions="East">
    <attribute name="Place" transportation="HLAreliable" order="TimeStamp"/>
  </objectClass></objectClass></objects>
  <interactions><interactionClass name="HLAinteractionRoot">
    <interactionClass name="Note" dimensions="East" transportation="HLAreliable" order="TimeStamp"><parameter name="Text"/></interactionClass>
  </interactionClass></interactions>
  <dimensions><dimension name="East" upperBound="100000000"/></dimensions>
  <switches><nonRegulatedGrant isEnabled="true"/></switches>
</objectModel>`

// fixture is an in-process daemon, on which a scenario of a given size runs in phases.
type fixture struct {
	*testing.B
	ctx     context.Context
	address string
	size    int
}

// forEachSize runs scenario once for each size. A phase whose cost per unit rises with the size is superlinear.
func forEachSize(b *testing.B, scenario func(*fixture), sizes ...int) {
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				debug.FreeOSMemory()
				OK(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // resets the peak resident set size
				server, listener := rti.New(rti.Config{Saves: b.TempDir()}), ListenLoopback()
				go func() { OK(server.Serve(listener)) }()
				scenario(&fixture{b, b.Context(), listener.Addr().String(), size})
				server.Close()
			}
			b.ReportMetric(readPeakMegabytes(), "peak-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// measurePhase reports the CPU time of client and daemon together, divided by the size.
func (fx *fixture) measurePhase(name string, work func()) {
	before := getCPUTime()
	work()
	fx.ReportMetric(float64(getCPUTime()-before)/1e3/float64(fx.size), name+"-µs")
}

// measureEach measures a phase that calls unit once for each index, and then calls each of waits.
func (fx *fixture) measureEach(name string, unit func(i int), waits ...func()) {
	fx.measurePhase(name, func() {
		for i := range fx.size {
			unit(i)
		}
		for _, wait := range waits {
			wait()
		}
	})
}

func getCPUTime() time.Duration {
	var usage syscall.Rusage
	OK(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func readPeakMegabytes() (kilobytes float64) {
	_, rest, _ := strings.Cut(string(Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	Must(fmt.Sscan(rest, &kilobytes))
	return kilobytes / 1024
}

// testFederate is a federate that counts its callbacks.
type testFederate struct {
	*federate.Federate
	fixture       *fixture
	craftClass    *federate.ObjectClass
	noteClass     *federate.Class
	placeValue    federate.Value
	textValue     federate.Value
	discovered    []*federate.Object
	callbackCount int
}

func (fx *fixture) join(name string, options ...federate.Option) *testFederate {
	f := Must(federate.Join(fx.ctx, "scale", name, append(options, federate.WithRTI(fx.address), federate.WithModule("scale.xml", []byte(model)))...))
	fx.Cleanup(f.Close)
	p := &testFederate{Federate: f, fixture: fx, craftClass: Must(f.PublishObjects(fx.ctx, "Craft")), noteClass: Must(f.Publish(fx.ctx, "Note"))}
	p.placeValue, p.textValue = Must(p.craftClass.Attribute("Place")).With(make([]byte, 24)), Must(p.noteClass.Parameter("Text")).With(make([]byte, 24))
	return p
}

func (p *testFederate) subscribeObjectClass(class string, observer federate.Observer) *federate.ObjectClass {
	countCallback := func(*federate.Change) { p.callbackCount++ }
	observer.OnDiscover, observer.OnReflect, observer.OnRemove = func(o *federate.Object) { p.discovered, p.callbackCount = append(p.discovered, o), p.callbackCount+1 }, countCallback, countCallback
	return Must(p.SubscribeObjects(p.fixture.ctx, class, observer))
}

func (p *testFederate) subscribeInteraction(class string) {
	Must(p.Subscribe(p.fixture.ctx, class, func(*federate.Interaction) { p.callbackCount++ }))
}

func (p *testFederate) awaitCallbacks(count int) {
	for p.callbackCount < count {
		OK(p.Receive(p.fixture.ctx))
	}
	p.callbackCount -= count
}

// startReceiving receives one callback per unit in the background, and returns a function that waits for the last.
func (p *testFederate) startReceiving() (wait func()) {
	return runInBackground(func() { p.awaitCallbacks(p.fixture.size) })
}

func runInBackground(work func()) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return func() { <-done }
}
