// Sites runs the radar model as a federate, with the depot outside it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/timesync/pdes"
	"github.com/rtid/rtid/timesync/pdes/models/radar"
)

var self, depot = netip.MustParseAddrPort("127.0.2.1:5000"), netip.MustParseAddrPort("127.0.1.1:5000")

func main() {
	var options pdes.Options
	flag.Func("mode", "the kernel's `mode` (default optimistic)", func(name string) (err error) {
		options.Mode, err = pdes.ParseMode(name)
		return err
	})
	flag.Float64Var(&options.Window, "window", 0.1, "`seconds` by which the window mode may run ahead")
	flag.Parse()
	if err := run(context.Background(), options); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options pdes.Options) error {
	f, err := federate.JoinFromEnv(ctx, optimistic.WithKernel())
	if err != nil {
		return err
	}
	defer f.Close()
	latency, _ := time.ParseDuration(os.Getenv(federate.EnvLatency)) // JoinFromEnv has checked it

	config := radar.Config{Missiles: 640, Report: func(s radar.Score) { fmt.Printf("%d missiles jammed, %d struck\n", s.Jammed, s.Struck) }}
	gateway := newGateway(config, latency)
	config.Depot = gateway.AddTo
	result, err := optimistic.Run(ctx, f, radar.New(config), options, optimistic.Part[radar.Message]{Gateway: gateway})
	if err != nil {
		return err
	}
	fmt.Printf("model digest %s, %d events committed, %d rolled back\n", result.Digest, result.Committed, result.RolledBack)
	return f.Resign(ctx)
}

// newGateway translates between the model's messages and the depot's datagrams.
func newGateway(config radar.Config, latency time.Duration) *optimistic.Gateway[radar.Message] {
	return &optimistic.Gateway[radar.Message]{
		Latency: latency,
		Outbound: func(m radar.Message) (string, federate.BaseMsg) {
			return federate.Outer, federate.BaseMsg{SendSockAddr: self, RecvSockAddr: depot, MsgType: federate.MsgData, CommType: federate.UDP, MsgContent: []byte{byte(m.Site())}}
		},
		Subscribe: []string{federate.Outer},
		Inbound: func(m *federate.BaseMsg) (to pdes.LP, supply radar.Message, ok bool) {
			if ok = m.RecvSockAddr == self && len(m.MsgContent) == 1 && m.MsgContent[0] < radar.Sites; ok {
				to, supply = config.Supply(int(m.MsgContent[0]))
			}
			return to, supply, ok
		},
	}
}
