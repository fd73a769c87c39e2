package shm

import "sync/atomic"

// WakeReason is the condition that a sleeping waiter waits for.
type WakeReason uint32

// The reasons are the low bits of a doorbell's word.
const (
	Readable WakeReason = 1 << iota // the peer wrote
	Writable                        // the peer read

	reasonMask = uint32(Readable | Writable)
)

// Doorbell is an event count in a futex word. The low bits hold the reasons that sleepers wait for, so that
// a notification costs no system call while there is no sleeper. The other bits count notifications, so that
// a sleeper whose own reason was cleared still sees a changed word after another sleeper sets it again.
type Doorbell struct {
	word        atomic.Uint32
	clientCount atomic.Uint32
	_           [120]byte
}

// SetClientCount sets how many client processes share a server's doorbell.
func (b *Doorbell) SetClientCount(count int) { b.clientCount.Store(uint32(count)) }

// Notify wakes the doorbell's sleepers if one of them waits for reason.
func (b *Doorbell) Notify(reason WakeReason) {
	if b.word.Load()&uint32(reason) != 0 {
		b.WakeAll()
	}
}

// WakeAll wakes the doorbell's sleepers, whatever they wait for.
func (b *Doorbell) WakeAll() {
	// One attempt is enough. If it fails, another notification has changed the count, or
	// a sleeper has added a reason, which also changes the word for earlier ones.
	word := b.word.Load()
	b.word.CompareAndSwap(word, (word|reasonMask)+1)
	futexWake(&b.word)
}

// arm requests a notification, and returns the word to sleep on.
// The caller must check its condition again before it sleeps.
func (b *Doorbell) arm(reason WakeReason) uint32 {
	return b.word.Or(uint32(reason)) | uint32(reason)
}
