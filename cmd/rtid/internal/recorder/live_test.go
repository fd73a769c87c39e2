package recorder_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/cmd/rtid/internal/replay"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

func (fx *fixture) diffRecordings(first, second string) recordfile.Comparison {
	return Must(recordfile.Diff(fx.ctx, first, second, func(err error) { fx.Error(err) }))
}

func TestRecordingIsEqualOnEveryTransport(t *testing.T) {
	for _, transport := range []federate.Option{federate.WithOptions(), federate.WithoutRings(), federate.WithFederateProtocol()} {
		fx := newFixture(t, rti.Config{})
		fx.options = []federate.Option{transport}
		if c := fx.diffRecordings(goldenPath, fx.recordScenario(injectionPayload)); !c.Equal || c.Messages[1] != 9 {
			t.Errorf("got %s", recordfile.FormatJSON(c))
		}
	}
}

func TestDiffReportsFirstCausalDifference(t *testing.T) {
	fx := newFixture(t, rti.Config{})
	c := fx.diffRecordings(goldenPath, fx.recordScenario("all is well"))
	if c.Equal || c.First.Receiver != "tower" || c.First.Number != 5 || !strings.Contains(c.First.B.String(), `Words="all is well"`) || c.First.A.Time != "4000000000" {
		t.Errorf("got %s", recordfile.FormatJSON(c))
	}
}

func TestDiffReportsTruncationAndMissingRecord(t *testing.T) {
	content, truncated := Must(os.ReadFile(goldenPath)), filepath.Join(t.TempDir(), "cut.rec")
	OK(os.WriteFile(truncated, content[:len(content)-30], 0o600))
	var warning error
	c := Must(recordfile.Diff(t.Context(), truncated, goldenPath, func(err error) { warning = err }))
	if warning == nil || c.Equal || c.First.A != nil || c.First.B == nil {
		t.Errorf("got %s, with the warning %v", recordfile.FormatJSON(c), warning)
	}
}

func TestLiveFederateWithReplayFederatesReproducesRun(t *testing.T) {
	for _, kind := range []timesync.Kind{timesync.IntegerTime, timesync.FloatTime} {
		fx := newFixture(t, rti.Config{})
		fx.timeKind = kind
		first := fx.recordScenario(injectionPayload)
		plan := Must(replay.Load(first, func(name string) bool { return name == pilotName }, func(err error) { t.Error(err) }))
		waiting := make(chan struct{})
		var group errgroup.Group
		group.Go(func() error {
			return plan.Run(fx.ctx, replay.Config{
				RTI: fx.address, Federation: "harbour", Replayed: []string{pilotName}, Awaited: []string{"tower"}, Pace: 1,
				Logf: func(string, ...any) { close(waiting) },
			})
		})
		<-waiting
		stop := fx.startRecording()
		group.Go(fx.prepareTower(fx.join("tower", federate.WithLookahead(fx.toLogicalTime(1)))))
		OK(group.Wait())
		if c := fx.diffRecordings(first, stop()); !c.Equal || c.Messages[1] != 9 {
			t.Errorf("%v: got %s", kind, recordfile.FormatJSON(c))
		}
	}
}

func TestUntimedFederatesAreReplayedCompletely(t *testing.T) {
	fx := newFixture(t, rti.Config{})
	sender, viewer := fx.join("sender"), fx.join("viewer")
	Must(viewer.SubscribeObjects(fx.ctx, "Boat", federate.Observer{Attributes: []string{"Place"}}))
	stop, boat := fx.startRecording(), Must(sender.PublishObjects(fx.ctx, "Boat"))
	for i, o := range Must(sender.RegisterMany(fx.ctx, boat, 50)) {
		OK(sender.Update(fx.ctx, o, Must(boat.Attribute("Place")).With([]byte{byte(i)})))
	}
	OK(errors.Join(sender.Resign(fx.ctx), viewer.Resign(fx.ctx)))
	first := stop()
	fx.join("keeper")
	stop = fx.startRecording()
	plan := Must(replay.Load(first, func(string) bool { return true }, nil))
	OK(plan.Run(fx.ctx, replay.Config{RTI: fx.address, Federation: "harbour", Replayed: plan.Names(), Pace: 1e6}))
	if c := fx.diffRecordings(first, stop()); !c.Equal || c.Messages[1] != 100 {
		t.Errorf("got %s", recordfile.FormatJSON(c))
	}
}

