// Package replay replaces federates of a recorded federation with replay federates that resend the recorded messages.
package replay

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/shmadapter"
	"github.com/rtid/rtid/timesync"
)

const (
	// maxMemoryBytes bounds what must be held in memory: the objects, and the messages that are being reordered.
	maxMemoryBytes = 2 << 30
	// entryOverhead is the estimated size of a map or list entry, in bytes.
	entryOverhead = 64
	maxFederates  = 1 << 16
)

var errLimitExceeded = fmt.Errorf("there is too much to replay: the limits are %d GiB in memory at once and %d members", maxMemoryBytes>>30, maxFederates)

// Plan holds the federates of a recording, and the messages to replay.
type Plan struct {
	recordfile.Header
	// Model creates a federation like the recorded one.
	Model     federate.Option
	Federates map[string]*RecordedFederate

	memoryBytes int
	sentSerials recordfile.Serials
	store       *pageStore
	updaters    map[uint64]string // by object
}

// RecordedFederate holds what one federate sent and received in a recording.
type RecordedFederate struct {
	Name string
	// Constrained is true if the federate received messages in timestamp order.
	Constrained bool

	timeKind        timesync.Kind
	timed           bool // the federate sent or received messages in timestamp order
	echo            bool
	messages        reorderBuffer
	sentCount       int             // excludes retracted messages
	directedTargets map[string]bool // the target classes of the federate's directed interactions
	subscriptions   map[subscription]bool
	// The logical and wall-clock times of the last delivery to the federate.
	lastTimestamp timesync.Time
	lastWallTime  time.Duration
}

// subscription is an interaction class, an attribute of an object class, or an interaction that is directed at an object class.
type subscription struct{ class, objectClass, attribute string }

// Load reads a recording, and keeps the messages of the federates for which isReplayed is true. warn is called if the recording is truncated.
func Load(path string, isReplayed func(name string) bool, warn func(error)) (*Plan, error) {
	reader, err := recordfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	p := &Plan{Header: reader.Header, Federates: map[string]*RecordedFederate{}, store: newPageStore(pageBytes), sentSerials: recordfile.Serials{}, updaters: map[uint64]string{}}
	if err = p.addRecords(reader, isReplayed); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	} else if err = recordfile.IgnoreTruncation(reader.Err(), warn); err == nil {
		return p, nil
	}
	p.Close()
	return nil, err
}

func (p *Plan) addRecords(reader *recordfile.Reader, isReplayed func(string) bool) error {
	initialDelay := time.Duration(-1) // the delay before the first message is not replayed
	for r := range reader.Records() {
		if initialDelay < 0 {
			initialDelay = r.Wall
		}
		r := *r
		r.Wall -= initialDelay
		if err := p.addRecord(&r, isReplayed); err != nil {
			return err
		}
		if err := p.checkLimits(); err != nil {
			return err
		}
	}
	p.Model, p.sentSerials, p.updaters = buildModelOption(reader), nil, nil
	for _, recorded := range p.Federates {
		recorded.messages.sortPages()
	}
	return nil
}

// Close frees the messages. No replay may be in progress.
func (p *Plan) Close() { p.store.close() }

func buildModelOption(reader *recordfile.Reader) federate.Option {
	var options []federate.Option
	for _, module := range reader.Modules {
		if !module.MIM {
			options = append(options, federate.WithModule(module.Name, []byte(module.Text)))
		}
	}
	if reader.Time == timesync.FloatTime {
		options = append(options, federate.WithFloatTime())
	}
	return federate.WithOptions(options...)
}

// Names lists the federates that sent or received a message.
func (p *Plan) Names() []string { return slices.Sorted(maps.Keys(p.Federates)) }

// GetOrAddFederate returns the named federate, and adds one without messages if the recording does not have it.
func (p *Plan) GetOrAddFederate(name string) *RecordedFederate {
	if p.Federates[name] == nil {
		p.Federates[name] = &RecordedFederate{Name: name, timeKind: p.Time, messages: reorderBuffer{store: p.store}, directedTargets: map[string]bool{}, subscriptions: map[subscription]bool{}, lastTimestamp: p.Time.Initial()}
	}
	return p.Federates[name]
}

