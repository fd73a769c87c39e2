package bench

import (
	"context"
	"slices"
	"time"

	"github.com/rtid/rtid/federate"
)

const warmUpDuration = 200 * time.Millisecond

var workloads = map[string]struct {
	unit  string
	timed bool
	run   func(*worker, context.Context) (Result, error)
}{
	"ping":     {"round trips", false, (*worker).runPing},
	"stream":   {"deliveries", false, (*worker).runStream},
	"update":   {"reflections", false, (*worker).runUpdate},
	"step":     {"steps", true, func(p *worker, ctx context.Context) (Result, error) { return p.runSteps(ctx, false) }},
	"exchange": {"steps", true, func(p *worker, ctx context.Context) (Result, error) { return p.runSteps(ctx, true) }},
}

// repeatRounds calls round for a warm-up and then for the configured duration, and returns the
// measured rounds per second. observe receives the duration of each measured round.
func (p *worker) repeatRounds(round func() error, observe func(time.Duration)) (float64, error) {
	for start := time.Now(); time.Since(start) < min(warmUpDuration, p.Duration); {
		if err := round(); err != nil {
			return 0, err
		}
	}
	var rounds int
	var elapsed time.Duration
	for start := time.Now(); elapsed < p.Duration; rounds++ {
		if err := round(); err != nil {
			return 0, err
		}
		before := elapsed
		elapsed = time.Since(start)
		observe(elapsed - before)
	}
	return float64(rounds) / elapsed.Seconds(), nil
}

func (p *worker) runPing(ctx context.Context) (result Result, err error) {
	if !p.isLeader() {
		return p.runPong(ctx)
	}
	var roundTrips []time.Duration
	result.Rate, err = p.repeatRounds(func() error {
		err := p.Send(ctx, p.dataClass, p.buildNextPayload())
		for err == nil && p.receivedCount < p.sentCount {
			err = p.Receive(ctx)
		}
		return err
	}, func(roundTrip time.Duration) { roundTrips = append(roundTrips, roundTrip) })
	if err != nil {
		return result, err
	}
	slices.Sort(roundTrips)
	result.P50, result.P99 = roundTrips[len(roundTrips)/2].Seconds()*1e6, roundTrips[len(roundTrips)*99/100].Seconds()*1e6
	return result, p.Send(ctx, p.lastClass, p.buildFinalCount(p.sentCount))
}

func (p *worker) runPong(ctx context.Context) (result Result, err error) {
	for err == nil && !p.isFinished() {
		err = p.Receive(ctx)
		if err == nil && p.sentCount < p.receivedCount {
			err = p.Send(ctx, p.dataClass, p.buildNextPayload())
		}
	}
	return Result{Lost: p.finalCount - p.receivedCount}, err
}

func (p *worker) runStream(ctx context.Context) (Result, error) {
	return p.measureThroughput(ctx, func() error { return p.Send(ctx, p.dataClass, p.buildNextPayload()) })
}

// measureThroughput times each receiver from the start to its last message, so queued messages are not counted early.
func (p *worker) measureThroughput(ctx context.Context, send func() error) (result Result, err error) {
	start := time.Now()
	if p.isLeader() {
		burst := 1 + 4096/(p.Size+64) // sends between clock reads
		for err == nil && time.Since(start) < p.Duration {
			for i := 0; i < burst && err == nil; i++ {
				err = send()
			}
		}
		if err != nil {
			return result, err
		}
		return result, p.Send(ctx, p.lastClass, p.buildFinalCount(p.sentCount))
	}
	for err == nil && !p.isFinished() {
		err = p.Receive(ctx)
	}
	return Result{Rate: float64(p.receivedCount) / time.Since(start).Seconds(), Lost: p.finalCount - p.receivedCount}, err
}

func (p *worker) runSteps(ctx context.Context, exchange bool) (result Result, err error) {
	var now federate.Time
	round := func() (err error) {
		if exchange {
			_, err = p.SendAt(ctx, p.dataClass, now+1, p.buildNextPayload())
		}
		if err == nil {
			now, err = p.Advance(ctx, now+1)
		}
		if expectedCount := p.sentCount * uint64(p.Federates-1); p.receivedCount < expectedCount {
			result.Lost = max(result.Lost, expectedCount-p.receivedCount)
		}
		return err
	}
	if !p.isLeader() {
		for err == nil && !p.isFinished() {
			err = round()
		}
		return result, err
	}
	rate, err := p.repeatRounds(round, func(time.Duration) {})
	if err == nil {
		_, err = p.SendAt(ctx, p.lastClass, now+1, p.buildFinalCount(uint64(now)))
	}
	if err == nil {
		err = round()
	}
	result.Rate = rate
	return result, err
}
