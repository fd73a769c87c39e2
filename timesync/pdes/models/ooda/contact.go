package ooda

import "iter"

// contact is what can be seen of an agent.
type contact struct {
	cell
	id     uint8
	health health
}

type health uint8

const (
	killed health = iota
	injured
	alive
)

func (c contact) isRed() bool { return c.id < Side }

// contactList is a list of contacts. A string never changes, so unlike a slice it
// may travel in a message, and a state that holds one needs no Clone.
type contactList string

const contactBytes = 4

func (c contact) encode() contactList {
	return contactList([]byte{byte(c.x), byte(c.y), c.id, byte(c.health)})
}

func (r contactList) all() iter.Seq[contact] {
	return func(yield func(contact) bool) {
		for rest := r; len(rest) > 0; rest = rest[contactBytes:] {
			if !yield(contact{cell{int8(rest[0]), int8(rest[1])}, rest[2], health(rest[3])}) {
				return
			}
		}
	}
}

func (r contactList) filter(keep func(contact) bool) contactList {
	kept := make([]byte, 0, agentCount*contactBytes)
	for c := range r.all() {
		if keep(c) {
			kept = append(kept, c.encode()...)
		}
	}
	return contactList(kept)
}