func (p *Plan) addRecord(r *recordfile.Record, isReplayed func(string) bool) error {
	if r.Has(recordfile.Retracted) {
		if p.store.retracted.Add(r.Serial) && p.sentSerials.Has(r.Serial) {
			p.GetOrAddFederate(r.Sender).sentCount--
		}
		return nil
	}
	if r.Has(recordfile.FromRTI) || r.Sender == "" {
		return nil
	}
	p.GetOrAddFederate(r.Receiver).addReceived(r)
	if sender := p.GetOrAddFederate(r.Sender); isReplayed(r.Sender) && p.sentSerials.Add(r.Serial) {
		addedBytes, err := sender.addSent(r)
		p.memoryBytes += addedBytes
		if err != nil {
			return err
		}
	}
	return p.checkUpdater(r, isReplayed)
}

func (p *Plan) checkLimits() error {
	if entries := len(p.sentSerials) + len(p.store.retracted) + len(p.updaters); p.memoryBytes+entries*entryOverhead > maxMemoryBytes || len(p.Federates) > maxFederates {
		return errLimitExceeded
	}
	return nil
}

func (p *Plan) checkUpdater(r *recordfile.Record, isReplayed func(string) bool) error {
	if r.Kind != recordfile.Update {
		if r.Kind == recordfile.Deletion {
			delete(p.updaters, r.Object.Key)
		}
		return nil
	}
	first, known := p.updaters[r.Object.Key]
	if !known {
		p.updaters[r.Object.Key] = r.Sender
	} else if first != r.Sender && (isReplayed(first) || isReplayed(r.Sender)) {
		return fmt.Errorf("both %q and %q update the object %q, and transfers of ownership cannot be replayed: run both of them", first, r.Sender, r.Object.Name)
	}
	return nil
}

func (recorded *RecordedFederate) addReceived(r *recordfile.Record) {
	recorded.Constrained = recorded.Constrained || r.Has(recordfile.ArrivedInOrder|recordfile.Speculative)
	recorded.timed = recorded.timed || recorded.Constrained
	if !r.IsInDigest() {
		return // a delivery to the replay federate would be counted, and change the digest
	}
	recorded.echo, recorded.lastWallTime = recorded.echo || r.Sender == recorded.Name, r.Wall
	if r.Has(recordfile.ArrivedInOrder) {
		recorded.lastTimestamp = max(recorded.lastTimestamp, r.Time)
	}
	if r.Kind != recordfile.Update {
		recorded.subscriptions[subscription{class: r.Class, objectClass: r.Object.Class}] = true
		return
	}
	for _, v := range r.Values {
		recorded.subscriptions[subscription{objectClass: r.Object.Class, attribute: v.Name}] = true
	}
}

func (recorded *RecordedFederate) addSent(r *recordfile.Record) (addedBytes int, err error) {
	recorded.sentCount, recorded.timed = recorded.sentCount+1, recorded.timed || r.Has(recordfile.SentInOrder)
	if r.Kind == recordfile.Directed {
		recorded.directedTargets[r.Object.Class] = true
	}
	return recorded.messages.add(r)
}

// SentMessages yields the BaseMsg messages of a recorded adapter, for an adapter that runs only some of its programs.
func (recorded *RecordedFederate) SentMessages() iter.Seq2[shmadapter.Sent, error] {
	return func(yield func(shmadapter.Sent, error) bool) {
		for r, err := range recorded.messages.iterateMessages() {
			if err != nil {
				yield(shmadapter.Sent{}, err)
			} else if m, ok := r.BaseMsg(); ok && !yield(shmadapter.Sent{Class: r.Class, BaseMsg: m}, nil) {
				return
			}
		}
	}
}
