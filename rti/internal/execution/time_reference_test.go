package execution_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtid/rtid/timesync"
)

// timeReferenceModel is a brute-force implementation of the grant rule: it finds every bound by
// fixed-point iteration, and checks every federate after every call.
type timeReferenceModel struct {
	federates []*referenceFederate
	sendCount int
}

type referenceFederate struct {
	name                                  string
	regulating, constrained, constraining bool
	now, lookahead, floor                 int
	reached, horizon                      int
	mode                                  string // empty when granted
	request                               int
	queue                                 []*referenceMessage
	sent                                  []*referenceMessage
	log                                   []string
}

type referenceMessage struct {
	time, sequence, number int
	sender                 string
	receivers              []*referenceFederate
	retractable            bool
}

const never = math.MaxInt32

func (m *referenceFederate) logEvent(format string, args ...any) {
	m.log = append(m.log, m.name+" "+fmt.Sprintf(format, args...))
}

// getClosingOffset is 1 if a grant leaves its time closed.
func (m *referenceFederate) getClosingOffset() int {
	if m.mode == "tar" || m.mode == "nmr" {
		return 1
	}
	return 0
}

func (m *referenceFederate) isMessageDriven() bool {
	return m.constrained && (strings.HasPrefix(m.mode, "nmr") || m.mode == "flush")
}

func (m *referenceFederate) getTargetTime() int {
	if m.isMessageDriven() && len(m.queue) > 0 {
		return min(m.request, m.queue[0].time)
	}
	return m.request
}

func (m *referenceFederate) getFloorAt(t int) int {
	return max(m.floor, t+m.lookahead, t+m.getClosingOffset())
}

func (m *referenceFederate) getEarliestSendTime() int {
	if m.mode == "" {
		return m.floor
	}
	return m.getFloorAt(m.request)
}

func (model *timeReferenceModel) computeGALT(subject *referenceFederate) int {
	outputBounds := map[*referenceFederate]int{}
	minOfOthers := func(m *referenceFederate) int {
		minimum := never
		for other, t := range outputBounds {
			if other != m {
				minimum = min(minimum, t)
			}
		}
		return minimum
	}
	for range len(model.federates) + 1 {
		for _, m := range model.federates {
			switch {
			case !m.regulating:
			case m.mode == "":
				outputBounds[m] = m.floor
			case m.isMessageDriven():
				outputBounds[m] = m.getFloorAt(min(m.getTargetTime(), minOfOthers(m)))
			default:
				outputBounds[m] = m.getFloorAt(m.request)
			}
		}
	}
	return minOfOthers(subject)
}

func (m *referenceFederate) receiveMessage(message *referenceMessage, order string) {
	message.receivers = append(message.receivers, m)
	m.logEvent("gets Note %d @%d%s from %s", message.sequence, message.time, order, message.sender)
}

func (model *timeReferenceModel) deliverAndGrant(m *referenceFederate) (progress bool) {
	galt, target := model.computeGALT(m), m.getTargetTime()
	if m.mode == "" {
		progress = m.constraining && galt >= m.now
		if progress {
			m.constraining, m.constrained, m.reached, m.horizon = false, true, m.now, m.now
			m.logEvent("constrained %d", m.now)
		}
		return progress
	}
	flush := m.mode == "flush"
	grant := !m.constrained || flush || galt >= target+m.getClosingOffset()
	for ; len(m.queue) > 0 && (flush || m.queue[0].time <= target && (grant || m.queue[0].time < galt)); m.queue = m.queue[1:] {
		m.receiveMessage(m.queue[0], " in order")
		if !flush && !grant {
			m.reached, m.horizon = m.queue[0].time, m.queue[0].time+1
		}
	}
	if !grant {
		return false
	}
	m.now = target
	switch {
	case flush:
		if m.constrained {
			m.now = min(target, galt)
		}
		m.logEvent("flushed %d optimistic %d", m.now, target)
	case m.mode == "regulate":
		m.logEvent("regulating %d", m.now)
	default:
		m.logEvent("granted %d", m.now)
	}
	m.floor, m.reached, m.horizon, m.mode = m.getFloorAt(m.now), m.now, max(m.horizon, m.now+m.getClosingOffset()), ""
	for _, message := range m.sent {
		message.retractable = message.retractable && message.time > m.floor
	}
	return true
}

func (model *timeReferenceModel) runToFixedPoint(first *referenceFederate) {
	for model.deliverAndGrant(first); slices.ContainsFunc(model.federates, model.deliverAndGrant); {
	}
}

func (model *timeReferenceModel) regulate(m *referenceFederate, lookahead int) {
	var reached, horizon int
	for _, other := range model.federates {
		if other.constrained {
			reached, horizon = max(reached, other.reached), max(horizon, other.horizon)
		}
	}
	m.request = m.now
	if m.now+lookahead < horizon {
		m.request = max(m.now, reached)
	}
	m.regulating, m.lookahead, m.floor, m.mode = true, lookahead, max(m.request+lookahead, horizon), "regulate"
}

