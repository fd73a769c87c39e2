package optimistic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"sync/atomic"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/timesync"
	"github.com/rtid/rtid/timesync/pdes"
)

// session is the run-time state of a gateway, and its federate's clock. Only the kernel's first worker uses the session.
//
// The session requests advances up to the model's GVT. It alternates a flush queue request, which delivers
// messages early, with a next message request, which skips idle time. Each grant raises the lower bound on input,
// and the next request waits for a GVT that accounts for the new bound.
type session[M any] struct {
	ctx       context.Context
	f         *federate.Federate
	gateway   *Gateway[M]
	lpCount   int
	until     float64
	usesFlush bool
	err       error

	sent        []federate.Retraction // the sends from the oldest that is not known to be committed
	commitCount atomic.Int64          // commits since sent was last trimmed

	mode             timesync.Mode // the mode of the last request
	isRequestPending bool
	inputLowerBound  federate.Time // no further input has an earlier timestamp
	isOpened         bool
	isFinished       bool // the federate has been granted the end time

	current           *federate.Interaction
	inputCount        uint64
	sources           map[federate.Handle]uint32
	arrived           []*input[M] // inputs that are injected at the next grant
	retracted         []*input[M]
	retractable       map[federate.Retraction]*input[M]
	retractableByTime timesync.Heap[*input[M]]
}

type input[M any] struct {
	pdes.Input[M]
	time        federate.Time
	retraction  federate.Retraction
	node        timesync.Node[*input[M]]
	isInjected  bool
	isRetracted bool
}

func newSession[M any](ctx context.Context, f *federate.Federate, g *Gateway[M], lpCount int, options pdes.Options) *session[M] {
	return &session[M]{
		ctx: ctx, f: f, gateway: g, lpCount: lpCount, until: cmp.Or(options.Until, math.Inf(1)),
		// Only speculative modes benefit from early delivery, and a memory budget cannot bound the messages of a flush.
		usesFlush: options.Mode.Speculates() && options.MemoryBytes == 0,
		mode:      timesync.NextMessage, retractable: map[federate.Retraction]*input[M]{}, sources: map[federate.Handle]uint32{},
	}
}

func (s *session[M]) recordError(err error) { s.err = cmp.Or(s.err, err) }

func (s *session[M]) recordCommit() { s.commitCount.Add(1) }

func (s *session[M]) declareInterests() error {
	f, ctx := s.f, s.ctx
	// A message is retractable only beyond the lookahead, even if it is sent at exactly the requested time.
	lookahead := federate.Time(s.gateway.Latency - 1)
	err := f.EnableRegulation(ctx, lookahead)
	if errors.Is(err, exception.TimeRegulationAlreadyEnabled) {
		err = errors.Join(f.DisableRegulation(ctx), f.EnableRegulation(ctx, lookahead))
	}
	err = errors.Join(err, ignoreError(f.EnableConstrained(ctx), exception.TimeConstrainedAlreadyEnabled))
	if err == nil && f.Now() != 0 {
		err = fmt.Errorf("a model starts at time 0, but the federation is at %v already", f.Now().Duration())
	}
	for _, class := range s.gateway.Subscribe {
		_, failure := f.Subscribe(ctx, class, func(in *federate.Interaction) { s.current = in })
		err = errors.Join(err, failure, f.SubscribeMsg(ctx, class, s.receive))
	}
	f.OnRetraction(s.onRetraction)
	return errors.Join(err, ignoreError(f.EnableAsynchronousDelivery(ctx), exception.AsynchronousDeliveryAlreadyEnabled))
}

func (s *session[M]) receive(m *federate.BaseMsg) {
	if s.current.Sender() == s.f.Handle() {
		return
	}
	to, message, ok := s.gateway.Inbound(m)
	if !ok {
		return
	}
	if to < 0 || int(to) >= s.lpCount {
		s.recordError(fmt.Errorf("the gateway's Inbound gave LP %d, but the LPs are 0 to %d", to, s.lpCount-1))
		return
	}
	s.inputCount++
	in := &input[M]{Input: pdes.Input[M]{To: to, Source: s.getSourceKey(s.current.Sender()), Number: s.inputCount, Message: message}}
	in.time, _ = s.current.Time()
	s.arrived = append(s.arrived, in)
	if s.current.Order() == federate.TimestampOrder {
		in.retraction, in.node.Value = s.current.Retraction(), in
		s.retractable[in.retraction] = in
		s.retractableByTime.Set(&in.node, in.time)
	}
}