func TestRetractedMessageIsRecordedButNotReplayed(t *testing.T) {
	fx := newFixture(t, rti.Config{})
	sender, viewer := fx.join("sender", federate.WithLookahead(1)), fx.join("viewer")
	Must(viewer.Subscribe(fx.ctx, "Hail", func(*federate.Interaction) {}))
	stop, hail := fx.startRecording(), Must(sender.Publish(fx.ctx, "Hail"))
	Must(sender.SendAt(fx.ctx, hail, 5))
	OK(sender.Retract(fx.ctx, Must(sender.SendAt(fx.ctx, hail, 9))))
	OK(sender.Resign(fx.ctx))
	path := stop()
	const expected = "5ns  sender -> viewer  Hail  (receive-order)\n9ns  sender -> viewer  Hail  (receive-order)\n9ns  sender -> viewer  Hail  (retracted)\n"
	if got := Must(printRecording(Must(os.ReadFile(path)), recordfile.PrintText)); got != expected {
		t.Errorf("got\n%s", got)
	}
	if n := Must(replay.Load(path, func(string) bool { return true }, nil)).GetOrAddFederate("sender").MessageCount(); n != 1 {
		t.Errorf("a replay would send %d messages", n)
	}
}

// sendRandomMessages sends incompressible messages, and returns the echoed bytes.
func (fx *fixture) sendRandomMessages(f *federate.Federate, count int) (received []byte) {
	hail := Must(f.Publish(fx.ctx, "Hail"))
	text, random := Must(hail.Parameter("Words")), rand.NewChaCha8([32]byte{})
	Must(f.Subscribe(fx.ctx, "Hail", func(in *federate.Interaction) { received = append(received, in.Value(text)...) }))
	for payload := make([]byte, 150_000); len(received) < count*len(payload); {
		Must(random.Read(payload))
		OK(f.Send(fx.ctx, hail, text.With(payload)))
		OK(f.Receive(fx.ctx))
	}
	return received
}

func TestHighVolumeIsRecordedFromFederationCreation(t *testing.T) {
	fx, path := newFixture(t, rti.Config{}), filepath.Join(t.TempDir(), "flood.rec")
	waiting, started := make(chan struct{}), make(chan *recorder.Recorder)
	go func() {
		started <- Must(recorder.Start(fx.ctx, recorder.Source{RTI: fx.address, Federation: "harbour", Waiting: func() { close(waiting) }}, recorder.Files{Recording: path}))
	}()
	<-waiting
	f := fx.join("loud", federate.WithEcho())
	expected, r := fx.sendRandomMessages(f, 100), <-started
	OK(f.Resign(fx.ctx))
	<-r.Done() // with the federation
	OK(r.Stop())
	var got []byte
	reader := Must(recordfile.Open(path))
	defer reader.Close()
	for record := range reader.Records() {
		got = append(got, record.Values[0].Bytes...)
	}
	if !bytes.Equal(got, expected) || reader.Err() != nil {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(expected), reader.Err())
	}
}

func TestBlockedRecorderIsDisconnectedWithError(t *testing.T) {
	fx := newFixture(t, rti.Config{Grace: 200 * time.Millisecond})
	f := fx.join("loud", federate.WithEcho())
	conn := Must(grpc.NewClient(fx.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(1<<16)))
	defer conn.Close()
	stream := Must(recordv1.NewRecorderClient(conn).Record(fx.ctx))
	OK(stream.Send(&recordv1.Request{Federation: "harbour"}))
	chunk, err := stream.Recv()
	fx.sendRandomMessages(f, 100)
	var content []byte
	for ; err == nil; chunk, err = stream.Recv() {
		content = append(content, chunk.Data...)
	}
	if _, truncated := printRecording(content, recordfile.PrintText); status.Code(err) != codes.ResourceExhausted || !errors.Is(truncated, recordfile.ErrTruncated) {
		t.Errorf("got %v, and in reading %v", err, truncated)
	}
}

func TestFileIsUnchangedWithoutFederationOrForce(t *testing.T) {
	fx, path := newFixture(t, rti.Config{}), filepath.Join(t.TempDir(), "old.rec")
	OK(os.WriteFile(path, []byte("precious"), 0o600))
	source := recorder.Source{RTI: fx.address, Federation: "harbour"}
	_, absentErr := recorder.Start(fx.ctx, source, recorder.Files{Recording: path, Force: true})
	fx.join("pilot")
	_, existsErr := recorder.Start(fx.ctx, source, recorder.Files{Capture: path})
	duplicateErr := recorder.Files{Recording: path, Force: true}.Check(path)
	for expected, err := range map[string]error{`no federation "harbour"`: absentErr, "--force": existsErr, "named twice": duplicateErr} {
		if err == nil || !strings.Contains(err.Error(), expected) || string(Must(os.ReadFile(path))) != "precious" {
			t.Errorf("got %v; expected %s", err, expected)
		}
	}
}
