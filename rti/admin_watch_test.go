package rti

import (
	"io"
	"testing"

	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	. "github.com/rtid/rtid/test/testutil"
)

func TestBlockedWatcherBlocksNoFederateAndBoundsSamples(t *testing.T) {
	const sent = 5000
	server, ctx := New(Config{}), NewTestContext(t)
	f := Must(federate.Join(ctx, "f", "a", federate.WithRTI(Serve(t, server)), federate.WithEcho()))
	defer f.Close()
	OK(f.SubscribeMsg(ctx, federate.Outer, func(*federate.BaseMsg) {}))
	Must(f.Publish(ctx, federate.Outer))

	reports, proceed := make(chan *adminpb.Traffic), make(chan error)
	go func() {
		_ = server.findFederation("f").watchTraffic(ctx, &adminpb.WatchRequest{Messages: true}, func(traffic *adminpb.Traffic) error {
			reports <- traffic
			return <-proceed
		})
	}()
	<-reports
	for range sent {
		OK(f.SendMsg(ctx, federate.Outer, &federate.BaseMsg{MsgContent: []byte("hello")}))
		OK(f.Receive(ctx))
	}
	proceed <- nil
	traffic := <-reports
	proceed <- io.EOF
	if len(traffic.Messages) != maxSamples || traffic.Skipped != sent-maxSamples || traffic.Flows[0].Messages != sent {
		t.Errorf("got %d messages, %d skipped and %v", len(traffic.Messages), traffic.Skipped, traffic.Flows)
	}
	if values := traffic.Messages[0].Values; values[len(values)-1].Text != `"hello"` {
		t.Errorf("got %v", values)
	}
}

func TestClassFilterMatchesSubclasses(t *testing.T) {
	for filter, expected := range map[string]bool{
		"": true, "Root": true, "Root.Report": true, "Root.Report.Alarm": true, "Root.Rep": false, "Root.Report.Alarm.Fire": false,
	} {
		if got := matchClass(filter, "Root.Report.Alarm"); got != expected {
			t.Errorf("filter %q: got %t, expected %t", filter, got, expected)
		}
	}
}