// getSourceKey returns the tie-breaker for a sender. Arrival order depends on early delivery, and handles depend on join order.
func (s *session[M]) getSourceKey(sender federate.Handle) uint32 {
	source, known := s.sources[sender]
	if !known {
		name, err := s.f.SenderName(s.ctx, sender)
		s.recordError(err)
		source = crc32.ChecksumIEEE([]byte(name))
		s.sources[sender] = source
	}
	return source
}

func (s *session[M]) onRetraction(r federate.Retraction) {
	if in := s.retractable[r]; in != nil {
		in.isRetracted, s.retracted = true, append(s.retracted, in)
	}
}

func (s *session[M]) step(ctx context.Context, port pdes.Port[M]) (changed bool, err error) {
	s.sent = s.sent[s.commitCount.Swap(0):]
	changed = len(s.retracted) > 0 || !s.isOpened
	for _, in := range s.retracted {
		if in.isInjected {
			port.Retract(in.Input)
		}
	}
	s.retracted = s.retracted[:0]
	if !s.isOpened || s.isRequestPending && !s.f.Advancing() {
		s.onGrant(port)
		changed = true
	}
	if gvt, current := port.GVT(); current && !s.isRequestPending && s.err == nil && !s.isFinished {
		s.recordError(s.requestAdvance(ctx, gvt))
	}
	return changed, s.err
}

func (s *session[M]) onGrant(port pdes.Port[M]) {
	now := s.f.Now()
	s.inputLowerBound = max(s.inputLowerBound, now)
	for _, in := range s.arrived {
		// Only a receive-order message can have a timestamp in the past.
		in.Time, in.isInjected = toModelTime(max(in.time, s.inputLowerBound)), !in.isRetracted
		if in.isInjected {
			port.Inject(in.Input)
		}
	}
	s.arrived = s.arrived[:0]
	for in, t := s.retractableByTime.First(); t <= now; in, t = s.retractableByTime.First() {
		s.retractableByTime.Remove(in)
		delete(s.retractable, in.Value.retraction)
	}
	if s.isRequestPending && s.mode == timesync.NextMessage {
		now++ // a next message grant also excludes further input at the granted time
	}
	s.inputLowerBound, s.isFinished = max(s.inputLowerBound, now), s.isPastEnd(now)
	if !s.usesFlush && !s.isFinished {
		s.extendLowerBound(now)
	}
	s.isOpened, s.isRequestPending = true, false
	if s.isPastEnd(s.inputLowerBound) {
		port.Open(math.Inf(1))
	} else {
		port.Open(toModelTime(s.inputLowerBound))
	}
}

// extendLowerBound raises inputLowerBound to LITS, which saves a non-speculative kernel one request per event.
func (s *session[M]) extendLowerBound(now federate.Time) {
	next, err := s.f.LITS(s.ctx)
	s.recordError(err)
	if next == timesync.Never {
		next = now + federate.Time(s.gateway.Latency) // no federate is regulating, but one may enable regulation later
	}
	s.inputLowerBound = max(s.inputLowerBound, next)
}

func (s *session[M]) isPastEnd(t federate.Time) bool {
	return toModelTime(t) >= s.until || t > timesync.IntegerTime.Final()
}

// requestAdvance does not advance past a retractable input, because a retraction would roll the model back to that input.
func (s *session[M]) requestAdvance(ctx context.Context, gvt float64) error {
	_, earliest := s.retractableByTime.First()
	t := max(min(toFederateTime(min(gvt, s.until)), earliest), s.f.Now())
	s.isRequestPending = true
	if s.mode == timesync.NextMessage && s.usesFlush {
		s.mode = timesync.FlushQueue
	} else {
		s.mode = timesync.NextMessage
	}
	return s.f.Request(ctx, s.mode, t)
}

// close disables retraction on resign, because every send is now committed.
func (s *session[M]) close(ctx context.Context) error { return s.f.SetSpeculative(ctx, false) }
