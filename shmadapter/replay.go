package shmadapter

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/rtid/rtid/federate"
)

// Sent is a message that an adapter sent in an earlier run.
type Sent struct {
	Class string
	federate.BaseMsg
}

// Replay, called before Run, omits the absent programs of the group, and sends what their hosts sent in an earlier
// run. The sequence sent holds all the adapter's messages of that run, in order. A running program must not share
// its address with an absent one.
func (a *Adapter) Replay(sent iter.Seq2[Sent, error], absent ...string) (err error) {
	a.replayLog = sent
	a.programs = slices.DeleteFunc(a.programs, func(p *program) bool {
		if slices.Contains(absent, p.Name) {
			p.host.replayed, err = true, errors.Join(err, p.link.close())
		}
		return p.host.replayed
	})
	return err
}

// replayCursor is a run's position in the replay log.
type replayCursor struct {
	pull    func() (Sent, error, bool)
	next    Sent
	hasNext bool
}

// beginReplay returns the function that stops the replay.
func (r *run) beginReplay() (stop func()) {
	r.pull, stop = iter.Pull2(r.replayLog)
	r.router.sendMsg = r.sendInReplayOrder
	r.readReplayLog()
	return stop
}

func (r *run) readReplayLog() {
	var err error
	r.next, err, r.hasNext = r.pull()
	if err != nil {
		r.sendErr, r.hasNext = err, false
	}
}

// sendInReplayOrder sends a live message at the position of the next live message in the replay log, so that
// simultaneous messages keep their recorded order.
func (r *run) sendInReplayOrder(class string, m *federate.BaseMsg) {
	for r.getNextReplayTime() <= r.router.now && r.replayNext() {
	}
	r.sendMsg(class, m)
}

// replayDueMessages sends the replay log's remaining messages for the current time.
func (r *run) replayDueMessages() {
	for r.getNextReplayTime() <= r.router.now {
		r.replayNext()
	}
}

// getNextReplayTime returns when the replay log's next message was sent.
func (r *run) getNextReplayTime() time.Duration {
	if !r.hasNext {
		return never
	}
	return r.next.EventTime - r.network.Latency
}

// replayNext reports whether the replay log's next message was from a replayed host, and so has been sent.
func (r *run) replayNext() bool {
	defer r.readReplayLog()
	next := &r.next
	if h := r.router.hostsByAddress[next.SendSockAddr.Addr()]; h == nil || !h.replayed {
		return false
	}
	next.EventTime = r.router.now + r.network.Latency
	r.sendMsg(next.Class, &next.BaseMsg)
	return true
}
