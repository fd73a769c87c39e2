package federate_test

import (
	"fmt"
	"testing"

	"github.com/rtid/rtid/federate"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// BenchmarkWatchedStream measures the worst-case overhead of a watcher: short messages, and no other work.
func BenchmarkWatchedStream(b *testing.B) {
	const burst = 1000
	for _, watched := range []bool{false, true} {
		b.Run(fmt.Sprint("watched=", watched), func(b *testing.B) {
			address := Serve(b, rti.New(rti.Config{}))
			ctx, withRTI := b.Context(), federate.WithRTI(address)
			f := Must(federate.Join(ctx, "test", "a", withRTI, federate.WithEcho(), federate.WithModule("test.fed", []byte(model))))
			defer f.Close()
			note, received := Must(f.Publish(ctx, "Note")), 0
			Must(f.Subscribe(ctx, "Note", func(*federate.Interaction) { received++ }))
			text := federate.Value{Parameter: Must(note.Parameter("Text")), Bytes: make([]byte, 64)}
			admin := Must(federate.NewAdmin(withRTI))
			defer admin.Close()
			if watched {
				Must(Must(admin.Watch(ctx, &adminpb.WatchRequest{Messages: true})).Recv())
			}
			for sent := 1; b.Loop(); sent++ {
				OK(f.Send(ctx, note, text))
				for sent%burst == 0 && received < sent {
					OK(f.Receive(ctx))
				}
			}
		})
	}
}
