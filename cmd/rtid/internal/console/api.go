package console

import (
	"cmp"
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
)

const (
	maxControlBytes = 4 << 10
	// flowPeriod is the minimum interval between flow reports, which are large in a large federation.
	flowPeriod = 900 * time.Millisecond
)

// unlimitedResponseSize removes gRPC's response size limit, which a large cluster or model exceeds.
var unlimitedResponseSize = grpc.MaxCallRecvMsgSize(math.MaxInt32)

var httpStatus = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.NotFound:           http.StatusNotFound,
	codes.FailedPrecondition: http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unavailable:        http.StatusServiceUnavailable,
}

// api exposes the admin service as JSON.
type api struct{ client adminv1.AdminClient }

func (a api) getOverview(ctx context.Context, r *http.Request) (proto.Message, error) {
	return a.client.GetOverview(ctx, &adminv1.OverviewRequest{Federation: r.URL.Query().Get("federation")}, unlimitedResponseSize)
}

func (a api) getModel(ctx context.Context, r *http.Request) (proto.Message, error) {
	return a.client.GetModel(ctx, &adminv1.ModelRequest{Federation: r.URL.Query().Get("federation")}, unlimitedResponseSize)
}

func (a api) applyControl(ctx context.Context, r *http.Request) (proto.Message, error) {
	request := new(adminv1.ControlRequest)
	body, err := io.ReadAll(r.Body)
	parseErr := protojson.Unmarshal(body, request)
	if err = cmp.Or(err, parseErr); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "this is not a control in JSON, of up to %d bytes: %v", maxControlBytes, err)
	}
	return a.client.Control(ctx, request, unlimitedResponseSize)
}

func newUnaryHandler(call func(context.Context, *http.Request) (proto.Message, error)) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout))
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		response, err := call(ctx, r)
		if err != nil {
			writeError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = writeLine(w, response) // fails only if the browser has disconnected
	}), maxControlBytes)
}

// watchTraffic writes one report per line: messages if the query requests them, and otherwise flows.
// A browser that stops reading is disconnected, which ends traffic collection.
func (a api) watchTraffic(w http.ResponseWriter, r *http.Request) {
	request := &adminv1.WatchRequest{
		Federation: r.URL.Query().Get("federation"), Messages: r.URL.Query().Get("messages") != "",
		Sender: r.URL.Query().Get("sender"), Receiver: r.URL.Query().Get("receiver"), Class: r.URL.Query().Get("class"),
		Incarnation: r.URL.Query().Get("incarnation"),
	}
	stream, err := a.client.Watch(r.Context(), request, unlimitedResponseSize)
	var report *adminv1.Traffic
	if err == nil {
		report, err = stream.Recv()
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	for lastSent := (time.Time{}); err == nil; report, err = stream.Recv() {
		if request.Messages {
			report.Flows = nil
		} else if time.Since(lastSent) < flowPeriod {
			continue
		}
		lastSent = time.Now()
		if writeLine(w, report) != nil {
			return
		}
	}
}

func writeLine(w http.ResponseWriter, message proto.Message) error {
	line, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return err
	}
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(requestTimeout))
	_, err = w.Write(append(line, '\n'))
	flushErr := controller.Flush()
	return cmp.Or(err, flushErr)
}

// requireUTF8Query rejects a query that is not valid UTF-8, which gRPC cannot carry.
func requireUTF8Query(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query, err := url.QueryUnescape(r.URL.RawQuery); err != nil || !utf8.ValidString(query) {
			http.Error(w, "the query is not percent-encoded UTF-8", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func writeError(w http.ResponseWriter, err error) {
	http.Error(w, status.Convert(err).Message(), cmp.Or(httpStatus[status.Code(err)], http.StatusBadGateway))
}
