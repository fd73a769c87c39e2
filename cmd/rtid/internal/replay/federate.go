package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/rtid/rtid/federate"
)

// Federate replays a recorded federate. Its subscriptions match the original's, so a recording of the replay can equal the original recording.
type Federate struct {
	*RecordedFederate
	client  *federate.Federate
	classes map[subscription]*publishedClass
	objects map[uint64]*registeredObject
	values  []federate.Value
}

// JoinOption returns the options for the replay federate's join. Zero lookahead lets it advance to just before each timestamp.
func (recorded *RecordedFederate) JoinOption() federate.Option {
	var options []federate.Option
	if recorded.timed {
		options = append(options, federate.WithLookahead(recorded.timeKind.Initial()))
	}
	if recorded.echo {
		options = append(options, federate.WithEcho())
	}
	return federate.WithOptions(options...)
}

// Attach gives f the subscriptions of the recorded federate, and returns the replay federate.
func (recorded *RecordedFederate) Attach(ctx context.Context, f *federate.Federate) (*Federate, error) {
	if f.TimeKind() != recorded.timeKind {
		return nil, fmt.Errorf("the recording is on %v, and the federation on %v", recorded.timeKind, f.TimeKind())
	}
	r := &Federate{RecordedFederate: recorded, client: f, classes: map[subscription]*publishedClass{}, objects: map[uint64]*registeredObject{}}
	return r, r.subscribeAll(ctx)
}

func (r *Federate) subscribeAll(ctx context.Context) (err error) {
	attributes := map[string][]string{}
	for i := range r.subscriptions {
		if i.objectClass == "" && err == nil {
			_, err = r.client.Subscribe(ctx, i.class, func(*federate.Interaction) {})
		} else if i.attribute != "" {
			attributes[i.objectClass] = append(attributes[i.objectClass], i.attribute)
		}
	}
	for class, names := range attributes {
		if err == nil {
			_, err = r.client.SubscribeObjects(ctx, class, federate.Observer{Attributes: names})
		}
	}
	if err != nil {
		return err
	}
	return r.declareDirected(ctx, attributes)
}

// Replay sends the recorded messages up to until, and then waits for the time of the last recorded delivery.
// A federate without time management follows the recording's wall clock instead, scaled by pace.
func (r *Federate) Replay(ctx context.Context, until federate.Time, pace float64) error {
	if err := r.client.Ready(ctx); err != nil {
		return err
	}
	startTime := time.Now()
	wait := func(t federate.Time, wall time.Duration) error {
		if r.timed {
			return r.advanceBefore(ctx, t)
		}
		return r.evokeUntil(ctx, startTime.Add(time.Duration(float64(wall)/pace)))
	}
	for m, err := range r.messages.iterateMessages() {
		if err != nil {
			return err
		}
		if r.timed && m.sendTime > until {
			break
		}
		if err := wait(m.sendTime, m.Wall); err != nil {
			return err
		}
		if err := r.sendRecord(ctx, &m.Record); err != nil {
			return fmt.Errorf("%w, in replaying: %v", err, m.Line())
		}
	}
	return r.waitForLastDelivery(ctx, min(r.lastTimestamp, until), wait)
}

func (r *Federate) waitForLastDelivery(ctx context.Context, end federate.Time, wait func(federate.Time, time.Duration) error) error {
	if !r.timed {
		return wait(end, r.lastWallTime)
	}
	_, err := r.client.Advance(ctx, max(end, r.client.Now()))
	return err
}

// advanceBefore advances to just before t. TimeAdvanceRequestAvailable to t would deliver the messages at t in any order.
func (r *Federate) advanceBefore(ctx context.Context, t federate.Time) (err error) {
	if t > r.client.Now()+1 {
		_, err = r.client.Advance(ctx, t-1)
	}
	return err
}

func (r *Federate) evokeUntil(ctx context.Context, until time.Time) (err error) {
	if remaining := time.Until(until); remaining > 0 {
		_, err = r.client.Evoke(ctx, remaining, remaining)
		return err
	}
	return r.client.Poll()
}

// MessageCount returns the number of messages to replay.
func (recorded *RecordedFederate) MessageCount() int { return recorded.sentCount }
