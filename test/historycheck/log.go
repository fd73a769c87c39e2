// Package historycheck checks what federates did and saw against the RTI's guarantees.
//
// Each federate keeps a [Log] of its own, and there is no clock between them. A federate logs a call
// before making it, and an outcome or callback after seeing it, so a log may be truncated anywhere.
// The package shares no logic with the RTI.
package historycheck

import (
	"fmt"
	"strings"
)

// Log is one federate's entries since its join. No two logs of a history have the same name.
type Log struct {
	Name    string
	Entries []Entry
}

// Entry is one line of a log. Each [Kind] says which fields it uses.
type Entry struct {
	Kind        Kind
	Name        string
	Seq         uint64 // rises with each message of a sender
	Time        int64
	ServiceMode ServiceMode
}

// Kind is the type of an entry.
type Kind string

// Calls, logged before they are made. Only a send or a retraction may be rejected.
const (
	Subscribe   Kind = "subscribe"   // to the channel Name: a class, or whatever decides who gets a message
	Unsubscribe Kind = "unsubscribe" // from the channel Name
	Regulate    Kind = "regulate"    // with the lookahead Time
	Lookahead   Kind = "lookahead"   // changes to Time
	Unregulate  Kind = "unregulate"
	Constrain   Kind = "constrain"
	Unconstrain Kind = "unconstrain"
	Speculate   Kind = "speculate" // so that the RTI retracts what it can when the federate leaves
	Send        Kind = "send"      // message Seq on the channel Name, with Time and ServiceMode
	Retract     Kind = "retract"   // message Seq
	Request     Kind = "request"   // an advance to Time, in the advance mode ServiceMode
	Achieve     Kind = "achieve"   // the point Name, which waits for this federate and is used once
)

// Outcomes and callbacks, logged when they are seen.
const (
	Regulating      Kind = "regulating"  // from Time
	Constrained     Kind = "constrained" // from Time
	Receive         Kind = "receive"     // message Seq of the federate Name, with Time; ServiceMode is Ordered or Unordered
	Retraction      Kind = "retraction"  // of message Seq of the federate Name
	Retracted       Kind = "retracted"   // the retraction of Seq succeeded
	RetractRejected Kind = "kept"        // the retraction of Seq was rejected
	Grant           Kind = "grant"       // of Time
	Synced          Kind = "synced"      // everyone has achieved the point Name
	Confirmed       Kind = "confirmed"   // a call that followed all sends so far was answered, as a resignation is
	Failed          Kind = "failed"      // some send was rejected
	Lost            Kind = "lost"        // the connection
	// Idle ends the log of a federate that has waited until nothing more could come. When
	// any log ends so, the federates of those that do not must have left the federation.
	Idle Kind = "idle"
)

// ServiceMode is the order of a message, or the mode of a request.
type ServiceMode string

// The orders. A best-effort message is in receive order, and may be dropped or overtaken.
const (
	Ordered    ServiceMode = "ordered"
	Unordered  ServiceMode = "unordered"
	BestEffort ServiceMode = "lossy"
)

// The modes.
const (
	Advance          ServiceMode = "advance"
	AdvanceAvailable ServiceMode = "advance-available"
	Next             ServiceMode = "next"
	NextAvailable    ServiceMode = "next-available"
	Flush            ServiceMode = "flush"
)

const lineFormat = "%s %q %d %d %q"

// String is the entry's line, without the newline.
func (e Entry) String() string {
	return fmt.Sprintf(lineFormat, e.Kind, e.Name, e.Seq, e.Time, e.ServiceMode)
}

// Parse reads a log with one entry on each line. It drops a last line that has no newline, as a kill can leave one.
func Parse(name, text string) (Log, error) {
	log := Log{Name: name}
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var e Entry
		if _, err := fmt.Sscanf(line, lineFormat, &e.Kind, &e.Name, &e.Seq, &e.Time, &e.ServiceMode); err != nil {
			return log, fmt.Errorf("line %d of the log of %s: %w", len(log.Entries)+1, name, err)
		}
		log.Entries = append(log.Entries, e)
	}
	return log, nil
}
