package shmadapter

import (
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/rti/fom"
)

var (
	externalAddress = netip.MustParseAddrPort("127.0.9.9:9")
	echoPort        = netip.MustParseAddrPort("127.0.1.1:7")
)

// addSubscriber adds a Go federate that records the messages of class, calls work and advances to the end.
func (fx *fixture) addSubscriber(class string, work func(f *federate.Federate) error) *[]federate.BaseMsg {
	var received []federate.BaseMsg
	fx.externalFederate = func(f *federate.Federate) func() error {
		fx.requireNoError(f.SubscribeMsg(fx.Context(), class, func(m *federate.BaseMsg) {
			received = append(received, *m)
			received[len(received)-1].MsgContent = slices.Clone(m.MsgContent)
		}))
		return func() error {
			err := work(f)
			if err == nil {
				_, err = f.Advance(fx.Context(), federate.Time(fx.Until))
			}
			return err
		}
	}
	return &received
}

func doNothing(*federate.Federate) error { return nil }

func TestGoFederateExchangesDatagramsWithProgram(t *testing.T) {
	fx := newFixture(t, 2*ms, time.Second)
	fx.addScenario("echo", "1.1", "echo", 7)
	received := fx.addSubscriber(federate.Outer, func(f *federate.Federate) error {
		return f.SendMsg(t.Context(), federate.Outer, &federate.BaseMsg{
			SendSockAddr: externalAddress, RecvSockAddr: echoPort, EventTime: 15 * ms, MsgContent: []byte("ping"),
		})
	})
	fx.run().expectOutput("echo", "4 from 127.0.9.9 at 15000")
	expected := []federate.BaseMsg{{
		SendSockAddr: echoPort, RecvSockAddr: externalAddress, CurrentTime: 15 * ms, EventTime: 17 * ms,
		MsgType: federate.MsgData, CommType: federate.UDP, MsgContent: []byte("ping"),
	}}
	if !reflect.DeepEqual(*received, expected) {
		t.Errorf("the federate received %+v, expected %+v", *received, expected)
	}
}

func TestProgramSendsAtSimulatedTimes(t *testing.T) {
	fx := newFixture(t, 3*ms, 10*time.Second)
	fx.addScenario("beacon", "1.1", "beacon", externalAddress.Addr(), 9, 1000, 20_000)
	received := fx.addSubscriber(federate.Outer, doNothing)
	fx.run()
	if len(*received) != 500 {
		t.Errorf("the federate received %d messages, expected 500", len(*received))
	}
	for i, m := range *received {
		if sent := time.Duration(i) * 20 * ms; m.CurrentTime != sent || m.EventTime != sent+fx.Latency {
			t.Fatalf("message %d is %+v, expected one sent at %v", i, m, sent)
		}
	}
}

func TestTrafficUsesGroupClassOrOuter(t *testing.T) {
	for class, expected := range map[string]string{"A_Inter": "127.0.1.2", "B_Inter": "127.0.2.1", "_Outer": "127.0.1.1"} {
		fx := newFixture(t, ms, time.Second)
		fx.addScenario("a", "1.1", "beacon", "127.0.1.2", 7, 1, 0)
		fx.addScenario("b", "1.2", "bind_and_pause", 0)
		fx.addScenario("c", "2.1", "beacon", "127.0.0.1", 7, 1, 0)
		fx.addScenario("d", "2.1", "bind_and_pause", 0)
		fx.addScenario("e", "2.2", "beacon", "127.0.1.1", 7, 1, 0)
		fx.addScenario("f", "1.1", "bind_and_pause", 0)
		received := fx.addSubscriber("BaseMsg."+class, doNothing)
		fx.run()
		if len(*received) != 1 || (*received)[0].RecvSockAddr.Addr().String() != expected {
			t.Errorf("%s carried %+v, expected one message for %s", class, *received, expected)
		}
	}
}

func newReceiveOrderModule(t *testing.T) []byte {
	module, err := fom.BaseMsgModule()
	if err != nil {
		t.Fatal(err)
	}
	changed := strings.NewReplacer(">HLAreliable<", ">HLAbestEffort<", ">TimeStamp<", ">Receive<").Replace(string(module))
	if changed == string(module) {
		t.Fatal("the module declares no order or transport to change")
	}
	return []byte(changed)
}

func TestStreamArrivesIntactThroughFullWindow(t *testing.T) {
	for _, module := range [][]byte{nil, newReceiveOrderModule(t)} {
		fx := newFixture(t, ms, time.Minute)
		fx.module = module
		fx.addScenario("source", "1.1", "source", "127.0.2.1", 10*bufferBytes)
		fx.addScenario("sink", "2.1", "sink", 5_000_000)
		fx.run().expectOutput("sink", fmt.Sprint(10*bufferBytes, " bytes, 0 wrong"))
		// The sink sleeps for 5 s, and then each window takes a round trip at least.
		var blocked int
		if _, err := fmt.Sscanf(strings.Split(fx.outputs["source"].String(), "\n")[2], "at %d", &blocked); err != nil || blocked < 5_018_000 {
			t.Errorf("the source printed %q, expected a write blocked by the send window", fx.outputs["source"])
		}
	}
}