func (model *timeReferenceModel) send(t *rapid.T, m *referenceFederate, time int) {
	model.sendCount++
	message := &referenceMessage{time: time, sequence: model.sendCount, number: len(m.sent) + 1, sender: m.name, retractable: true}
	m.sent = append(m.sent, message)
	for _, r := range model.federates {
		switch {
		case r == m:
		case !r.constrained:
			r.receiveMessage(message, "")
		case time < r.horizon:
			t.Fatalf("%s may send at %d, which is in the past of %s", m.name, time, r.name)
		default:
			r.queue = append(r.queue, message)
			slices.SortStableFunc(r.queue, func(a, b *referenceMessage) int {
				return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.sender, b.sender))
			})
		}
	}
}

// drawCommand draws a valid call of m, applies it to the reference model and returns it as a command, or "".
func (model *timeReferenceModel) drawCommand(t *rapid.T, m *referenceFederate) string {
	drawSmallInt := func() int { return rapid.IntRange(0, 3).Draw(t, "small") }
	verb := rapid.SampledFrom(strings.Fields(`send send send send tar tar tara nmr nmr nmr nmra nmra flush
		retract regulate regulate constrain constrain lookahead galt? unregulate unconstrain`)).Draw(t, "verb")
	switch granted := m.mode == ""; {
	case verb == "send" && m.regulating:
		time := m.getEarliestSendTime() + drawSmallInt()*drawSmallInt()
		model.send(t, m, time)
		return fmt.Sprintf("send Note %d @%d", model.sendCount, time)
	case slices.Contains([]string{"tar", "tara", "nmr", "nmra", "flush"}, verb) && granted && !m.constraining:
		m.mode, m.request = verb, m.now+drawSmallInt()*drawSmallInt()
		return fmt.Sprint(verb, " ", m.request)
	case verb == "retract" && m.regulating && len(m.sent) > 0:
		return model.retract(m, rapid.SampledFrom(m.sent[max(0, len(m.sent)-3):]).Draw(t, "message"))
	case verb == "regulate" && granted && !m.regulating:
		model.regulate(m, drawSmallInt())
		return fmt.Sprint("regulate ", m.lookahead)
	case verb == "lookahead" && granted && m.regulating:
		m.lookahead = drawSmallInt()
		m.floor = max(m.floor, m.now+m.lookahead)
		return fmt.Sprint("lookahead ", m.lookahead)
	case verb == "constrain" && granted && !m.constrained && !m.constraining:
		m.constraining = true
	case verb == "galt?" && model.computeGALT(m) != never:
		m.logEvent("galt %d", model.computeGALT(m))
	case verb == "unregulate" && m.regulating && drawSmallInt() == 3:
		m.regulating = false
		for _, message := range m.sent {
			message.retractable = false
		}
	case verb == "unconstrain" && m.constrained && drawSmallInt() == 3:
		for m.constrained = false; len(m.queue) > 0; m.queue = m.queue[1:] {
			m.receiveMessage(m.queue[0], "")
		}
	default:
		return ""
	}
	return verb
}

func (model *timeReferenceModel) retract(m *referenceFederate, message *referenceMessage) string {
	if !message.retractable || message.time <= m.getEarliestSendTime() {
		m.logEvent("MessageCanNoLongerBeRetracted")
	} else {
		message.retractable = false
		for _, r := range model.federates {
			r.queue = slices.DeleteFunc(r.queue, func(queued *referenceMessage) bool { return queued == message })
			if slices.Contains(message.receivers, r) {
				r.logEvent("undoes %s#%d", m.name, message.number)
			}
		}
	}
	return fmt.Sprint("retract ", message.number)
}

func TestGrantRuleMatchesReferenceModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		actual, reference := newFixture(t, timesync.IntegerTime), &timeReferenceModel{}
		step := func(m *referenceFederate, command string) {
			t.Log(m.name, command)
			reference.runToFixedPoint(m)
			var expected []string
			for _, m := range reference.federates {
				expected, m.log = append(expected, m.log...), nil
			}
			if got := actual.runCommand(m.name + " " + command); !slices.Equal(got, expected) {
				t.Fatalf("%s %s\n     got %q\nexpected %q", m.name, command, got, expected)
			}
		}
		for _, name := range rapid.Permutation(strings.Fields("A B C D E")).Draw(t, "names")[:rapid.IntRange(2, 5).Draw(t, "count")] {
			m := &referenceFederate{name: name}
			actual.joinFederates("-", name)
			reference.federates = append(reference.federates, m)
			if rapid.IntRange(0, 4).Draw(t, "timed") < 4 {
				reference.regulate(m, rapid.IntRange(0, 2).Draw(t, "lookahead"))
				step(m, fmt.Sprint("regulate ", m.lookahead))
				m.constraining = true
				step(m, "constrain")
			}
		}
		for range 300 {
			m := rapid.SampledFrom(reference.federates).Draw(t, "member")
			if len(reference.federates) > 2 && rapid.IntRange(0, 200).Draw(t, "leave") == 137 {
				reference.federates = slices.DeleteFunc(reference.federates, func(other *referenceFederate) bool { return other == m })
				step(&referenceFederate{name: m.name}, "resign")
			} else if command := reference.drawCommand(t, m); command != "" {
				step(m, command)
			}
		}
	})
}
