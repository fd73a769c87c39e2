package recorder_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	recordv1 "github.com/rtid/rtid/proto/rtid/record/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// stoppedRecorder is a recorder that does not read, and so blocks the sender. The grace period is an hour, so only the test can unblock it.
type stoppedRecorder struct {
	stream     recordv1.Recorder_RecordClient
	disconnect context.CancelFunc
	header     []byte
	received   chan []byte // the result of sendRandomMessages
}

func startStoppedRecorder(t *testing.T) (*fixture, *stoppedRecorder, *adminpb.Federation) {
	fx := newFixture(t, rti.Config{Grace: time.Hour})
	sender := fx.join("sender", federate.WithEcho())
	conn := Must(grpc.NewClient(fx.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(1<<16)))
	t.Cleanup(func() { _ = conn.Close() })
	ctx, cancel := context.WithCancel(fx.ctx)
	r := &stoppedRecorder{stream: Must(recordv1.NewRecorderClient(conn).Record(ctx)), disconnect: cancel, received: make(chan []byte, 1)}
	OK(r.stream.Send(&recordv1.Request{Federation: "harbour"}))
	r.header = Must(r.stream.Recv()).Data
	go func() { r.received <- fx.sendRandomMessages(sender, 60) }()
	admin := Must(federate.NewAdmin(federate.WithRTI(fx.address)))
	defer admin.Close()
	for tick := time.Tick(5 * time.Millisecond); ; <-tick {
		if f := Must(admin.GetOverview(fx.ctx, &adminpb.OverviewRequest{})).Federations[0]; f.Why.Stalled {
			return fx, r, f
		}
	}
}

func TestStoppedRecorderIsReportedAndLosesNothing(t *testing.T) {
	fx, r, report := startStoppedRecorder(t)
	expected := regexp.MustCompile(`^"sender" waits for the recorder connected from 127\.[\d.:]+, which has not taken 4\.\d MiB of the recording for \d+s$`)
	if !expected.MatchString(report.Why.Sentence) || report.Federates[0].Cause != adminpb.Cause_CAUSE_SLOW_RECORDER {
		t.Errorf("the report is %v", report)
	}
	if blocker := Must(fx.join("observer").Status(fx.ctx)).Members[0].BlockedBy; blocker != "(recorder)" {
		t.Errorf("the sender is blocked by %q", blocker)
	}

	sent := make(chan []byte, 1)
	go func() {
		sent <- <-r.received
		OK(r.stream.CloseSend())
	}()
	content := r.header
	for {
		chunk, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		content = append(content, Must(chunk, err).Data...)
	}
	path := filepath.Join(t.TempDir(), "slow.rec")
	OK(os.WriteFile(path, content, 0o600))
	reader := Must(recordfile.Open(path))
	defer reader.Close()
	var recorded []byte
	for record := range reader.Records() {
		recorded = append(recorded, record.Values[0].Bytes...)
	}
	if all := <-sent; !bytes.Equal(recorded, all) || reader.Err() != nil {
		t.Errorf("recorded %d of %d bytes: %v", len(recorded), len(all), reader.Err())
	}
}

func TestDisconnectOfStoppedRecorderUnblocksSenders(t *testing.T) {
	fx, r, _ := startStoppedRecorder(t)
	r.disconnect()
	select {
	case <-r.received:
	case <-fx.ctx.Done():
		t.Fatal("the sender is still blocked")
	}
}