func TestReceiveOrderMessageArrivesByNextStep(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("echo", "1.1", "echo", 7)
	fx.addScenario("stepper", "1.2", "steps")
	fx.addSubscriber(federate.Outer, func(f *federate.Federate) error {
		class, err := f.Publish(t.Context(), federate.Outer)
		fx.requireNoError(err)
		fx.requireNoError(f.SetOrder(t.Context(), class, federate.ReceiveOrder))
		return f.SendMsg(t.Context(), federate.Outer, &federate.BaseMsg{SendSockAddr: externalAddress, RecvSockAddr: echoPort})
	})
	fx.run().expectOutput("echo", "0 from 127.0.9.9 at 10000")
}

func TestReceiveOrderMessageReachesIdleGroupWithinLatency(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.module = newReceiveOrderModule(t)
	fx.addScenario("echo", "1.1", "echo", 7)
	fx.addSubscriber(federate.Outer, func(f *federate.Federate) error {
		_, err := f.Advance(t.Context(), federate.Time(500*ms))
		return errors.Join(err, f.SendMsg(t.Context(), federate.Outer, &federate.BaseMsg{SendSockAddr: externalAddress, RecvSockAddr: echoPort}))
	})
	// The group may be at either side of the grant that the sender's advance allows.
	if got := fx.run().outputs["echo"].String(); got != "0 from 127.0.9.9 at 500000\n" && got != "0 from 127.0.9.9 at 501000\n" {
		t.Errorf("echo printed %q, expected the message at 500 or 501 ms", got)
	}
}

func TestUnacceptedConnectsFailOrRetry(t *testing.T) {
	fx := newFixture(t, ms, time.Hour)
	fx.Outside = []netip.Addr{externalAddress.Addr()}
	fx.addScenario("listener", "2.1", "slow_listener")
	for name, to := range map[string]string{"no host": "127.0.8.8", "no port": "127.0.1.1", "no answer": "127.0.9.9"} {
		fx.addScenario(name, "1.1", "source", to, 0)
	}
	fx.addScenario("first", "1.2", "source", "127.0.2.1", 0)
	fx.addScenario("second", "1.2", "source", "127.0.2.1", 0)
	fx.run().expectOutput("no host", "connect(fd, TO(to)): Connection refused\nat 2000")
	fx.expectOutput("no port", "connect(fd, TO(to)): Connection refused\nat 2000")
	fx.expectOutput("no answer", "connect(fd, TO(to)): Connection timed out\nat 127014000")
	const connected = "connect(fd, TO(to)) = 0\nwrite(fd, all, get_int_argument(1)) = 0\nat "
	fx.expectOutput("first", connected+"2000")
	fx.expectOutput("second", connected+"1004000")
}

func TestEveryDatagramIsReadOrCounted(t *testing.T) {
	const flood = 20_000 // several send budgets, so the sender must wait
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("flood", "1.1", "beacon", "127.0.2.1", 7, flood, 0, 1024)
	fx.addScenario("wrong_port", "1.1", "beacon", "127.0.2.1", 8, 3, 0)
	fx.addScenario("late_reader", "2.1", "late_reader")
	read, _ := strconv.Atoi(fx.run().outputs["late_reader"].String())
	stats := fx.adapters["B"].Stats()
	if expected := 212992 / (1024 + 24); read != expected || stats.Dropped != uint64(flood-expected) || stats.Unreachable != 3 {
		t.Errorf("the program read %d, with %+v; expected %d read, the rest dropped and 3 unreachable", read, stats, expected)
	}
}

func TestProcessesAndLimits(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("sockets", "1.1", "many_sockets")
	fx.addScenario("parent", "1.1", "child_closes")
	fx.addScenario("abrupt", "1.1", "abrupt_exit")
	fx.addCommand("wrapped", "2.1", exec.Command("sh", "-c", testLibrary.Dir+"/scenarios echo 7; echo done"))
	fx.run().expectOutput("sockets", "1024, Too many open files, 1")
	fx.expectOutput("parent", "recv(fd, bytes, 9, 0) = 1")
	fx.expectOutput("wrapped", "3 from 127.0.1.1 at 1000\ndone")
}

func TestInvalidMessagesAreCountedAndIgnored(t *testing.T) {
	fx := newFixture(t, ms, time.Second)
	fx.addScenario("counter", "1.1", "late_reader")
	messages := []federate.BaseMsg{
		{SendSockAddr: externalAddress},
		{SendSockAddr: netip.MustParseAddrPort("[::1]:9"), RecvSockAddr: echoPort},
		{SendSockAddr: externalAddress, RecvSockAddr: echoPort, CommType: 77},
		{SendSockAddr: externalAddress, RecvSockAddr: echoPort, MsgType: federate.MsgWindow},
		{SendSockAddr: externalAddress, RecvSockAddr: echoPort, MsgContent: make([]byte, datagramLimit+1)},
		{RecvSockAddr: echoPort, MsgContent: []byte("valid")},
	}
	fx.addSubscriber("BaseMsg.B_Inter", func(f *federate.Federate) error {
		class, err := f.Publish(t.Context(), federate.Outer)
		fx.requireNoError(err)
		length, err := class.Parameter("MsgLength")
		fx.requireNoError(err)
		_, err = f.SendAt(t.Context(), class, federate.Time(ms), federate.Value{Parameter: length, Bytes: []byte{1}})
		for _, m := range messages {
			err = errors.Join(err, f.SendMsg(t.Context(), federate.Outer, &m))
		}
		return err
	})
	fx.run().expectOutput("counter", "1")
	if rejected := fx.adapters["A"].Stats().Rejected; rejected != 6 {
		t.Errorf("%d messages were rejected, expected 6", rejected)
	}
}
