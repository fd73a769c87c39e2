package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/test/historycheck"
	. "github.com/rtid/rtid/test/testutil"
	"github.com/rtid/rtid/timesync"
)

const (
	federationName = "arena"
	className      = "Note"
	// endTime is a time that is granted only when nobody regulates any more.
	endTime = 1 << 40
)

var modes = []struct {
	timesync.Mode
	historycheck.ServiceMode
}{
	{timesync.TimeAdvance, historycheck.Advance}, {timesync.TimeAdvanceAvailable, historycheck.AdvanceAvailable},
	{timesync.NextMessage, historycheck.Next}, {timesync.NextMessageAvailable, historycheck.NextAvailable}, {timesync.FlushQueue, historycheck.Flush},
}

// workerConfig is the input of a worker process.
type workerConfig struct {
	Name, Log string
	Route     route
	Seed      uint64
}

// worker makes seeded random calls and logs them until it reads "resign" or "finish", and then reports its error, if any.
type worker struct {
	*federate.Federate
	workerConfig
	ctx                  context.Context
	random               *rand.Rand
	file                 *os.File
	note                 *federate.Class
	text                 federate.Parameter
	sentCount            uint64
	receivedByRetraction map[federate.Retraction]historycheck.Entry
}

func init() {
	roles["worker"] = func(configJSON []byte) {
		p := &worker{workerConfig: decodeJSON[workerConfig](configJSON), ctx: context.Background(), receivedByRetraction: map[federate.Retraction]historycheck.Entry{}}
		p.random, p.file = rand.New(rand.NewPCG(p.Seed, 0)), Must(os.OpenFile(p.Log, os.O_WRONLY, 0))
		defer func() {
			failure := recover()
			if err, _ := failure.(error); errors.Is(err, exception.NotConnected) {
				p.logEntry(historycheck.Entry{Kind: historycheck.Lost})
			}
			writeReport(fmt.Sprint(failure))
		}()
		p.run()
	}
}

// logEntry is unbuffered, so a kill loses no logged entry.
func (p *worker) logEntry(e historycheck.Entry) { Must(fmt.Fprintln(p.file, e)) }

func (p *worker) run() {
	p.join()
	p.enableTime()
	command := make(chan string, 1)
	go func() {
		var line string
		_, _ = fmt.Scanln(&line)
		command <- line
	}()
	for len(command) == 0 {
		for range p.random.IntN(4) {
			p.sendMessage()
		}
		p.advanceTime(p.random.IntN(len(modes)), p.Now()+federate.Time(1+p.random.IntN(5)))
	}
	if <-command == "finish" {
		p.drainMessages()
		return
	}
	p.sendMessage()
	OK(p.Resign(p.ctx))
	p.logEntry(historycheck.Entry{Kind: historycheck.Confirmed})
}

// join retries while the worker's node considers the leader dead.
func (p *worker) join() {
	var err error
	WaitUntil(func() bool {
		ctx, cancel := context.WithTimeout(p.ctx, waitTimeout+time.Second)
		defer cancel()
		p.Federate, err = federate.Join(ctx, federationName, p.Name, p.Route.getJoinOption(), federate.WithoutCreating())
		return !errors.Is(err, exception.FederationExecutionDoesNotExist)
	})
	OK(err)
	p.note = Must(p.Publish(p.ctx, className))
	p.text = Must(p.note.Parameter("Text"))
	p.OnRetraction(func(r federate.Retraction) {
		p.logEntry(historycheck.Entry{Kind: historycheck.Retraction, Name: p.receivedByRetraction[r].Name, Seq: p.receivedByRetraction[r].Seq})
	})
	p.logEntry(historycheck.Entry{Kind: historycheck.Subscribe, Name: className})
	Must(p.Subscribe(p.ctx, className, p.onInteraction))
}

func (p *worker) enableTime() {
	lookahead := 1 + p.random.Int64N(3)
	p.logEntry(historycheck.Entry{Kind: historycheck.Regulate, Time: lookahead})
	OK(p.EnableRegulation(p.ctx, federate.Time(lookahead)))
	p.logEntry(historycheck.Entry{Kind: historycheck.Regulating, Time: int64(p.Now())})
	p.logEntry(historycheck.Entry{Kind: historycheck.Constrain})
	OK(p.EnableConstrained(p.ctx))
	p.logEntry(historycheck.Entry{Kind: historycheck.Constrained, Time: int64(p.Now())})
}

func (p *worker) onInteraction(in *federate.Interaction) {
	e := historycheck.Entry{Kind: historycheck.Receive, ServiceMode: historycheck.Unordered}
	Must(fmt.Sscan(string(in.Value(p.text)[:32]), &e.Name, &e.Seq))
	if t, timed := in.Time(); timed {
		e.Time, p.receivedByRetraction[in.Retraction()] = int64(t), e
	}
	if in.Order() == federate.TimestampOrder {
		e.ServiceMode = historycheck.Ordered
	}
	p.logEntry(e)
}

// sendMessage occasionally sends a message larger than a ring, so that a fault can occur in the middle of a message.
func (p *worker) sendMessage() {
	size := 32
	if p.random.IntN(100) == 0 {
		size = 1_200_000
	}
	p.sentCount++
	value := p.text.With(bytes.Repeat([]byte(" "), size))
	copy(value.Bytes, fmt.Sprint(p.Name, " ", p.sentCount))
	if p.random.IntN(3) == 0 {
		p.logEntry(historycheck.Entry{Kind: historycheck.Send, Name: className, Seq: p.sentCount, ServiceMode: historycheck.Unordered})
		OK(p.Send(p.ctx, p.note, value))
		return
	}
	delay := federate.Time(p.random.IntN(8))
	at := p.Earliest() + delay
	p.logEntry(historycheck.Entry{Kind: historycheck.Send, Name: className, Seq: p.sentCount, Time: int64(at), ServiceMode: historycheck.Ordered})
	if sent := Must(p.SendAt(p.ctx, p.note, at, value)); delay > 0 && p.random.IntN(8) == 0 {
		p.logEntry(historycheck.Entry{Kind: historycheck.Retract, Seq: p.sentCount})
		OK(p.Retract(p.ctx, sent))
		p.logEntry(historycheck.Entry{Kind: historycheck.Retracted, Seq: p.sentCount})
	}
}

func (p *worker) advanceTime(mode int, to federate.Time) {
	p.logEntry(historycheck.Entry{Kind: historycheck.Request, Time: int64(to), ServiceMode: modes[mode].ServiceMode})
	OK(p.Request(p.ctx, modes[mode].Mode, to))
	p.logEntry(historycheck.Entry{Kind: historycheck.Grant, Time: int64(Must(p.AwaitGrant(p.ctx)))})
}

// drainMessages waits until the other workers have stopped sending too, and receives all their messages.
func (p *worker) drainMessages() {
	p.logEntry(historycheck.Entry{Kind: historycheck.Unregulate})
	OK(p.DisableRegulation(p.ctx))
	p.advanceTime(0, endTime)
	p.logEntry(historycheck.Entry{Kind: historycheck.Unconstrain})
	OK(errors.Join(p.DisableConstrained(p.ctx), p.Poll()))
	p.logEntry(historycheck.Entry{Kind: historycheck.Idle})
}
