package shm

import (
	"testing"
	"time"
)

func TestLongWaitStopsYieldingWithManyClients(t *testing.T) {
	w, pollCount := Waiter{SharedDoorbell: new(Doorbell)}, 0
	w.SharedDoorbell.SetClientCount(manyClients)
	w.YieldUntil(func() bool {
		pollCount++
		time.Sleep(manyClients * yieldTimePerClient)
		return false
	})
	if pollCount > 1 {
		t.Errorf("ready was called %d times, expected at most 1", pollCount)
	}
}
