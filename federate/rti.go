package federate

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/timesync"
)

// RTI is a connection for managing federations. A federate does not need one: see [Join].
type RTI struct {
	conn        conn
	reportToken chan struct{} // serializes report requests, because a report is matched to its request only by order
}

// Federation describes a federation.
type Federation struct {
	Name string
	Time timesync.Kind
}

// Member describes a joined federate.
type Member struct{ Name, Type string }

// Dial connects to an RTI. Dial retries until ctx's deadline, or for ten seconds if ctx has no deadline.
func Dial(ctx context.Context, options ...Option) (*RTI, error) {
	s, err := buildSettings(options)
	if err != nil {
		return nil, err
	}
	r := &RTI{reportToken: make(chan struct{}, 1)}
	r.conn.onAdvanceRejected = func() {}
	if err := r.conn.connect(ctx, s); err != nil {
		return nil, err
	}
	return r, nil
}

// Close ends the connection.
func (r *RTI) Close() { r.conn.close(context.Background()) }

// Create creates a federation that lasts until it is destroyed. The options specify the modules and the time representation.
func (r *RTI) Create(ctx context.Context, federation string, options ...Option) error {
	s, err := buildSettings(options)
	if err != nil {
		return err
	}
	create := &pb.Create{Federation: federation, Modules: &s.modules, TimeKind: cmp.Or(s.timeKind, timesync.IntegerTime.String())}
	if s.mim != nil {
		withMIM := &pb.CreateWithMIM{Federation: federation, Modules: create.Modules, Mim: s.mim, TimeKind: create.TimeKind}
		return r.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_CreateWithMimAndTime{CreateWithMimAndTime: withMIM}}, nil, nil)
	}
	return r.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_CreateWithTime{CreateWithTime: create}}, nil, nil)
}

// Destroy destroys a federation that has no joined federates.
func (r *RTI) Destroy(ctx context.Context, federation string) error {
	return r.conn.lockAndCall(ctx, &pb.Call{Call: &pb.Call_Destroy{Destroy: &pb.OfName{Name: federation}}}, nil, nil)
}

// Federations lists the federations by name.
func (r *RTI) Federations(ctx context.Context) ([]Federation, error) {
	report, err := r.requestReport(ctx, &pb.Call{Call: &pb.Call_ListFederations{ListFederations: &pb.Empty{}}})
	var federations []Federation
	for _, entry := range report.GetReportFederations().GetFederations().GetEntries() {
		kind, _ := timesync.KindNamed(entry.Kind)
		federations = append(federations, Federation{entry.Name, kind})
	}
	return federations, err
}

// Members lists a federation's joined federates in join order.
func (r *RTI) Members(ctx context.Context, federation string) ([]Member, error) {
	report, err := r.requestReport(ctx, &pb.Call{Call: &pb.Call_ListMembers{ListMembers: &pb.OfName{Name: federation}}})
	if report.GetReportNoSuchFederation() != nil {
		return nil, exception.FederationExecutionDoesNotExist.Errorf("there is no federation %q", federation)
	}
	var members []Member
	for _, entry := range report.GetReportMembers().GetMembers().GetEntries() {
		members = append(members, Member{entry.Name, entry.Kind})
	}
	return members, err
}

// requestReport makes a call whose result is the callback that follows its reply.
func (r *RTI) requestReport(ctx context.Context, call *pb.Call) (*pb.Callback, error) {
	select {
	case r.reportToken <- struct{}{}:
		defer func() { <-r.reportToken }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c := &r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	// Callbacks that precede the reply belong to cancelled calls.
	if err := c.call(ctx, call, nil, c.dropCallbacks); err != nil {
		return nil, err
	}
	if err := c.pumpUntil(ctx, func() bool { return c.callbackBytes > 0 }); err != nil {
		return nil, err
	}
	var report pb.Callback
	return &report, proto.Unmarshal(c.dequeueCallback(), &report)
}
